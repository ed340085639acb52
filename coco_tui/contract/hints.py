"""Reads what a tool's annotations say about its behaviour."""

from typing import Any

# What a client assumes of a tool that does not say.
HINT_DEFAULTS = {
    "readOnlyHint": False,
    "destructiveHint": True,
    "idempotentHint": False,
    "openWorldHint": True,
}


def is_destructive(tool: dict[str, Any]) -> bool:
    """Return whether the server says that this tool may destroy something.

    It says so with `destructiveHint: true`, or with `readOnlyHint: false` and no `destructiveHint: false`.
    A tool without hints says nothing, and counting it would put a question before most tools of most servers.
    """
    hints = tool.get("annotations")
    if not isinstance(hints, dict):
        return False
    destructive = hints.get("destructiveHint")
    return destructive is True or (hints.get("readOnlyHint") is False and destructive is not False)


def is_read_only(tool: dict[str, Any]) -> bool:
    hints = tool.get("annotations")
    return isinstance(hints, dict) and hints.get("readOnlyHint") is True
