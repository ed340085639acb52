"""Lists the methods of each revision."""

from typing import NamedTuple

from coco_tui.protocol import events
from coco_tui.protocol.primitives import EVENTS
from coco_tui.protocol.revisions import DIALECTS, FIRST, STATELESS, STRUCTURED


class MethodRule(NamedTuple):
    """Who may send a method, in which revisions, and the capability that it needs."""

    directions: tuple[str, ...]
    needs: str = ""
    first: str = FIRST
    last: str = STATELESS


_CLIENT, _SERVER, _EITHER = ("c2s",), ("s2c",), ("c2s", "s2c")
_SKILLS = "server.extensions.io.modelcontextprotocol/skills"
METHODS = {
    "initialize": MethodRule(_CLIENT, last=DIALECTS),
    "ping": MethodRule(_EITHER, last=DIALECTS),
    "server/discover": MethodRule(_CLIENT, first=STATELESS),
    "subscriptions/listen": MethodRule(_CLIENT, first=STATELESS),
    "tools/list": MethodRule(_CLIENT, "server.tools"),
    "tools/call": MethodRule(_CLIENT, "server.tools"),
    "prompts/list": MethodRule(_CLIENT, "server.prompts"),
    "prompts/get": MethodRule(_CLIENT, "server.prompts"),
    "resources/list": MethodRule(_CLIENT, "server.resources"),
    "resources/templates/list": MethodRule(_CLIENT, "server.resources"),
    "resources/read": MethodRule(_CLIENT, "server.resources"),
    "resources/subscribe": MethodRule(_CLIENT, "server.resources.subscribe", last=DIALECTS),
    "resources/unsubscribe": MethodRule(_CLIENT, "server.resources.subscribe", last=DIALECTS),
    "skills/list": MethodRule(_CLIENT, _SKILLS),
    "skills/get": MethodRule(_CLIENT, _SKILLS),
    "resources/directory/read": MethodRule(_CLIENT, f"{_SKILLS}.directoryRead"),
    "logging/setLevel": MethodRule(_CLIENT, "server.logging", last=DIALECTS),
    "completion/complete": MethodRule(_CLIENT, "server.completions"),
    "sampling/createMessage": MethodRule(_SERVER, "client.sampling", last=DIALECTS),
    "roots/list": MethodRule(_SERVER, "client.roots", last=DIALECTS),
    "elicitation/create": MethodRule(_SERVER, "client.elicitation", STRUCTURED, DIALECTS),
    # From 2026-07-28, tasks are an extension.
    "tasks/get": MethodRule(_EITHER, first=DIALECTS),
    "tasks/cancel": MethodRule(_EITHER, first=DIALECTS),
    "tasks/result": MethodRule(_EITHER, first=DIALECTS, last=DIALECTS),
    "tasks/list": MethodRule(_EITHER, first=DIALECTS, last=DIALECTS),
    "tasks/update": MethodRule(_CLIENT, first=STATELESS),
    **dict.fromkeys((EVENTS.list_method, *events.REQUESTS), MethodRule(_CLIENT, first=STATELESS)),
    **dict.fromkeys((EVENTS.list_changed, *events.ON_STREAM), MethodRule(_SERVER, first=STATELESS)),
    "notifications/tasks": MethodRule(_SERVER, first=STATELESS),
    "notifications/tasks/status": MethodRule(_EITHER, first=DIALECTS, last=DIALECTS),
    "notifications/initialized": MethodRule(_CLIENT, last=DIALECTS),
    "notifications/cancelled": MethodRule(_EITHER),
    "notifications/progress": MethodRule(_EITHER),
    "notifications/message": MethodRule(_SERVER, "server.logging"),
    "notifications/tools/list_changed": MethodRule(_SERVER, "server.tools.listChanged"),
    "notifications/prompts/list_changed": MethodRule(_SERVER, "server.prompts.listChanged"),
    "notifications/resources/list_changed": MethodRule(_SERVER, "server.resources.listChanged"),
    "notifications/resources/updated": MethodRule(_SERVER, "server.resources.subscribe"),
    "notifications/roots/list_changed": MethodRule(_CLIENT, "client.roots.listChanged", last=DIALECTS),
    "notifications/elicitation/complete": MethodRule(_SERVER, "client.elicitation", DIALECTS, DIALECTS),
    "notifications/subscriptions/acknowledged": MethodRule(_SERVER, first=STATELESS),
}
