"""Lists every rule, with the level and the section of the specification that it has in each revision.

A rule maps each revision that changed it to a level and a section, and does not exist before the first of
them. An empty section stands for the one that defines the entry's primitive. A key such as `rule/case` is a
case of `rule` that has a level or a section of its own.
"""

from typing import Literal, TypeAlias

from coco_tui.protocol.revisions import DIALECTS, FIRST, STATELESS, STREAMABLE, STRUCTURED

# A broken MUST; a broken SHOULD; legal, but refused by popular clients; merely worth knowing.
Level: TypeAlias = Literal["error", "warning", "interop", "note"]
LEVELS: tuple[Level, ...] = ("error", "warning", "interop", "note")

Rule: TypeAlias = dict[str, tuple[Level, str]]

_TOOL = "server/tools#tool"
_NAMES = "server/tools#tool-names"
_SESSIONS = "basic/transports#session-management"
_OLD_HTTP = "basic/transports#http-with-sse"
_EARLIER_HTTP = "basic/transports/streamable-http#earlier-streamable-http-revisions"
_LOG_FORMAT = "docs/capture.md#the-log-format"
_STARTING = "basic/lifecycle#initialization"
_SENDING = "basic/transports#sending-messages-to-the-server"
_HTTP = "basic/transports/streamable-http"
_MRTR = "basic/patterns/mrtr"
_TASKS = "basic/utilities/tasks"
_STDIO: Rule = {FIRST: ("error", "basic/transports#stdio"), STATELESS: ("error", "basic/transports/stdio")}
_PROGRESS: Rule = {
    FIRST: ("error", "basic/utilities/progress"),
    STATELESS: ("error", "basic/patterns/progress"),
}


def _message_rule(level: Level, section: str) -> Rule:
    return {FIRST: (level, f"basic/messages#{section}"), STREAMABLE: (level, f"basic#{section}")}


# What a server declares.
_CONTRACT: dict[str, Rule] = {
    "entry-malformed": {FIRST: ("error", "")},
    "uri-invalid": {FIRST: ("error", "")},
    "uri-template-invalid": {FIRST: ("error", "")},
    "entry-duplicate": {FIRST: ("note", "")},
    "argument-duplicate": {FIRST: ("note", "")},
    "description-missing": {FIRST: ("note", "")},
    "argument-descriptions-missing": {FIRST: ("note", "")},
    "annotations-missing": {STREAMABLE: ("note", "")},
    "tools-capability-missing": {FIRST: ("error", "server/tools#capabilities")},
    "resources-capability-missing": {FIRST: ("error", "server/resources#capabilities")},
    "prompts-capability-missing": {FIRST: ("error", "server/prompts#capabilities")},
    "tool-name-duplicate": {FIRST: ("interop", ""), DIALECTS: ("warning", _NAMES)},
    "tool-name-invalid": {FIRST: ("interop", ""), DIALECTS: ("warning", _NAMES)},
    "tool-name-unportable": {FIRST: ("interop", ""), DIALECTS: ("interop", _NAMES)},
    "input-root-not-object": {FIRST: ("error", "")},
    "output-root-not-object": {FIRST: ("interop", ""), STRUCTURED: ("error", ""), STATELESS: ("interop", "")},
    "schema-invalid": {FIRST: ("error", ""), DIALECTS: ("error", "basic#schema-validation")},
    "schema-unchecked": {FIRST: ("note", ""), DIALECTS: ("note", "basic#schema-dialect")},
    "pattern-not-ecma": {FIRST: ("interop", "")},
    "ref-dangling": {FIRST: ("error", "")},
    "ref-remote": {FIRST: ("interop", ""), STATELESS: ("warning", "basic#ref-resolution")},
    "boolean-property": {FIRST: ("error", ""), STATELESS: ("interop", "")},
    "boolean-subschema": {FIRST: ("interop", "")},
    "root-composition": {FIRST: ("interop", "")},
    "array-without-items": {FIRST: ("interop", "")},
    "property-name-unportable": {FIRST: ("interop", "")},
    "required-undeclared": {FIRST: ("note", "")},
    "header-mark-invalid": {FIRST: ("interop", ""), STATELESS: ("error", "server/tools#x-mcp-header")},
    "header-mark-nullable": {FIRST: ("interop", ""), STATELESS: ("interop", "server/tools#x-mcp-header")},
    "meta-key-invalid": {STRUCTURED: ("error", "basic#_meta")},
}

