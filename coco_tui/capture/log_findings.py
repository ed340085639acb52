"""Keeps and counts the findings in a log."""

from collections import Counter
from collections.abc import Callable

from coco_tui.protocol import revisions
from coco_tui.rules.findings import Fault, Finding, Side, judge
from coco_tui.rules.registry import Level
from coco_tui.util.jsonvalue import JsonPath
from coco_tui.util.text import clip
from coco_tui.wire.entries import Entry

# Further findings of a rule are counted, but not kept.
MAX_PER_RULE = 5000
SENDERS: dict[str, Side] = {"c2s": "client", "s2c": "server"}
_FACT_LENGTH = 400


class LogFindings:
    """The findings of one log, by line."""

    def __init__(self, accepts: Callable[[str, JsonPath], bool] | None = None) -> None:
        """Findings whose rule and path `accepts` approves are counted separately, in `accepted`."""
        self._accepts = accepts
        self.accepted = 0
        self.counts: Counter[Level] = Counter()
        self._by_line: dict[int, list[Finding]] = {}
        self._by_rule: Counter[tuple[str, bool]] = Counter()

    def at(self, number: int) -> list[Finding]:
        return self._by_line.get(number, [])

    def findings(self) -> list[Finding]:
        """Return the stored findings in line order."""
        return [each for number in sorted(self._by_line) for each in self._by_line[number]]

    def report(self, entry: Entry, revision: str, *faults: Fault | None) -> None:
        """Record the faults of a message, against its sender."""
        for fault in faults:
            if fault:
                self.add(entry.number, SENDERS.get(entry.dir, ""), fault, revision)

    def add(self, number: int, side: Side, fault: Fault, revision: str = "") -> None:
        fault = fault._replace(fact=clip(fault.fact, _FACT_LENGTH))
        if not (found := judge(fault, revisions.nearest(revision), number, side)):
            return
        if self._accepts and self._accepts(found.rule, found.path):
            found = found._replace(is_accepted=True)
            self.accepted += 1
        else:
            self.counts[found.level] += 1
        # Accepted findings have their own allowance, so that they never crowd out one that fails.
        kind = found.rule, found.is_accepted
        self._by_rule[kind] += 1
        if self._by_rule[kind] <= MAX_PER_RULE:
            self._by_line.setdefault(number, []).append(found)
