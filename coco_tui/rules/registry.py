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
_SAFETY = "index#security-and-trust-%26-safety"
_SESSIONS = "basic/transports#session-management"
_OLD_HTTP = "basic/transports#http-with-sse"
_EARLIER_HTTP = "basic/transports/streamable-http#earlier-streamable-http-revisions"
_LOG_FORMAT = "docs/capture.md#the-log-format"
_STARTING = "basic/lifecycle#initialization"
_SENDING = "basic/transports#sending-messages-to-the-server"
_HTTP = "basic/transports/streamable-http"
_MRTR = "basic/patterns/mrtr"
_TASKS = "basic/utilities/tasks"
_ORIGIN = "basic/transports#security-warning"
_MODERN_STDIO = "https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/stdio"
_JSON_RPC_ERRORS = "https://www.jsonrpc.org/specification#error_object"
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
    "properties-missing": {FIRST: ("interop", "")},
    "pattern-lookaround": {FIRST: ("interop", "")},
    "pattern-unportable": {FIRST: ("interop", "")},
    "enum-empty-string": {FIRST: ("interop", "")},
    "enum-not-strings": {FIRST: ("interop", "")},
    "tuple-items": {FIRST: ("interop", "")},
    "nullable-without-type": {FIRST: ("interop", "")},
    "output-dialect-unportable": {FIRST: ("interop", "")},
    "text-invisible": {FIRST: ("warning", _SAFETY)},
    "text-hidden-instruction": {FIRST: ("warning", _SAFETY)},
    "tool-shadowed": {FIRST: ("note", _TOOL), DIALECTS: ("note", _NAMES)},
    "required-with-default": {FIRST: ("note", "")},
    "required-undeclared": {FIRST: ("note", "")},
    "header-mark-invalid": {FIRST: ("interop", ""), STATELESS: ("error", "server/tools#x-mcp-header")},
    "header-mark-nullable": {FIRST: ("interop", ""), STATELESS: ("interop", "server/tools#x-mcp-header")},
    "event-delivery-invalid": {FIRST: ("error", "")},
    "event-schema-missing": {FIRST: ("warning", "")},
    "event-root-not-object": {FIRST: ("error", "")},
    "meta-key-invalid": {STRUCTURED: ("error", "basic#_meta")},
}

_SKILLS = "https://modelcontextprotocol.io/seps/2640-skills-extension"
_UNVERIFIED: Rule = {FIRST: ("error", f"{_SKILLS}#integrity-and-verification")}
_APPS = "https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx"
_APP_TOOL, _APP_RESOURCE = f"{_APPS}#resource-discovery", f"{_APPS}#ui-resource-format"