# How messages travel.
_TRANSPORT: dict[str, Rule] = {
    "line-damaged": {FIRST: ("error", _LOG_FORMAT)},
    "line-torn": {FIRST: ("warning", _LOG_FORMAT)},
    "stdout-noise": _STDIO,
    "stdin-noise": _STDIO,
    "http-refused": {FIRST: ("error", "basic/transports")},
    "http-retried": {FIRST: ("note", "basic/transports")},
    "notification-status": {
        STREAMABLE: ("error", _SENDING),
        STATELESS: ("error", f"{_HTTP}#sending-messages"),
    },
    "reply-content-type": {
        STREAMABLE: ("error", _SENDING),
        STATELESS: ("error", f"{_HTTP}#sending-messages"),
    },
    "error-status": {STATELESS: ("error", _HTTP)},
    "session-id-invalid": {STREAMABLE: ("error", _SESSIONS), STATELESS: ("warning", _EARLIER_HTTP)},
    "get-status": {
        FIRST: ("note", _OLD_HTTP),
        STREAMABLE: ("error", "basic/transports#listening-for-messages-from-the-server"),
        STATELESS: ("warning", _EARLIER_HTTP),
    },
    "session-status": {
        FIRST: ("note", _OLD_HTTP),
        STREAMABLE: ("error", _SESSIONS),
        STATELESS: ("warning", _EARLIER_HTTP),
    },
    "ignores-closed-stdin": {
        FIRST: ("note", "basic/lifecycle#stdio"),
        STATELESS: ("warning", "basic/transports/stdio#shutdown"),
    },
}

# What messages say, and in which order.
_MESSAGES: dict[str, Rule] = {
    "not-json-rpc": {FIRST: ("error", "basic/messages"), STREAMABLE: ("error", "basic#messages")},
    "batch-not-allowed": {FIRST: ("error", "basic/messages"), STREAMABLE: ("error", "basic#messages")},
    "request-invalid": _message_rule("error", "requests"),
    "reply-invalid": _message_rule("error", "responses"),
    "id-duplicate": _message_rule("error", "requests"),
    "id-reused": _message_rule("error", "requests"),
    "reply-unmatched": _message_rule("error", "responses"),
    "request-unanswered": _message_rule("warning", "responses"),
    "notification-answered": _message_rule("error", "notifications"),
    "error-code-reserved": {STATELESS: ("error", "basic#error-codes")},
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
    "capability-undeclared/logging": {FIRST: ("error", "server/utilities/logging#capabilities")},
    "capability-unserved": {FIRST: ("interop", ""), STATELESS: ("error", "")},
    "method-outside-revision": {
        FIRST: ("warning", "basic/messages"),
        STREAMABLE: ("warning", "basic#schema"),
    },
    "method-misused": {FIRST: ("error", "basic/messages"), STREAMABLE: ("error", "basic#schema")},
    "method-unknown": {FIRST: ("note", "basic/messages"), STREAMABLE: ("note", "basic#schema")},
    "server-request": {STATELESS: ("error", _MRTR)},
    "params-invalid": {FIRST: ("error", "basic#schema")},
    "params-invalid/url": {DIALECTS: ("error", "client/elicitation#url-mode-elicitation-requests")},
    "result-invalid": {FIRST: ("error", "basic#schema")},
    "result-invalid/ping": {FIRST: ("error", "basic/utilities/ping#behavior-requirements")},
    "progress-token-unknown": _PROGRESS,
    "progress-token-duplicate": _PROGRESS,
    "progress-not-increasing": _PROGRESS,
    "cancellation-invalid": {
        FIRST: ("error", "basic/utilities/cancellation#behavior-requirements"),
        STATELESS: ("error", "basic/patterns/cancellation#behavior-requirements"),
    },
    "log-unrequested": {STATELESS: ("error", "server/utilities/logging#per-request-log-level")},
    "notification-unrequested": {STATELESS: ("error", "basic/patterns/subscriptions")},
    "subscription-unacknowledged": {STATELESS: ("error", "basic/patterns/subscriptions#acknowledgment")},
    "input-required-invalid": {STATELESS: ("error", _MRTR)},
    "sampling-tools-unbalanced": {DIALECTS: ("error", "client/sampling#tool-use-and-result-balance")},
    "task-invalid": {
        DIALECTS: ("error", _TASKS),
        STATELESS: ("error", "https://modelcontextprotocol.io/seps/2663-tasks-extension"),
    },
    "cache-scope-changed": {STATELESS: ("error", "server/utilities/caching#interaction-with-pagination")},
    "stuck-cursor": {FIRST: ("interop", "server/utilities/pagination#response-format")},
    "arguments-invalid": {FIRST: ("warning", _TOOL)},
    "output-invalid": {FIRST: ("interop", _TOOL), STRUCTURED: ("error", "server/tools#output-schema")},
    "missing-structured-output": {
        FIRST: ("interop", _TOOL),
        STRUCTURED: ("error", "server/tools#output-schema"),
    },
}

RULES = _CONTRACT | _TRANSPORT | _MESSAGES
