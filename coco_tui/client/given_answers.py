"""Keeps the answers that a server's questions got during a call, as lines of that call's output."""

from contextlib import suppress

from coco_tui.client.call_output import ANSWERS, CallOutput
from coco_tui.client.responder import CAPABILITY_FOR
from coco_tui.secrets.masking import Masker
from coco_tui.util.jsonvalue import JsonError, JsonObject, as_object, dumps, loads


def answer_line(method: str, params: JsonObject, result: JsonObject, masker: Masker) -> str:
    """Return an answer as one line, masked with the help of its question's schema."""
    masker.strict.learn_tools([{"name": "action", "inputSchema": params.get("requestedSchema")}])
    return dumps({CAPABILITY_FOR[method]: masker.strict.value(result)})


def answers_in(output: CallOutput) -> JsonObject | None:
    """Return a call's answers in the form of a collection's `answers`. One that was cut short is left out."""
    answers: JsonObject = {}
    for line in output.get(ANSWERS, "").split("\n"):
        with suppress(JsonError):
            for kind, result in as_object(loads(line)).items():
                answers.setdefault(kind, []).append(result)
    return answers or None
