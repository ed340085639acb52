"""Deduces which requests are answered by replies that carry no id."""

import re
from dataclasses import dataclass

from coco_tui.client.failures import Failure, Step
from coco_tui.protocol import frames
from coco_tui.util.jsonvalue import Json, as_object, as_text

_MAX_KEPT = 100
_PARSE_ERROR = -32700
_ABOUT_THE_MESSAGE = (_PARSE_ERROR, frames.INVALID_REQUEST, frames.METHOD_NOT_FOUND, frames.INVALID_PARAMS)
_ABOUT_A_NOTIFICATION = re.compile(
    r"(?i)\bid\b|notif|initializ|method|params|internal|undefined|none|null|^$"
)


def may_answer_notification(error: Json) -> bool:
    """Return whether the error looks like a server's reply to a notification."""
    code, message = as_object(error).get("code"), as_text(as_object(error).get("message"))
    return code in _ABOUT_THE_MESSAGE or bool(_ABOUT_A_NOTIFICATION.search(message))


@dataclass(slots=True)
class _UnmatchedReply:
    problem: str
    # The requests that were open when it came, and have had no reply of their own since.
    candidates: set[Json]
    # It may answer something else: a notification, or a request that was given up.
    is_doubtful: bool


class UnmatchedReplies:
    """Keeps each stray reply until every request that it may answer has had another."""

    def __init__(self) -> None:
        self._unmatched_replies: list[_UnmatchedReply] = []

    def __bool__(self) -> bool:
        return bool(self._unmatched_replies)

    def add(self, problem: str, candidates: list[Json], is_doubtful: bool) -> None:
        self._unmatched_replies.append(_UnmatchedReply(problem, set(candidates), is_doubtful))
        del self._unmatched_replies[:-_MAX_KEPT]

    def rule_out(self, request_id: Json) -> None:
        """Note that a request has had its own reply."""
        for stray in self._unmatched_replies:
            stray.candidates.discard(request_id)
        self._unmatched_replies = [stray for stray in self._unmatched_replies if stray.candidates]

    def forget(self, request_id: Json) -> None:
        """Note that a request was given up, so nothing can tell whether a stray was its reply."""
        for stray in self._unmatched_replies:
            stray.is_doubtful |= request_id in stray.candidates
        self.rule_out(request_id)

    def deduce_failures(self) -> dict[Json, Failure]:
        """Return a failure for each candidate request, once there are no more candidates than replies."""
        strays = [stray for stray in self._unmatched_replies if not stray.is_doubtful]
        candidates = {request_id for stray in strays for request_id in stray.candidates}
        if len(candidates) > len(strays):
            return {}
        hint = "A reply must repeat its request's id."
        failures = {each: Failure(Step.REPLY, self.problems_of(each), hint) for each in candidates}
        self._unmatched_replies = [stray for stray in self._unmatched_replies if stray.is_doubtful]
        return failures

    def problems_of(self, request_id: Json) -> str:
        return "; ".join(
            dict.fromkeys(each.problem for each in self._unmatched_replies if request_id in each.candidates)
        )
