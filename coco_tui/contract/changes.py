"""Describes one difference between two contracts, and how much it matters."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

from coco_tui.contract.values import ABSENT, change_kind, without_absent
from coco_tui.protocol.primitives import PRIMITIVES
from coco_tui.util.jsonvalue import Json, JsonObject, JsonPath, format_path

Severity: TypeAlias = Literal["none", "cosmetic", "compatible", "breaking"]
SEVERITIES: tuple[Severity, ...] = ("breaking", "compatible", "cosmetic")

_SIDES = {"inputSchema": "input", "outputSchema": "output", "payloadSchema": "output", "arguments": "input"}


def format_location(path: JsonPath) -> str:
    """Format a place in a contract, such as `tools.search.description` or `tools["a.b"].description`."""
    return format_path(path).removeprefix("$").removeprefix(".")


def member_rule(name: str, before: Json, after: Json) -> str:
    """Return the rule for a change to a member or keyword, such as `max-length-added`."""
    words = re.findall("[A-Z]?[a-z]+", name)
    return "-".join([*words, change_kind(before, after)]).lower()


@dataclass(frozen=True)
class Change:
    """One graded difference. `before`, `after` and `example` are `ABSENT` where there is none."""

    severity: Severity
    path: JsonPath
    summary: str
    before: Json = ABSENT
    after: Json = ABSENT
    # The kind of change, such as `tool-removed`. It is one of Coco's own names, never a server's text.
    rule: str = field(kw_only=True)
    # An agent reads this and acts on it, so it can matter even where no caller's code breaks.
    agent_follows: bool = False
    # Breaking only because no rule could show that it is not, unless an example is confirmed.
    needs_proof: bool = False
    # Run on demand: it never alters the severity, and costs far more than finding that.
    confirm: Callable[[], Json] | None = field(default=None, compare=False, repr=False)

    @cached_property
    def example(self) -> Json:
        """Return arguments that only the old schema accepts, or a result that only the new one does."""
        return self.confirm() if self.confirm else ABSENT

    @property
    def unproven(self) -> bool:
        return self.needs_proof and self.example is ABSENT

    @property
    def list_name(self) -> str | None:
        """Return the name of the primitive's list, or None for a change to the server itself."""
        return str(self.path[0]) if self.path[0] in PRIMITIVES else None

    @property
    def item(self) -> str | None:
        """Return the name, URI or URI template of the entry that changed."""
        name = self.path[1] if self.list_name and len(self.path) > 1 else None
        return name if isinstance(name, str) else None

    @property
    def side(self) -> str | None:
        """Return "input" or "output" for a change to what an entry takes or gives."""
        return _SIDES.get(str(self.path[2])) if self.item is not None and len(self.path) > 2 else None

    def to_json(self) -> JsonObject:
        return without_absent(
            severity=self.severity,
            rule=self.rule,
            path=format_location(self.path),
            summary=self.summary,
            before=None if self.before is ABSENT else self.before,
            after=None if self.after is ABSENT else self.after,
            example=self.example,
            unproven=self.unproven,
            agentFollows=self.agent_follows,
            list=self.list_name,
            item=self.item,
            side=self.side,
        )
