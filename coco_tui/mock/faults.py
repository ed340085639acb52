"""Delays or fails the calls of chosen tools on purpose, to test a client."""

import asyncio
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from coco_tui.errors import CocoError
from coco_tui.mock.matching import nearest_name
from coco_tui.serving.request import DropConnection, RpcError
from coco_tui.serving.revision_compat import tool_error
from coco_tui.util.jsonvalue import JsonObject


@dataclass
class Faults:
    """The faults to inject. Each names its tools by a pattern, and the last pattern that matches counts."""

    say: Callable[[str, str], None]
    # Seconds, and JSON-RPC error codes.
    delays: Sequence[tuple[str, float]] = ()
    errors: Sequence[tuple[str, int]] = ()
    tool_errors: Sequence[str] = ()
    drops: Sequence[str] = ()
    # How many calls of each tool are affected, over all clients. None means every call.
    times: int | None = None
    _calls: Counter[str] = field(default_factory=Counter)

    def check_patterns(self, tools: Collection[str]) -> None:
        """Refuse a pattern that matches no tool, since a client would then pass its test untested."""
        valued = [pattern for pattern, _ in (*self.delays, *self.errors)]
        for pattern in (*valued, *self.tool_errors, *self.drops):
            if not any(fnmatchcase(tool, pattern) for tool in tools):
                nearest = nearest_name(pattern, list(tools))
                hint = f"The nearest is {nearest}." if nearest else "The file has no tools."
                raise CocoError(f"no tool matches {pattern!r}", hint)

    async def inject(self, tool: str) -> JsonObject | None:
        """Wait, and then raise the tool's fault or return its failed result. None lets the call go on."""
        if self.times is not None:
            self._calls[tool] += 1
            if self._calls[tool] > self.times:
                return None
        if delays := [seconds for pattern, seconds in self.delays if fnmatchcase(tool, pattern)]:
            await asyncio.sleep(delays[-1])
        if any(fnmatchcase(tool, pattern) for pattern in self.drops):
            self.say("Dropped", f"the connection, on a call of {tool}")
            raise DropConnection
        problem = f"The mock was told to fail {tool}."
        if codes := [code for pattern, code in self.errors if fnmatchcase(tool, pattern)]:
            raise RpcError(codes[-1], problem)
        return tool_error(problem) if any(fnmatchcase(tool, each) for each in self.tool_errors) else None
