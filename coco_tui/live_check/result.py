"""The options, the progress and the result of a live check."""

import random
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from coco_tui.client.calls import Call
from coco_tui.rules.findings import Finding
from coco_tui.rules.registry import LEVELS
from coco_tui.util.jsonvalue import JsonObject

RAISED = "valid arguments raised an exception"


class FuzzOptions(NamedTuple):
    """How to fuzz. `tools` are called although their annotations do not show that it is safe."""

    seed: int
    tools: tuple[str, ...] = ()

    @classmethod
    def of(cls, seed: int | None = None, tools: Iterable[str] = ()) -> "FuzzOptions":
        """Without a seed, choose one that is short enough to type."""
        return cls(random.randrange(100_000) if seed is None else seed, tuple(tools))


class FailingCall(NamedTuple):
    """The smallest call that was found to show a fault, and the command that repeats it."""

    call: Call
    is_valid: bool
    command: str


@dataclass
class LiveFinding:
    """A finding, with the revisions that have it and what proves it. Its `number` is in the check's log."""

    finding: Finding
    revisions: list[str]
    # Pairs of "sent" or "got" and the beginning of a frame.
    frames: list[tuple[str, str]] = field(default_factory=list)
    stderr: str = ""
    failing_call: FailingCall | None = None


class ProbeRun(NamedTuple):
    """One probe that ran in one revision."""

    name: str
    revision: str
    has_passed: bool


@dataclass
class CheckResult:
    """What a check has found so far. It is filled in while the check runs."""

    server_info: JsonObject = field(default_factory=dict)
    # How a collection reaches the server.
    server: JsonObject = field(default_factory=dict)
    revisions: list[str] = field(default_factory=list)
    probes: list[ProbeRun] = field(default_factory=list)
    # By subject, why something that should have been checked was not.
    not_checked: dict[str, str] = field(default_factory=dict)
    fuzz: FuzzOptions | None = None
    # By tool: how its calls went, or why it was not called.
    fuzzed: dict[str, "FuzzCounts"] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    _findings: dict[tuple[object, ...], LiveFinding] = field(default_factory=dict)

    @property
    def findings(self) -> list[LiveFinding]:
        """The findings, worst first."""
        return sorted(self._findings.values(), key=lambda each: LEVELS.index(each.finding.level))

    def add(self, new: LiveFinding) -> None:
        """Add a finding. One that another revision also has is listed once."""
        found = new.finding
        known = self._findings.setdefault((found.rule, found.level, found.fact, found.path), new)
        known.revisions += [each for each in new.revisions if each not in known.revisions]


@dataclass
class FuzzCounts:
    """How many calls one tool got. If none `succeeded`, only its refusals were tested."""

    valid: int = 0
    invalid: int = 0
    succeeded: int = 0
    # Generated calls that were not made, because of a limit or of repeated crashes and hangs.
    omitted: int = 0
