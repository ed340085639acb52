"""Lints the servers of one round of checks as `lint` does, each against the others' contracts."""

from collections import Counter

from msgspec.structs import replace

from coco_tui.board.records import ContractSummary, RuleCount
from coco_tui.board.server_check import ServerCheck
from coco_tui.contract.snapshot import Snapshot
from coco_tui.store.saved_contracts import other_contracts
from coco_tui.store.servers import SavedServer
from coco_tui.store.store import Store


class RoundLinter:
    """Holds the saved servers' contracts, so that they are not read for each server. Its methods block."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._contracts = other_contracts(store, ())
        # What each server that was linted showed, by its id.
        self._found: dict[int, ServerCheck] = {}

    def add_lint(self, server: SavedServer, found: ServerCheck, summary: ContractSummary) -> ContractSummary:
        """Return the summary with the findings of this check."""
        from coco_tui.contract.lint import lint
        from coco_tui.reports.lint import lint_summary

        assert found.contract
        self._found[server.id] = found
        others = {name: each for name, each in self._contracts.items() if name != server.name}
        report = lint(found.contract, found.observations, found.traffic, found.in_apps, others)
        rules = Counter((each.level, each.rule) for each in report.findings)
        urls = {each.rule: each.url for each in report.findings}
        counts = tuple(RuleCount(level, rule, urls[rule], count) for (level, rule), count in rules.items())
        return replace(summary, lint=lint_summary(report), findings=counts)

    def outdated(self) -> dict[int, ServerCheck]:
        """Read the contracts again. Return the checks to lint again, if the round changed any tools."""
        before, self._contracts = self._contracts, other_contracts(self._store, ())
        return {} if _tools(before) == _tools(self._contracts) else self._found


def _tools(contracts: dict[str, Snapshot]) -> dict[str, object]:
    return {name: (each.server_info, each.lists.get("tools")) for name, each in contracts.items()}
