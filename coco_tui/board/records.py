"""Defines the stored results of the board's checks. Their field names are part of the database's format."""

from enum import StrEnum

from msgspec import Struct


class Health(StrEnum):
    """The state in which a check found a server."""

    UP = "up"
    # It connects, but a list cannot be read.
    DEGRADED = "degraded"
    # It answers, but not to the credentials that Coco has.
    LOCKED = "locked"
    DOWN = "down"
    DISABLED = "disabled"
    UNCHECKED = "unchecked"


class Edit(Struct, frozen=True):
    """One difference within a `DatedChange`."""

    severity: str
    path: str
    summary: str
    agent_follows: bool


class DatedChange(Struct, frozen=True):
    """A new contract, first seen `at`. `edits` are its worst differences; `omitted` counts the rest."""

    at: float
    severity: str
    summary: str
    version: str
    edits: tuple[Edit, ...] = ()
    omitted: int = 0


class RuleCount(Struct, frozen=True):
    """The number of lint findings for one rule."""

    level: str
    rule: str
    url: str
    count: int


class ContractSummary(Struct, frozen=True):
    """What a server said of itself when it last answered. It is kept through checks that fail."""

    at: float
    name: str
    version: str
    revision: str
    # The number of entries, by list.
    counts: dict[str, int]
    lint: str
    findings: tuple[RuleCount, ...]
    # Without its edits.
    last_change: DatedChange | None
    watched_since: float
    # The newest stored snapshot that `last_change` takes into account.
    sighting_id: int


class HealthCheck(Struct, frozen=True):
    """The result of the latest check of one server."""

    at: float
    health: Health
    # The first of the checks in a row that found this health.
    since: float
    auth: str
    transport: str = ""
    connect_seconds: float | None = None
    latency: float | None = None
    # What went wrong. `problem` is for the user, and may name a command or a path; `cause` never does.
    cause: str = ""
    problem: str = ""
    hint: str = ""
    declared: ContractSummary | None = None
