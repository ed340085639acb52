"""Builds the status board's rows from the stored checks, and turns them into cells of text."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import msgspec

from coco_tui.board.records import ContractSummary, DatedChange, Health, HealthCheck
from coco_tui.board.server_check import configured_auth
from coco_tui.store.display_names import display_name
from coco_tui.store.servers import SavedServer
from coco_tui.store.store import Store
from coco_tui.util.text import format_duration, format_timestamp, sanitize

COLUMNS = ("Server", "Status", "Latency", "Auth", "Revision", "Lint", "Last change", "Checked")


@dataclass(frozen=True)
class BoardRow:
    """A saved server and its latest check, if it has had one."""

    server: SavedServer
    health_check: HealthCheck | None = None
    # Set by `with_distinct_labels`.
    distinct_label: str = field(default="", compare=False)

    @property
    def health(self) -> Health:
        if not self.server.stored_spec.enabled:
            return Health.DISABLED
        return self.health_check.health if self.health_check else Health.UNCHECKED

    @property
    def is_failing(self) -> bool:
        return self.health in (Health.DOWN, Health.LOCKED, Health.DEGRADED)

    @property
    def reported_name(self) -> str:
        return self.declared.name if self.declared else self.server.reported_name

    @property
    def label(self) -> str:
        return self.distinct_label or display_name(self.server, self.reported_name, ())

    @property
    def auth(self) -> str:
        return self.health_check.auth if self.health_check else configured_auth(self.server.masked)

    @property
    def latency(self) -> float | None:
        return self.health_check.latency if self.health_check and self.health is not Health.DISABLED else None

    @property
    def declared(self) -> ContractSummary | None:
        return self.health_check.declared if self.health_check else None

    @property
    def last_change(self) -> DatedChange | None:
        return self.declared.last_change if self.declared else None

    @property
    def problem(self) -> str:
        """Return why the server is failing, in one line, or nothing if it is not."""
        return sanitize(self.health_check.problem) if self.health_check and self.is_failing else ""

    def cells(self) -> tuple[str, ...]:
        """Return one sanitized line of text for each of `COLUMNS`."""
        declared, change = self.declared, self.last_change
        if change:
            last_change = f"{format_timestamp(change.at, brief=True)} {change.summary}"
        else:
            last_change = (
                f"none since {format_timestamp(declared.watched_since, brief=True)}" if declared else ""
            )
        texts = (
            self.label,
            self.health.value,
            "" if self.latency is None else format_duration(self.latency),
            self.auth,
            declared.revision if declared else "",
            declared.lint if declared else "",
            last_change,
            format_timestamp(self.health_check.at, brief=True) if self.health_check else "",
        )
        return tuple(sanitize(text) or "-" for text in texts)


def stored_rows(store: Store) -> list[BoardRow]:
    """Return a row for each saved server, in the order that they were saved. Nothing is contacted."""
    reports = store.health_checks.reports()
    return with_distinct_labels(
        BoardRow(each, msgspec.convert(reports.get(each.id), HealthCheck | None))
        for each in store.servers.all()
    )


def with_distinct_labels(rows: Iterable[BoardRow]) -> list[BoardRow]:
    """Return the rows with distinct labels, even where unnamed servers report the same name."""
    rows = list(rows)
    by_name: dict[str, list[tuple[SavedServer, str]]] = {}
    for row in rows:
        by_name.setdefault(row.reported_name, []).append((row.server, row.reported_name))
    return [
        replace(row, distinct_label=display_name(row.server, row.reported_name, by_name[row.reported_name]))
        for row in rows
    ]
