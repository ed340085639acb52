"""Replies that do not say which request they answer, and what can be deduced about them."""

import re
from dataclasses import dataclass

from coco_tui.client.failures import Failure, Step
from coco_tui.protocol import frames
from coco_tui.util.jsonvalue import Json, as_object, as_text

_MOST_KEPT = 100
_PARSE_ERROR = -32700
_ABOUT_THE_MESSAGE = (_PARSE_ERROR, frames.INVALID_REQUEST, frames.METHOD_NOT_FOUND, frames.INVALID_PARAMS)
_ABOUT_A_NOTIFICATION = re.compile(
    r"(?i)\bid\b|notif|initializ|method|params|internal|undefined|none|null|^$"
)


def may_answer_notification(error: Json) -> bool:
    """Whether it reads like the error of a server that takes every message for a request."""
    code, message = as_object(error).get("code"), as_text(as_object(error).get("message"))
    return code in _ABOUT_THE_MESSAGE or bool(_ABOUT_A_NOTIFICATION.search(message))


@dataclass(slots=True)
class _Stray:
    problem: str
    # The requests that were open when it came, and have had no reply of their own since.
    suspects: set[Json]
    # It may answer something else: a notification, or a request that was given up.
    is_doubtful: bool


class UnmatchedReplies:
    """Keeps each stray reply until every request that it may answer has had another."""

    def __init__(self) -> None:
        self._unmatched_replies: list[_Stray] = []

    def __bool__(self) -> bool:
        return bool(self._unmatched_replies)

    def add(self, problem: str, suspects: list[Json], is_doubtful: bool) -> None:
        self._unmatched_replies.append(_Stray(problem, set(suspects), is_doubtful))
        del self._unmatched_replies[:-_MOST_KEPT]

    def rule_out(self, request_id: Json) -> None:
        """Note that a request has had its own reply."""
        for stray in self._unmatched_replies:
            stray.suspects.discard(request_id)
        self._unmatched_replies = [stray for stray in self._unmatched_replies if stray.suspects]

    def forget(self, request_id: Json) -> None:
        """Note that a request was given up, so nothing can tell whether a stray was its reply."""
        for stray in self._unmatched_replies:
            stray.is_doubtful |= request_id in stray.suspects
        self.rule_out(request_id)

    def explained(self) -> dict[Json, Failure]:
        """The requests that the strays must have answered, once there are no more of them than strays."""
        strays = [stray for stray in self._unmatched_replies if not stray.is_doubtful]
        suspects = {request_id for stray in strays for request_id in stray.suspects}
        if len(suspects) > len(strays):
            return {}
        hint = "A reply must repeat its request's id."
        failures = {each: Failure(Step.REPLY, self.problems_of(each), hint) for each in suspects}
        self._unmatched_replies = [stray for stray in self._unmatched_replies if stray.is_doubtful]
        return failures

    def problems_of(self, request_id: Json) -> str:
        return "; ".join(
            dict.fromkeys(each.problem for each in self._unmatched_replies if request_id in each.suspects)
        )
