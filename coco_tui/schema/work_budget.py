"""The work that checking one value may take. A step is one keyword or pattern applied to one value."""

from contextvars import ContextVar

from coco_tui.schema.validation import UnusableSchema
from coco_tui.schema.values import count_values
from coco_tui.util.jsonvalue import Json

_BASE_STEPS = 50_000
_STEPS_PER_VALUE = 200
_MOST_STEPS = 3_000_000


class Budget:
    def __init__(self, value: Json) -> None:
        values = count_values(value, _MOST_STEPS // _STEPS_PER_VALUE)
        self._steps = min(_BASE_STEPS + _STEPS_PER_VALUE * values, _MOST_STEPS)
        self.depth = 0

    def spend(self, steps: int = 1) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise UnusableSchema("checking this value against the schema takes too much work")


budget: ContextVar[Budget] = ContextVar("budget")
