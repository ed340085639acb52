"""Tracks what a recorded connection has negotiated, to judge which messages it allows."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from coco_tui.capture.log_findings import SENDERS
from coco_tui.capture.open_requests import OpenRequests
from coco_tui.capture.task_history import TaskHistory
from coco_tui.capture.tool_schemas import ToolSchema, tool_schema
from coco_tui.protocol import revisions
from coco_tui.protocol.revisions import FIRST
from coco_tui.rules.findings import Fault
from coco_tui.rules.methods import METHODS
from coco_tui.schema.errors import UnusableSchema
from coco_tui.util.jsonvalue import Json, JsonObject, as_object
from coco_tui.wire.records import Members, items, members, text_of

_MAX_TOOLS = 20_000
_MAX_CACHED_FAULTS = 1000


class ListedTool(NamedTuple):
    """A tool from a recorded `tools/list`, with its input and output schemas."""

    name: str
    input: ToolSchema | None
    output: ToolSchema | None

    def output_faults(self, structured: msgspec.Raw | None) -> tuple[Fault, ...]:
        if structured is None:
            fact = f"{self.name} declares an output schema, but the result has no structuredContent"
            return (Fault("missing-structured-output", fact, ("tools", self.name)),)
        return self.faults(self.output, structured)

    def faults(self, schema: ToolSchema | None, text: bytes | msgspec.Raw) -> tuple[Fault, ...]:
        """Check JSON text against one of the tool's two schemas."""
        try:
            if not (schema and (problem := schema.problem(text))):
                return ()
        except UnusableSchema as error:
            return (Fault("schema-unchecked", f"{self.name}: {error.message}", ("tools", self.name)),)
        side, rule = ("input", "arguments-invalid") if schema is self.input else ("output", "output-invalid")
        return (Fault(rule, f"it breaks the {side} schema of {self.name}: {problem}", ("tools", self.name)),)


