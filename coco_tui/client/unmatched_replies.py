"""Deduces which requests are answered by replies that carry no id."""

from dataclasses import dataclass

from coco_tui.client.failures import Failure, Step
from coco_tui.protocol import frames
from coco_tui.util.jsonvalue import Json, as_object, as_text
from coco_tui.util.lazy_pattern import lazy_pattern

_MAX_KEPT = 100
_ABOUT_THE_MESSAGE = (
    frames.PARSE_ERROR,
    frames.INVALID_REQUEST,
    frames.METHOD_NOT_FOUND,
    frames.INVALID_PARAMS,
)
_ABOUT_A_NOTIFICATION = lazy_pattern(
    r"(?i)\bid\b|notif|initializ|method|params|internal|undefined|none|null|^$"
)


def may_answer_notification(error: Json) -> bool:
    """Return whether the error looks like a server's reply to a notification."""
    code, message = as_object(error).get("code"), as_text(as_object(error).get("message"))
    return code in _ABOUT_THE_MESSAGE or bool(_ABOUT_A_NOTIFICATION.search(message))


@dataclass(slots=True, eq=False, repr=False)
class _UnmatchedReply:
    """A reply that named no request."""

    problem: str
    # The requests that were open when it came, and have had no reply of their own since.
    candidates: set[Json]
    # It may answer something else: a notification, or a request that was given up.
    is_uncertain: bool


class UnmatchedReplies:
    """Keeps each reply without an id until every request that it may answer has had another."""

    def __init__(self) -> None:
        self._replies: list[_UnmatchedReply] = []

    def __bool__(self) -> bool:
        return bool(self._replies)

    def add(self, problem: str, candidates: list[Json], is_uncertain: bool) -> None:
        self._replies.append(_UnmatchedReply(problem, set(candidates), is_uncertain))
        del self._replies[:-_MAX_KEPT]

    def rule_out(self, request_id: Json) -> None:
        """Note that a request has had its own reply."""
        for reply in self._replies:
            reply.candidates.discard(request_id)
        self._replies = [reply for reply in self._replies if reply.candidates]

    def forget(self, request_id: Json) -> None:
        """Note that a request was abandoned, so nothing can tell whether one of these replies was its own."""
        for reply in self._replies:
            reply.is_uncertain |= request_id in reply.candidates
        self.rule_out(request_id)

    def deduce_failures(self) -> dict[Json, Failure]:
        """Return a failure for each candidate request, once there are no more candidates than replies."""
        replies = [reply for reply in self._replies if not reply.is_uncertain]
        candidates = {request_id for reply in replies for request_id in reply.candidates}
        if len(candidates) > len(replies):
            return {}
        hint = "A reply must repeat its request's id."
        failures = {each: Failure(Step.REPLY, self.problems_of(each), hint) for each in candidates}
        self._replies = [reply for reply in self._replies if reply.is_uncertain]
        return failures

    def problems_of(self, request_id: Json) -> str:
        return "; ".join(
            dict.fromkeys(each.problem for each in self._replies if request_id in each.candidates)
        )
