"""Turns a broken rule into a finding, with the level and the citation that a revision gives it."""

from typing import Literal, NamedTuple, TypeAlias

from coco_tui.protocol.primitives import PRIMITIVES
from coco_tui.rules.registry import RULES, Level
from coco_tui.util.jsonvalue import JsonPath

_SPECIFICATION = "https://modelcontextprotocol.io/specification/"
_MANUAL = "docs/"

# Who broke a rule. It is empty for a fault of the log itself or of the network.
Side: TypeAlias = Literal["server", "client", ""]


class Fault(NamedTuple):
    """A broken rule, before the revision has given it a level and a citation. `rule` is a key of RULES."""

    rule: str
    fact: str
    path: JsonPath = ()


class Finding(NamedTuple):
    """One broken rule. `fact` is not yet escaped for printing.

    `path` starts with a list and an entry's name or index, or is empty. `number` is the line of the log that
    shows the fault, counted from 0, or -1 for a fault in a contract.
    """

    rule: str
    level: Level
    citation: str
    fact: str
    path: JsonPath = ()
    number: int = -1
    side: Side = "server"
    is_accepted: bool = False

    @property
    def url(self) -> str:
        if self.citation.startswith(_MANUAL):
            return ""
        return self.citation if self.citation.startswith("https://") else _SPECIFICATION + self.citation


def judge(fault: Fault, revision: str, number: int = -1, side: Side = "server") -> Finding | None:
    """Return the finding for a fault, or None if the revision does not have the rule."""
    clauses = [clause for since, clause in RULES[fault.rule].items() if since <= revision]
    if not clauses:
        return None
    level, section = clauses[-1]
    section = section or PRIMITIVES[str(fault.path[0])].spec_section
    citation = section if section.startswith(("https://", _MANUAL)) else f"{revision}/{section}"
    return Finding(fault.rule.partition("/")[0], level, citation, fault.fact, fault.path, number, side)
