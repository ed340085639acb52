"""Calls one tool many times over one connection, and counts what comes of it."""

import asyncio
import math
from collections import Counter
from dataclasses import dataclass, field
from time import perf_counter

from coco_tui.capture.latencies import Latencies
from coco_tui.client.calls import Call, Outcome, Status
from coco_tui.client.connection import Connection
from coco_tui.client.content import plain_text
from coco_tui.client.failures import Failure, Step
from coco_tui.errors import CocoError
from coco_tui.util.text import clip

DEFAULT_REQUESTS = 100
MOST_CONCURRENT = 1_000
MOST_REQUESTS = 10**9
LONGEST_SECONDS = 24 * 3600
ERROR_KINDS = ("tool", "rpc", "timeout", "transport")
MESSAGES_KEPT = 100
_MESSAGE_LENGTH = 200
_BATCH = 2_000
# The event loop's timers are up to this late, which would count as the server's latency.
_TIMER_SLACK = 0.0015


@dataclass(frozen=True)
class LoadPlan:
    """No call starts past `requests` or `duration`, whichever comes first. `rate` is in calls a second."""

    concurrency: int = 10
    requests: int | None = None
    duration: float | None = None
    rate: float | None = None

    def __post_init__(self) -> None:
        for flag, value, most in (
            ("--concurrency", self.concurrency, MOST_CONCURRENT),
            ("--requests", self.requests, MOST_REQUESTS),
            ("--duration", self.duration, LONGEST_SECONDS),
            ("--rate", self.rate, MOST_REQUESTS),
        ):
            if value is not None and not 0 < value <= most:
                unit = " seconds" * (flag == "--duration")
                raise CocoError(f"{flag} is out of range", f"Give more than 0, and at most {most:,}{unit}.")
        if self.rate and not self.duration and self.calls / self.rate > LONGEST_SECONDS:
            raise CocoError(
                "at this --rate the run would last more than a day", "Raise it, or add --duration."
            )

    @property
    def calls(self) -> int:
        """The most that can start."""
        most = self.requests or (MOST_REQUESTS if self.duration else DEFAULT_REQUESTS)
        if self.rate and self.duration:
            return min(most, max(1, math.ceil(round(self.rate * self.duration, 6))))
        return most


@dataclass
class LoadResults:
    """What a run has found so far. At a fixed rate, latencies count from each call's scheduled start."""

    started: int = 0
    elapsed: float = 0
    # Of the calls that succeeded; a quick refusal would flatter them.
    latencies: Latencies = field(default_factory=Latencies)
    error_latencies: Latencies = field(default_factory=Latencies)
    # At a fixed rate: the successful calls again, from when they were sent.
    round_trips: Latencies = field(default_factory=Latencies)
    errors: Counter[str] = field(default_factory=Counter)
    messages: Counter[tuple[str, str]] = field(default_factory=Counter)
    # Scheduled calls that found no free place before the time was up.
    missed: int = 0
    is_interrupted: bool = False
    # Why the connection ended, where it did.
    failure: Failure | None = None

    @property
    def ok(self) -> int:
        return len(self.latencies)

    @property
    def finished(self) -> int:
        return self.ok + self.errors.total()


class LoadRunner:
    def __init__(self, connection: Connection, call: Call, plan: LoadPlan) -> None:
        self._connection = connection
        self._call = call
        self._plan = plan
        self._tally = LoadResults()
        self._claimed = 0
        self._began = perf_counter()
        self._ended: float | None = None
        # Latencies are added in bulk, which is several times faster.
        self._latencies: list[float] = []
        self._round_trips: list[float] = []

    def tally(self) -> LoadResults:
        """Up to date, also while the run goes on."""
        self._settle()
        tally, rate = self._tally, self._plan.rate
        tally.elapsed = (self._ended or perf_counter()) - self._began
        if rate and self._ended and not (tally.is_interrupted or tally.failure):
            # The last call's share of the time counts too, or two calls in a second would make four.
            tally.elapsed = max(tally.elapsed, tally.started / rate)
            tally.missed = self._plan.calls - tally.started
        return tally

    def progress(self) -> float:
        """From 0 to 1."""
        tally, plan = self.tally(), self._plan
        return min(1, max(tally.elapsed / (plan.duration or math.inf), tally.finished / plan.calls))

    async def complete(self) -> None:
        """Ends once the last call has. Cancelling it cancels the calls in flight, and keeps the tally."""
        channel = self._connection.live.channel
        self._began = perf_counter()
        working = asyncio.create_task(self._work_side_by_side())
        try:
            # A worker may be waiting for its turn when the server dies.
            await channel.unless_ended(working)
        except Failure:
            pass
        except asyncio.CancelledError:
            self._tally.is_interrupted = True
            raise
        finally:
            self._ended = perf_counter()
            self._tally.failure = self._connection.failure
            await asyncio.wait([working])

    async def _work_side_by_side(self) -> None:
        async with asyncio.TaskGroup() as workers:
            for _ in range(min(self._plan.concurrency, self._plan.calls)):
                workers.create_task(self._work())

    async def _work(self) -> None:
        run, call, tally = self._connection.run, self._call, self._tally
        calls, rate = self._plan.calls, self._plan.rate
        end = self._began + (self._plan.duration or math.inf)
        latencies, ok, lag = self._latencies, Status.OK, 0.0
        while self._claimed < calls and perf_counter() < end:
            self._claimed += 1
            if rate:
                lag = await _wait_until(self._began + (self._claimed - 1) / rate)
            tally.started += 1
            outcome = await run(call)
            if outcome.status is ok:
                latencies.append(lag + outcome.elapsed)
                if rate:
                    self._round_trips.append(outcome.elapsed)
                if len(latencies) >= _BATCH:
                    self._settle()
                continue
            self._count_error(outcome, lag)
            if not self._connection.is_connected:
                return
            # A call can fail before it is sent, and must not keep the loop to itself.
            await asyncio.sleep(0)

    def _settle(self) -> None:
        self._tally.latencies.add(self._latencies)
        self._tally.round_trips.add(self._round_trips)
        self._latencies.clear()
        self._round_trips.clear()

    def _count_error(self, outcome: Outcome, lag: float) -> None:
        tally = self._tally
        if outcome.failure:
            kind, text = "timeout" if outcome.failure.step is Step.TIMEOUT else "transport", outcome.problem
        elif outcome.status is Status.RPC_ERROR:
            kind, text = "rpc", outcome.problem
        else:
            kind, text = "tool", plain_text(outcome.result).strip() or outcome.problem
        tally.errors[kind] += 1
        tally.error_latencies.add([lag + outcome.elapsed])
        message = kind, clip(text, _MESSAGE_LENGTH)
        if message in tally.messages or len(tally.messages) < MESSAGES_KEPT:
            tally.messages[message] += 1


async def _wait_until(due: float) -> float:
    """Gives how late it is by then."""
    while (left := due - perf_counter()) > 0:
        await asyncio.sleep(max(left - _TIMER_SLACK, 0))
    return -left
