"""Defines the gateway's two built-in tools, `find_tools` and `call_tool`."""

from collections.abc import Sequence

from coco_tui.util.jsonvalue import JsonObject
from coco_tui.util.text import clip

FIND, CALL = "find_tools", "call_tool"
DEFAULT_RESULTS, MOST_RESULTS = 5, 50
MAX_REQUEST_LENGTH = 2000

INSTRUCTIONS = (
    f"This gateway reaches the tools of several servers. Describe the job to {FIND}, then pass a result's "
    f"name to {CALL} with arguments that fit its inputSchema."
)


def builtin_definitions(prefixes: Sequence[str], is_read_only: bool) -> list[JsonObject]:
    request = {
        "type": "string",
        "description": "One job in a few plain words, such as 'rename a file'. Leave out data and secrets.",
        "maxLength": MAX_REQUEST_LENGTH,
    }
    limit = {
        "type": "integer",
        "description": "How many tools to return at most.",
        "minimum": 1,
        "maximum": MOST_RESULTS,
        "default": DEFAULT_RESULTS,
    }
    found = {
        "tools": {"type": "array", "items": {"type": "object"}},
        "ranking": {"type": "string", "enum": ["words", "meaning and words"]},
        "notes": {"type": "array", "items": {"type": "string"}},
    }
    name = {"type": "string", "description": f"The tool's name, exactly as {FIND} gave it."}
    arguments = {
        "type": "object",
        "description": "The tool's arguments, as its inputSchema describes them.",
        "additionalProperties": True,
    }
    return [
        {
            "name": FIND,
            "title": "Find tools",
            "description": f"Find the tools for a job among these servers: {clip(', '.join(prefixes), 600)}. "
            f"Returns their definitions, best first; run one with {CALL}. If none fits, try other words. "
            "A tool with contractChanged has changed lately, so read it afresh.",
            "inputSchema": _object({"request": request, "limit": limit}, "request"),
            "outputSchema": _object(found, "tools", "ranking"),
            "annotations": {"readOnlyHint": True, "openWorldHint": False},
        },
        {
            "name": CALL,
            "title": "Call a tool",
            "description": f"Run a tool that {FIND} returned, and get that tool's own result.",
            "inputSchema": _object({"name": name, "arguments": arguments}, "name"),
            # It can run any tool that is offered, so it declares the most cautious of their hints.
            "annotations": {
                "readOnlyHint": is_read_only,
                "destructiveHint": not is_read_only,
                "openWorldHint": True,
            },
        },
    ]


def _object(properties: JsonObject, *required: str) -> JsonObject:
    return {"type": "object", "properties": properties, "required": list(required)}
