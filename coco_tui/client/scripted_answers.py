"""Answers sampling and elicitation requests from a file that the user prepared."""

from coco_tui.client.responder import CAPABILITY_FOR, ELICITATION, DecliningResponder
from coco_tui.errors import CocoError
from coco_tui.util.jsonvalue import Json, JsonObject, as_object

_SHAPE = 'Write {"elicitation": [{"action": "accept", "content": {…}}], "sampling": ["the reply"]}.'
_ACTIONS = ("accept", "decline", "cancel")


class ScriptedAnswers(DecliningResponder):
    """A Responder with prepared answers. A list is used in order, and a single answer is reused."""

    def __init__(self, document: Json) -> None:
        if not isinstance(document, dict) or not document.keys() <= {"elicitation", "sampling"}:
            raise CocoError("the answers may hold only `elicitation` and `sampling`", _SHAPE)
        self._answers = {
            kind: list(each) if isinstance(each, list) else each for kind, each in document.items()
        }
        for kind, each in document.items():
            for answer in each if isinstance(each, list) else [each]:
                if kind == "elicitation" and as_object(answer).get("action") not in _ACTIONS:
                    raise CocoError(
                        "an elicitation answer needs an action: accept, decline or cancel", _SHAPE
                    )
                if not isinstance(answer, str | dict):
                    raise CocoError("a sampling answer is a text or a whole result", _SHAPE)

    async def answer(self, server: str, method: str, params: JsonObject) -> JsonObject:
        prepared = self._answers.get(CAPABILITY_FOR[method], [])
        if prepared == []:
            return await super().answer(server, method, params)
        answer = prepared.pop(0) if isinstance(prepared, list) else prepared
        if method == ELICITATION:
            return _with_defaults(answer, params)
        return text_sampling_result(answer) if isinstance(answer, str) else dict(answer)


def text_sampling_result(text: str) -> JsonObject:
    """Return a sampling result for a reply that a person wrote."""
    content = {"type": "text", "text": text}
    return {"role": "assistant", "content": content, "model": "coco-typed", "stopReason": "endTurn"}


def _with_defaults(answer: JsonObject, params: JsonObject) -> JsonObject:
    if answer["action"] != "accept" or params.get("mode") == "url":
        return answer
    fields = as_object(as_object(params.get("requestedSchema")).get("properties"))
    defaults = {name: field["default"] for name, field in fields.items() if "default" in as_object(field)}
    return {**answer, "content": defaults | as_object(answer.get("content"))}
