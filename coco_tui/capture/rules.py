"""The rules that `check` applies to traffic, and the methods of each revision."""

from typing import NamedTuple

from coco_tui.contract.lint_rules import DIALECTS, FIRST, RULES, STATELESS, STREAMABLE, STRUCTURED, Level
from coco_tui.protocol import revisions
from coco_tui.util.jsonvalue import JsonObject

_SPECIFICATION = "https://modelcontextprotocol.io/specification/"
_LOG_FORMAT = "docs/capture.md#the-log-format"
_STARTING = "basic/lifecycle#initialization"
_Wordings = dict[str, tuple[Level, str]]


def _message_rule(level: Level, section: str) -> _Wordings:
    return {FIRST: (level, f"basic/messages#{section}"), STREAMABLE: (level, f"basic#{section}")}


# By rule, and by the revision from which it holds: the level and the section.
_RULES: dict[str, _Wordings] = {
    "line-damaged": {FIRST: ("error", _LOG_FORMAT)},
    "line-torn": {FIRST: ("warning", _LOG_FORMAT)},
    "stdout-noise": RULES["stdout-noise"],
    "stdin-noise": RULES["stdout-noise"],
    "not-json-rpc": {FIRST: ("error", "basic/messages"), STREAMABLE: ("error", "basic#messages")},
    "request-invalid": _message_rule("error", "requests"),
    "reply-invalid": _message_rule("error", "responses"),
    "id-duplicate": _message_rule("error", "requests"),
    "reply-unmatched": _message_rule("error", "responses"),
    "request-unanswered": _message_rule("warning", "responses"),
    "http-refused": {FIRST: ("error", "basic/transports")},
    "http-retried": {FIRST: ("note", "basic/transports")},
    "batch-not-allowed": {FIRST: ("error", "basic/messages"), STREAMABLE: ("error", "basic#messages")},
    "initialize-not-first": {FIRST: ("error", _STARTING)},
    "initialize-repeated": {FIRST: ("warning", _STARTING)},
    "initialized-missing": {FIRST: ("error", _STARTING)},
    "initialized-early": {FIRST: ("error", _STARTING)},
    "request-early": {FIRST: ("warning", _STARTING)},
    "envelope-missing": {FIRST: ("error", "basic#_meta")},
    "capability-undeclared": {
        FIRST: ("warning", "basic/lifecycle#operation"),
        STRUCTURED: ("error", "basic/lifecycle#operation"),
        STATELESS: ("error", "architecture#capability-negotiation"),
    },
    "method-outside-revision": {
        FIRST: ("warning", "basic/messages"),
        STREAMABLE: ("warning", "basic#schema"),
    },
    "method-misused": {FIRST: ("error", "basic/messages"), STREAMABLE: ("error", "basic#schema")},
    "method-unknown": {FIRST: ("note", "basic/messages"), STREAMABLE: ("note", "basic#schema")},
    "server-request": {FIRST: ("error", "basic/patterns/mrtr")},
    "params-invalid": {FIRST: ("error", "basic#schema")},
    "result-invalid": {FIRST: ("error", "basic#schema")},
    "arguments-invalid": {FIRST: ("warning", "server/tools#tool")},
    "output-invalid": {
        FIRST: ("interop", "server/tools#tool"),
        STRUCTURED: ("error", "server/tools#output-schema"),
    },
    "schema-unchecked": RULES["schema-unchecked"],
    "missing-structured-output": RULES["missing-structured-output"],
}


class Finding(NamedTuple):
    """A rule violation on line `number`, counted from 0. `fact` is not yet escaped for printing."""

    number: int
    level: Level
    rule: str
    fact: str
    citation: str
    is_accepted: bool = False

    @property
    def url(self) -> str:
        return "" if self.citation == _LOG_FORMAT else _SPECIFICATION + self.citation

    def to_json(self) -> JsonObject:
        return {
            "line": self.number + 1,
            # mcp-scope's two names and words.
            "severity": {"error": "error", "warning": "warn"}.get(self.level, "info"),
            "msg": self.fact,
            "rule": self.rule,
            "level": self.level,
            "citation": self.citation,
            "url": self.url,
            "accepted": self.is_accepted,
        }


def finding(number: int, rule: str, fact: str, revision: str) -> Finding:
    """Build a finding. An unknown revision is treated as the last one that has a handshake."""
    revision = revision if revision in revisions.ALL else DIALECTS
    level, section = [wording for since, wording in _RULES[rule].items() if since <= revision][-1]
    return Finding(number, level, rule, fact, section if section == _LOG_FORMAT else f"{revision}/{section}")


class MethodRule(NamedTuple):
    """Who may send a method, in which revisions, and the capability that it needs."""

    directions: tuple[str, ...]
    needs: str = ""
    first: str = FIRST
    last: str = STATELESS


_CLIENT, _SERVER, _EITHER = ("c2s",), ("s2c",), ("c2s", "s2c")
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
