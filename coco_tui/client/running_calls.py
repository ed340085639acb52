"""Times each of a connection's calls, collects what the server says meanwhile, and hands on the outcome."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from coco_tui.client.call_output import OutputCollector, RunningOutputs
from coco_tui.client.calls import Call, Outcome, Status
from coco_tui.client.channel import Channel
from coco_tui.client.failures import Failure
from coco_tui.client.replies import Reply
from coco_tui.secrets.masking import Masker


class RunningCalls:
    """The calls under way on one connection. `record` gets every outcome, even that of a cancelled call."""

    def __init__(
        self, masker: Masker, channel: Callable[[], Channel | None], record: Callable[[Outcome], None]
    ) -> None:
        self.outputs = RunningOutputs(masker)
        # Whether a call that went wrong waits a moment for the stderr that may explain it.
        self.waits_for_stderr = True
        self._masker = masker
        self._channel = channel
        self._record = record

    async def run(
        self,
        call: Call,
        exchange: Callable[[OutputCollector], Awaitable[Reply | None]],
        before_recording: Callable[[Outcome], None] | None = None,
    ) -> Outcome:
        collector = self.outputs.begin(self._channel())
        started, outcome = time.perf_counter(), None
        try:
            try:
                reply = await exchange(collector) or Reply({}, b"")
            except Failure as failure:
                outcome = Outcome(
                    call, time.perf_counter() - started, failure=failure.mask(self._masker.text)
                )
            else:
                elapsed = reply.elapsed if reply.arrived else time.perf_counter() - started
                outcome = Outcome(call, elapsed, reply.message, reply.raw)
                if before_recording:
                    before_recording(outcome)
            if (
                self.waits_for_stderr
                and (delay := collector.stderr_delay(outcome.status is Status.OK)) is not None
            ):
                await asyncio.sleep(delay)
        except asyncio.CancelledError:
            outcome = outcome or Outcome(call, time.perf_counter() - started)
            raise
        finally:
            output = self.outputs.end(collector)
            if outcome:
                outcome.output = output
                self._record(outcome)
        return outcome