class ConnectionState:
    """One connection's revision, capabilities, tools and handshake progress."""

    def __init__(self, *, is_from_start: bool = False) -> None:
        self.revision = ""
        # By side, once that side has declared them.
        self.capabilities: JsonObject = {}
        self.tools: dict[str, ListedTool] = {}
        # Whether the order of messages has nothing more to show.
        self.is_handshake_done = False
        self.requests = OpenRequests()
        self.tasks = TaskHistory()
        # By direction: the ids of the requests so far, unless `has_all_ids` is False.
        self.used_ids: dict[str, set[object]] = defaultdict(set)
        self.has_all_ids = False
        # The line and method of the client's last notification, and the line of its last answered request.
        self.last_notification: tuple[int, str] | None = None
        self.last_answered = -1
        # By list method: the cursor of the next page, and the cache scope of the page before it.
        self._next_pages: dict[str, tuple[str, str]] = {}
        self._is_from_start = is_from_start
        self._step = "new"
        self._early: tuple[int, str] | None = None
        self._method_faults: dict[tuple[str, str, bool, str], Fault | None] = {}

    def set_capabilities(self, side: str, capabilities: Json) -> None:
        if isinstance(capabilities, dict):
            self.capabilities[side] = capabilities
            self._method_faults.clear()
            self.requests.has_seen_start = True

    def forget_ids(self, *, is_new_session: bool = False) -> None:
        self.used_ids.clear()
        self.has_all_ids = is_new_session

    def unanswerable_method(self) -> str:
        """Return the client's last notification, once, unless a later request has had its reply."""
        last, self.last_notification = self.last_notification, None
        return last[1] if last and last[0] > self.last_answered else ""

    def page_faults(self, method: str, params: Members, result: Members) -> Iterator[Fault]:
        cursor, scope = text_of(params.get("cursor")), text_of(result.get("cacheScope"))
        awaited, earlier = self._next_pages.get(method, ("", ""))
        if cursor and cursor == awaited and scope and earlier and scope != earlier:
            yield Fault(
                "cache-scope-changed", f"{method}: this page is {scope}, but the one before is {earlier}"
            )
        self._next_pages[method] = text_of(result.get("nextCursor")), scope

    def set_revision(self, revision: str) -> None:
        self.revision = revision
        self.requests.has_seen_start |= self._is_from_start
        if revisions.is_modern(revision):
            self.is_handshake_done = True
        elif self._step != "ready":
            self._step = "answered"

    def reset_handshake(self) -> None:
        """Allow another `initialize`, after the server has refused one."""
        if self._step == "asked":
            self._step = "new"

    def add_tools(self, result: msgspec.Raw) -> None:
        for tool in map(members, items(members(result).get("tools", b""))):
            name = text_of(tool.get("name"))
            if name in self.tools or len(self.tools) < _MAX_TOOLS:
                texts = {side: bytes(tool.get(side, b"")) for side in ("inputSchema", "outputSchema")}
                schemas = (
                    tool_schema(text, side == "outputSchema") if text[:1] == b"{" else None
                    for side, text in texts.items()
                )
                self.tools[name] = ListedTool(name, *schemas)

    def order_faults(
        self, number: int, direction: str, method: str, is_request: bool
    ) -> Iterator[tuple[int, Fault]]:
        """Follow the handshake. Each fault comes with the number of the line that is out of place."""
        step = self._step
        if method == "initialize":
            if self._early:
                yield self._early[0], _not_first(self._early[1])
            if step != "new":
                yield number, Fault("initialize-repeated", "this connection has had its initialize already")
            self._step, self._early, self.is_handshake_done = "asked", None, False
        elif method == "notifications/initialized":
            if step == "asked" or (step == "new" and self._is_from_start):
                yield number, Fault("initialized-early", "it comes before the reply to initialize")
            self._step, self.is_handshake_done = "ready", True
        elif not is_request or method == "ping":
            return
        elif step == "new":
            if direction == "c2s" and self._is_from_start:
                yield number, _not_first(method)
            elif direction == "c2s" and self._early is None:
                # The log may have begun in mid-conversation. Only a later `initialize` shows that it did not.
                self._early = number, method
        elif step == "answered" and direction == "c2s":
            self._step, self.is_handshake_done = "ready", True
            yield (
                number,
                Fault("initialized-missing", f"the client sent {method} before notifications/initialized"),
            )
        else:
            awaited = "the reply to initialize" if step == "asked" else "notifications/initialized"
            yield (
                number,
                Fault("request-early", f"the {SENDERS.get(direction)} sent {method} before {awaited}"),
            )

    def method_fault(self, direction: str, method: str, is_request: bool, revision: str) -> Fault | None:
        key = direction, method, is_request, revision
        try:
            return self._method_faults[key]
        except KeyError:
            if len(self._method_faults) > _MAX_CACHED_FAULTS:
                self._method_faults.clear()
            return self._method_faults.setdefault(key, self._find_method_fault(*key))

    def _find_method_fault(
        self, direction: str, method: str, is_request: bool, revision: str
    ) -> Fault | None:
        if is_request and direction == "s2c" and revisions.is_modern(revision):
            return Fault(
                "server-request", f"the server sent the request {method}; in {revision} it sends none"
            )
        if (known := METHODS.get(method)) is None:
            return Fault("method-unknown", f"no revision defines {method}")
        if direction in SENDERS and direction not in known.directions:
            return Fault("method-misused", f"{method} is not the {SENDERS[direction]}'s to send")
        if is_request == method.startswith("notifications/"):
            kind = "a notification, so it has no id" if is_request else "a request, so it needs an id"
            return Fault("method-misused", f"{method} is {kind}")
        if revision in revisions.ALL and not known.first <= revision <= known.last:
            return Fault("method-outside-revision", f"{revision} has no {method}")
        # The dot in an extension's name is not a step.
        side, *path = re.split(r"\.(?!modelcontextprotocol/)", known.needs)
        # The first revision has completion, but no capability for it.
        if side not in self.capabilities or (path == ["completions"] and revision == FIRST):
            return None
        declared = self.capabilities[side]
        for name in path:
            declared = as_object(declared).get(name)
        if declared is None or declared is False:
            return Fault(
                f"capability-undeclared{'/logging' if method == 'notifications/message' else ''}",
                f"{method} needs `{'.'.join(path)}`, which the {side} did not declare",
            )
        return None


def _not_first(method: str) -> Fault:
    return Fault("initialize-not-first", f"the client sent {method} before initialize")
