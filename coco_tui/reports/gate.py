"""Decides which findings fail a command, from `--fail-on` and `--accept`."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from coco_tui.errors import CocoError
from coco_tui.reports.model import ItemStatus
from coco_tui.util.jsonvalue import JsonPath
from coco_tui.util.lazy_pattern import lazy_pattern

if TYPE_CHECKING:
    from coco_tui.util.json_path_syntax import Segment

NEVER = "never"
# Every rule's name has a hyphen, which no path's first step has.
_RULE = lazy_pattern(r"([a-z0-9]+(?:-[a-z0-9]+)+)(?::\s*(.+))?")


class Acceptance(NamedTuple):
    """One `--accept` value: a rule, a path pattern, or both. An empty part matches everything."""

    text: str
    rule: str
    pattern: "tuple[Segment, ...]"

    @classmethod
    def parse(cls, text: str) -> "Acceptance":
        from coco_tui.util.json_paths import parse_loose_path

        rule, path = match.groups() if (match := _RULE.fullmatch(text)) else ("", text)
        try:
            return cls(text, rule, () if path is None else parse_loose_path(path).segments)
        except CocoError:
            raise CocoError(
                f"cannot accept {text!r}: it is neither a rule nor a path",
                "Write tool-removed, tools.search, tools.*.outputSchema or RULE:PATH.",
            ) from None

    @property
    def entry(self) -> JsonPath:
        """The one entry that it can match, such as `("tools", "search")`, or else `()`."""
        steps = [each.selectors[0] for each in self.pattern[:2] if each.is_singular]
        names = tuple(step for step in steps if isinstance(step, str) and "*" not in step)
        return names if len(names) == 2 else ()


class Gate:
    """`levels` come worst first. A finding fails at the level `fail_on` or worse, unless it is accepted."""

    def __init__(self, levels: Sequence[str], fail_on: str | None = None, accept: Iterable[str] = ()) -> None:
        fail_on = fail_on or levels[0]
        if fail_on not in (*levels, NEVER):
            raise CocoError(f"{fail_on!r} is not a level", f"Use {', '.join(levels)} or {NEVER}.")
        self.failing_levels = () if fail_on == NEVER else levels[: levels.index(fail_on) + 1]
        self._acceptances = list(map(Acceptance.parse, accept))
        # A file of accepted findings can be as long as the report.
        self._by_entry: dict[JsonPath, list[Acceptance]] = {}
        for each in self._acceptances:
            self._by_entry.setdefault(each.entry, []).append(each)
        self._used: set[str] = set()

    def accepts(self, rule: str, path: JsonPath) -> bool:
        if not self._acceptances:
            return False
        from coco_tui.util.json_paths import is_within

        matching = [
            each.text
            for entry in {(), path[:2]}
            for each in self._by_entry.get(entry, ())
            if each.rule in ("", rule) and is_within(path, each.pattern)
        ]
        self._used.update(matching)
        return bool(matching)

    def status(self, level: str, rule: str, path: JsonPath) -> ItemStatus:
        return "accepted" if self.accepts(rule, path) else self.status_at(level)

    def status_at(self, level: str) -> ItemStatus:
        """Return the status of a finding of this level that is not accepted."""
        return "failure" if level in self.failing_levels else "passed"

    def unused(self) -> list[str]:
        """Return the `--accept` values that have matched no finding so far."""
        return [each.text for each in self._acceptances if each.text not in self._used]
