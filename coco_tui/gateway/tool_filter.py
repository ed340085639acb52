"""Decides which of the servers' tools the gateway offers."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from coco_tui.contract.apps import visibility
from coco_tui.contract.hints import is_destructive
from coco_tui.gateway import tool_names
from coco_tui.util.jsonvalue import JsonObject, as_object


class ToolFilter:
    """Applies `--allow`, `--deny` and `--read-only`. A tool must pass all three, and not be app-only."""

    def __init__(self, allow: Sequence[str], deny: Sequence[str], *, is_read_only: bool) -> None:
        self._allow, self._deny, self.is_read_only = allow, deny, is_read_only
        # The patterns that have matched no tool so far, each with its option.
        self.unmatched = dict.fromkeys([*(("--allow", p) for p in allow), *(("--deny", p) for p in deny)])

    def admits(self, prefix: str, name: str, tool: JsonObject) -> bool:
        spellings = (
            tool_names.spellings(tool_names.qualify(prefix, name)) if self._allow or self._deny else ()
        )

        def is_matched(option: str, pattern: str) -> bool:
            # A server must not get a tool allowed by naming it as if it were another server's.
            names = [name]
            if tool_names.SEPARATOR in pattern:
                names = [*spellings, name] if option == "--deny" else [*spellings]
            if is_match := any(fnmatchcase(each, pattern) for each in names):
                self.unmatched.pop((option, pattern), None)
            return is_match

        allowing = [pattern for pattern in self._allow if is_matched("--allow", pattern)]
        denying = [pattern for pattern in self._deny if is_matched("--deny", pattern)]
        if denying or (self._allow and not allowing) or "model" not in visibility(tool):
            return False
        says_read_only = as_object(tool.get("annotations")).get("readOnlyHint") is True
        return not self.is_read_only or (says_read_only and not is_destructive(tool))
