import pytest

from coco_tui.client.calls import CALL_TOOL, Call, Status, refuse_masked
from coco_tui.client.failures import Failure, Step
from coco_tui.client.history import outcome_of
from coco_tui.errors import CocoError
from tests.support.history import record


def test_a_record_becomes_the_outcome_that_it_was():
    outcome = outcome_of(record(arguments={"n": 2**70}))
    assert (outcome.call, outcome.status) == (Call(CALL_TOOL, "echo", {"n": 2**70}), Status.OK)
    assert outcome.result["content"][0]["text"] == "fine"


def test_a_failure_keeps_its_step_and_its_words():
    failure = Failure(Step.NAME_LOOKUP, "cannot find: it", "Check it.", "two\nlines")
    outcome = outcome_of(record(reply=b"", failure=str(failure)))
    assert (outcome.failure.step, str(outcome.failure)) == (Step.NAME_LOOKUP, str(failure))
    assert outcome_of(record(reply=b"")).status is Status.CANCELLED


@pytest.mark.parametrize(
    "call", [Call(CALL_TOOL, "a", {"b": ["x [REDACTED]"]}), Call("resources/read", "a://?key=[REDACTED]")]
)
def test_a_masked_value_is_never_sent(call):
    with pytest.raises(CocoError, match="not sent"):
        refuse_masked(call)
