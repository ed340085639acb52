"""Fills in the secrets that a capture holds only as masks, from environment variables."""

from collections.abc import Mapping

from coco_tui.capture.replay_script import ReplayScript
from coco_tui.client.calls import OPERATIONS
from coco_tui.client.secret_variables import masks_to_variables
from coco_tui.contract.masks import MASK
from coco_tui.errors import CocoError
from coco_tui.util.jsonvalue import Json, dumps

_LISTED = 10


class MaskedValues:
    """Replaces each mask in what a replay would send with the variable that is named after its place."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        # By variable: the value that was used, and the first place that lacked one.
        self.used: dict[str, str] = {}
        self._missing: dict[str, str] = {}
        self._unfilled = ""

    def fill(self, script: ReplayScript) -> None:
        """Change the script's calls and recorded answers in place."""
        for step in script.steps:
            if MASK in dumps(step.call.params):
                call, line = step.call, step.number + 1
                parts = {"uri": call.name, "arguments": call.arguments}
                filled = self._message(parts, f"line {line}, {step.title}", f"_LINE_{line}")
                step.call = call._replace(name=filled["uri"], arguments=filled["arguments"])
        if not any(step.call.method in OPERATIONS for step in script.steps):
            return
        for method, answers in script.answers.items():
            place = f"the recorded answer to {method}"
            answers[:] = [(asked, self._message(reply, place, "")) for asked, reply in answers]

    def refusal(self) -> CocoError | None:
        """Return the error to raise if a mask is left, since a mask is never sent."""
        if self._missing:
            rows = [f"{variable} for {place}" for variable, place in self._missing.items()]
            rest = [f"and {len(rows) - _LISTED:,} more"] if len(rows) > _LISTED else []
            headline = f"the capture has {MASK} in place of a secret, which is never sent. It needs:"
            return CocoError(
                "\n".join([headline, *rows[:_LISTED], *rest]),
                "Export each of these variables with the real value, and run this again.",
            )
        if self._unfilled:
            return CocoError(
                f"{self._unfilled} would still hold {MASK}, which is never sent",
                "Write the real text there, in a copy of the capture.",
            )
        return None

    def _message(self, message: Json, place: str, own_suffix: str) -> Json:
        """Fill one message's masks. A variable that ends in `own_suffix` applies to this message only."""

        def read(variable: str) -> str:
            for name in (variable + own_suffix, variable):
                if value := self._environment.get(name):
                    self.used[name] = value
                    return value
            self._missing.setdefault(variable, place)
            return ""

        filled = masks_to_variables(message, read)
        if MASK in dumps(filled):
            self._unfilled = self._unfilled or place
        return filled
