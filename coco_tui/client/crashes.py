"""Finds the traceback that explains why a call went wrong."""

from collections.abc import Iterator

from coco_tui.client.call_output import LOG, STDERR, STDOUT, masked_output
from coco_tui.client.calls import Outcome, Status
from coco_tui.client.content import parts_of
from coco_tui.secrets.masking import Masker
from coco_tui.util.jsonvalue import as_object
from coco_tui.util.tracebacks.finding import find_crash
from coco_tui.util.tracebacks.model import Crash

_MOST_TEXTS = 10


def crash_of(outcome: Outcome, masker: Masker) -> Crash | None:
    """Look in the reply, which is surely this call's own, and then in the call's output."""
    if outcome.status is Status.OK:
        return None
    return next(filter(None, map(find_crash, _texts(outcome, masker))), None)


def _texts(outcome: Outcome, masker: Masker) -> Iterator[str]:
    error = as_object(as_object(outcome.reply).get("error"))
    data = error.get("data")
    said = [part.body for part in parts_of(outcome.result) if part.kind == "text"]
    said += [error.get("message"), data, *as_object(data).values()]
    yield from (masker.text(each) for each in said[:_MOST_TEXTS] if isinstance(each, str) and "\n" in each)
    output = masked_output(outcome.output, masker)
    yield from (output[kind] for kind in (STDERR, LOG, STDOUT) if kind in output)
    if outcome.failure:
        yield masker.text(outcome.failure.evidence)
