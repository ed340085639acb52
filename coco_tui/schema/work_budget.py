"""Limits the work of validating one value. A step is one keyword or pattern applied to one value."""

from contextvars import ContextVar

from coco_tui.schema.errors import UnusableSchema
from coco_tui.schema.values import count_values
from coco_tui.util.jsonvalue import Json

_BASE_STEPS = 50_000
_STEPS_PER_VALUE = 200
_MAX_STEPS = 3_000_000


class WorkBudget:
    """Counts down the steps that are left, and raises UnusableSchema when they run out."""

    def __init__(self, value: Json) -> None:
        values = count_values(value, _MAX_STEPS // _STEPS_PER_VALUE)
        self._steps = min(_BASE_STEPS + _STEPS_PER_VALUE * values, _MAX_STEPS)
        self.depth = 0

    def spend(self, steps: int = 1) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise UnusableSchema("checking this value against the schema takes too much work")


budget: ContextVar[WorkBudget] = ContextVar("budget")
