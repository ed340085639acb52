"""The status board's rows, as they are stored and as cells of text."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import msgspec

from coco_tui.fleet.records import Checkup, DatedChange, Declared, Health
from coco_tui.fleet.visit import configured_auth
from coco_tui.store.labels import label_among
from coco_tui.store.library import Library
from coco_tui.store.servers import SavedServer
from coco_tui.text import format_duration, format_moment, inert

COLUMNS = ("Server", "Status", "Latency", "Auth", "Revision", "Lint", "Last change", "Checked")


@dataclass(frozen=True)
class Row:
    server: SavedServer
    checkup: Checkup | None = None
    # Set by `told_apart`.
    distinct_label: str = field(default="", compare=False)

    @property
    def health(self) -> Health:
        if not self.server.sealed.enabled:
            return Health.DISABLED
        return self.checkup.health if self.checkup else Health.UNCHECKED

    @property
    def is_failing(self) -> bool:
        return self.health in (Health.DOWN, Health.LOCKED, Health.DEGRADED)

    @property
    def reported_name(self) -> str:
        return self.declared.name if self.declared else self.server.reported_name

    @property
    def label(self) -> str:
        return self.distinct_label or label_among(self.server, self.reported_name, ())

    @property
    def auth(self) -> str:
        return self.checkup.auth if self.checkup else configured_auth(self.server.masked)

    @property
    def latency(self) -> float | None:
        return self.checkup.latency if self.checkup and self.health is not Health.DISABLED else None

    @property
    def declared(self) -> Declared | None:
        return self.checkup.declared if self.checkup else None

    @property
    def last_change(self) -> DatedChange | None:
        return self.declared.last_change if self.declared else None

    @property
    def problem(self) -> str:
        """Why it is failing, in one line; empty where it is not."""
        return inert(self.checkup.problem) if self.checkup and self.is_failing else ""

    def cells(self) -> tuple[str, ...]:
        """One harmless line of text for each of `COLUMNS`."""
        declared, change = self.declared, self.last_change
        if change:
            last_change = f"{format_moment(change.at, brief=True)} {change.summary}"
        else:
            last_change = (
                f"none since {format_moment(declared.watched_since, brief=True)}" if declared else ""
            )
        texts = (
            self.label,
            self.health.value,
            "" if self.latency is None else format_duration(self.latency),
            self.auth,
            declared.revision if declared else "",
            declared.lint if declared else "",
            last_change,
            format_moment(self.checkup.at, brief=True) if self.checkup else "",
        )
        return tuple(inert(text) or "-" for text in texts)


def stored_rows(library: Library) -> list[Row]:
    """A row for each saved server, in the order that they were saved. Nothing is contacted."""
    reports = library.checkups.reports()
    return told_apart(
        Row(each, msgspec.convert(reports.get(each.id), Checkup | None)) for each in library.servers.all()
    )


def told_apart(rows: Iterable[Row]) -> list[Row]:
    """Give the rows with labels that differ, also where unnamed servers report one name."""
    rows = list(rows)
    by_name: dict[str, list[tuple[SavedServer, str]]] = {}
    for row in rows:
        by_name.setdefault(row.reported_name, []).append((row.server, row.reported_name))
    return [
        replace(row, distinct_label=label_among(row.server, row.reported_name, by_name[row.reported_name]))
        for row in rows
    ]