# What the Skills and Apps extensions ask of a server.
_EXTENSIONS: dict[str, Rule] = {
    "skill-uri-invalid": {FIRST: ("error", _SKILLS)},
    "skill-frontmatter-invalid": {FIRST: ("error", "https://agentskills.io/specification")},
    "skill-manifest-invalid": {FIRST: ("error", _SKILLS)},
    "skill-too-large": {FIRST: ("warning", _SKILLS)},
    "skill-dynamic": {FIRST: ("note", _SKILLS)},
    "skill-allowed-tools": {FIRST: ("note", _SKILLS)},
    "skill-file-unlisted": _UNVERIFIED,
    "skill-file-unreadable": _UNVERIFIED,
    "skill-size-mismatch": _UNVERIFIED,
    "skill-digest-mismatch": _UNVERIFIED,
    "skill-frontmatter-mismatch": _UNVERIFIED,
    "app-malformed": {FIRST: ("error", _APPS)},
    "app-uri-invalid": {FIRST: ("error", _APP_RESOURCE)},
    "app-resource-missing": {FIRST: ("error", _APP_TOOL)},
    "app-content-invalid": {FIRST: ("error", _APP_RESOURCE)},
    "app-key-deprecated": {FIRST: ("warning", _APP_TOOL)},
    "app-origin-invalid": {FIRST: ("interop", _APP_RESOURCE)},
    "app-setting-ignored": {FIRST: ("interop", _APP_RESOURCE)},
    "app-tool-unreachable": {FIRST: ("note", _APP_TOOL)},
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

# What only a request of its own shows.
_PROBES: dict[str, Rule] = {
    "server-died": _message_rule("error", "responses"),
    "server-hung": _message_rule("error", "responses"),
    "ping-failed": {FIRST: ("error", "basic/utilities/ping#behavior-requirements")},
    "id-mishandled": _message_rule("error", "responses"),
    "parallel-failed": _message_rule("warning", "responses"),
    "batch-refused": {STREAMABLE: ("error", "basic#batching")},
    "unknown-method": {FIRST: ("error", _JSON_RPC_ERRORS)},
    "unknown-method/code": {FIRST: ("warning", _JSON_RPC_ERRORS)},
    "unknown-tool": {FIRST: ("warning", "server/tools#error-handling")},
    "unknown-tool/code": {FIRST: ("note", "server/tools#error-handling")},
    "unknown-prompt": {FIRST: ("warning", "server/prompts#error-handling")},
    "prompt-arguments-unchecked": {FIRST: ("warning", "server/prompts#error-handling")},
    "unknown-resource": {
        FIRST: ("warning", "server/resources#error-handling"),
        STATELESS: ("error", "server/resources#error-handling"),
    },
    "unknown-cursor": {FIRST: ("warning", "server/utilities/pagination#error-handling")},
    "unknown-log-level": {FIRST: ("warning", "server/utilities/logging#error-handling")},
    "unknown-task": {
        DIALECTS: ("error", f"{_TASKS}#protocol-errors"),
        STATELESS: ("warning", "https://modelcontextprotocol.io/seps/2663-tasks-extension"),
    },
    "entry-unusable": {FIRST: ("note", "")},
    "capability-unserved/method": {
        FIRST: ("interop", "basic/lifecycle#capability-negotiation"),
        STATELESS: ("interop", "architecture#capability-negotiation"),
    },
    "list-unstable": {STATELESS: ("warning", "")},
    "version-mishandled": {
        FIRST: ("error", "basic/lifecycle#version-negotiation"),
        STATELESS: ("error", "basic/versioning#protocol-version-negotiation"),
    },
    "version-mishandled/refused": {FIRST: ("warning", "basic/lifecycle#version-negotiation")},
    "discovery-unanswered": {FIRST: ("interop", _MODERN_STDIO)},
    "envelope-unchecked": {STATELESS: ("error", "basic#_meta")},
    "header-unchecked": {STATELESS: ("error", f"{_HTTP}#server-validation")},
    "version-header-unchecked": {STRUCTURED: ("error", "basic/transports#protocol-version-header")},
    "origin-unchecked": {FIRST: ("error", _ORIGIN), STATELESS: ("error", _HTTP)},
    "origin-unchecked/remote": {FIRST: ("warning", _ORIGIN), STATELESS: ("warning", _HTTP)},
    "origin-unchecked/status": {DIALECTS: ("error", _ORIGIN), STATELESS: ("error", _HTTP)},
    "session-status/missing": {STREAMABLE: ("warning", _SESSIONS)},
    "session-status/unknown": {STREAMABLE: ("warning", _SESSIONS)},
    "tool-hung": {FIRST: ("warning", "server/tools#calling-tools")},
    "tool-internal-error": {FIRST: ("warning", "server/tools#error-handling")},
    "invalid-input-accepted": {FIRST: ("warning", "server/tools#security-considerations")},
    "invalid-input-accepted/extra": {FIRST: ("note", "server/tools#security-considerations")},
}

RULES = _CONTRACT | _EXTENSIONS | _TRANSPORT | _MESSAGES | _PROBES
