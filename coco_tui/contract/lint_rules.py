"""Lists the lint rules, with the level and the section that each has in each revision."""

from typing import Literal, NamedTuple, TypeAlias

from coco_tui.protocol import revisions
from coco_tui.util.jsonvalue import JsonPath

# A broken MUST; a broken SHOULD; legal, but refused by popular clients; merely worth knowing.
Level: TypeAlias = Literal["error", "warning", "interop", "note"]
LEVELS: tuple[Level, ...] = ("error", "warning", "interop", "note")

FIRST, STREAMABLE, STRUCTURED, DIALECTS, STATELESS = revisions.ALL


class Fault(NamedTuple):
    """A broken rule, before the revision has given it a level and a citation."""

    rule: str
    fact: str
    path: JsonPath = ()


_TOOL = "server/tools#tool"
_NAMES = "server/tools#tool-names"
_SESSIONS = "basic/transports#session-management"
_OLD_HTTP = "basic/transports#http-with-sse"
_EARLIER_HTTP = "basic/transports/streamable-http#earlier-streamable-http-revisions"

# For what a connection observed, where no rule below speaks of it.
OBSERVED: dict[str, tuple[Level, str]] = {FIRST: ("note", "basic")}

# By rule, and by the revision from which it holds: the level and the section of the specification.
# An empty section stands for the one that defines the entry's primitive.
RULES: dict[str, dict[str, tuple[Level, str]]] = {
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
    "stdout-noise": {
        FIRST: ("error", "basic/transports#stdio"),
        STATELESS: ("error", "basic/transports/stdio"),
    },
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
    "server-request": {STATELESS: ("error", "basic/patterns")},
    "stuck-cursor": {FIRST: ("interop", "server/utilities/pagination#response-format")},
    "ignores-closed-stdin": {
        FIRST: ("note", "basic/lifecycle#stdio"),
        STATELESS: ("warning", "basic/transports/stdio#shutdown"),
    },
    "missing-structured-output": {
        FIRST: ("interop", _TOOL),
        STRUCTURED: ("error", "server/tools#output-schema"),
    },
}
