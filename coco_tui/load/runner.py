"""Calls one tool many times over one connection, and measures the results."""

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
MAX_CONCURRENT = 1_000
MAX_REQUESTS = 10**9
MAX_SECONDS = 24 * 3600
ERROR_KINDS = ("tool", "rpc", "timeout", "transport")
MAX_MESSAGES = 100
_MESSAGE_LENGTH = 200
_BATCH = 2_000
# The event loop's timers are up to this late, which would count as the server's latency.
_TIMER_SLACK = 0.0015


@dataclass(frozen=True)
class LoadPlan:
    """How many calls to make, and how fast.

    No call starts past `requests` or `duration`, whichever comes first. `rate` is in calls a second.
    """

    concurrency: int = 10
    requests: int | None = None
    duration: float | None = None
    rate: float | None = None

    def __post_init__(self) -> None:
        for flag, value, most in (
            ("--concurrency", self.concurrency, MAX_CONCURRENT),
            ("--requests", self.requests, MAX_REQUESTS),
            ("--duration", self.duration, MAX_SECONDS),
            ("--rate", self.rate, MAX_REQUESTS),
        ):
            if value is not None and not 0 < value <= most:
                unit = " seconds" if flag == "--duration" else ""
                raise CocoError(f"{flag} is out of range", f"Give more than 0, and at most {most:,}{unit}.")
        if self.rate and not self.duration and self.calls / self.rate > MAX_SECONDS:
            raise CocoError(
                "at this --rate the run would last more than a day", "Raise it, or add --duration."
            )

    @property
    def calls(self) -> int:
        """The largest number of calls that the run can start."""
        most = self.requests or (MAX_REQUESTS if self.duration else DEFAULT_REQUESTS)
        if self.rate and self.duration:
            return min(most, max(1, math.ceil(round(self.rate * self.duration, 6))))
        return most


@dataclass
class LoadResults:
    """A run's measurements so far. At a fixed rate, latencies count from each call's scheduled start."""

    started: int = 0
    elapsed: float = 0
    # At a fixed rate: the seconds that the schedule gives the calls that were started.
    scheduled: float = 0
    # Only successful calls count here, since quick errors would lower the percentiles.
    latencies: Latencies = field(default_factory=Latencies)
    error_latencies: Latencies = field(default_factory=Latencies)
    # At a fixed rate: the successful calls again, from when they were sent.
    round_trips: Latencies = field(default_factory=Latencies)
    errors: Counter[str] = field(default_factory=Counter)
    messages: Counter[tuple[str, str]] = field(default_factory=Counter)
    # Scheduled calls that found no free worker before the time was up.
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
    """Makes the calls of one plan with concurrent workers."""

    def __init__(self, connection: Connection, call: Call, plan: LoadPlan) -> None:
        self._connection = connection
        # A wait after each failed call would lower the rate, and hide the last calls of a dying server.
        connection.calls.waits_for_stderr = False
        self._call = call
        self._plan = plan
        self._results = LoadResults()
        self._claimed = 0
        self._start_time = perf_counter()
        self._end_time: float | None = None
        # Latencies are added in bulk, which is several times faster.
        self._latencies: list[float] = []
        self._round_trips: list[float] = []

    def results(self) -> LoadResults:
        """Return the results so far, also while the run goes on."""
        self._flush_latencies()
        results, rate = self._results, self._plan.rate
        results.elapsed = (self._end_time or perf_counter()) - self._start_time
        if rate and self._end_time and not (results.is_interrupted or results.failure):
            results.scheduled = results.started / rate
            results.missed = self._plan.calls - results.started
        return results

    def progress(self) -> float:
        """Return how much of the run is done, from 0 to 1."""
        results, plan = self.results(), self._plan
        return min(1, max(results.elapsed / (plan.duration or math.inf), results.finished / plan.calls))

    async def complete(self) -> None:
        """Make all the calls. Cancelling this cancels the calls in flight, and keeps the results."""
        channel = self._connection.live.channel
        self._start_time = perf_counter()
        working = asyncio.create_task(self._run_workers())
        try:
            # A worker may be waiting for its turn when the server dies.
            await channel.unless_ended(working)
        except Failure:
            pass
        except asyncio.CancelledError:
            self._results.is_interrupted = True
            raise
        finally:
            self._end_time = perf_counter()
            self._results.failure = self._connection.failure
            await asyncio.wait([working])

    async def _run_workers(self) -> None:
        async with asyncio.TaskGroup() as workers:
            for _ in range(min(self._plan.concurrency, self._plan.calls)):
                workers.create_task(self._run_worker())

    async def _run_worker(self) -> None:
        run, call, results = self._connection.run, self._call, self._results
        calls, rate = self._plan.calls, self._plan.rate
        end = self._start_time + (self._plan.duration or math.inf)
        latencies, ok, lag = self._latencies, Status.OK, 0.0
        while self._claimed < calls and perf_counter() < end:
            self._claimed += 1
            if rate:
                lag = await _wait_until(self._start_time + (self._claimed - 1) / rate)
            results.started += 1
            outcome = await run(call)
            if outcome.status is ok:
                latencies.append(lag + outcome.elapsed)
                if rate:
                    self._round_trips.append(outcome.elapsed)
                if len(latencies) >= _BATCH:
                    self._flush_latencies()
                continue
            self._count_error(outcome, lag)
            if not self._connection.is_connected:
                return
            # A call can fail before it is sent, and must not keep the loop to itself.
            await asyncio.sleep(0)

    def _flush_latencies(self) -> None:
        self._results.latencies.add(self._latencies)
        self._results.round_trips.add(self._round_trips)
        self._latencies.clear()
        self._round_trips.clear()

    def _count_error(self, outcome: Outcome, lag: float) -> None:
        results = self._results
        if outcome.failure:
            kind, text = "timeout" if outcome.failure.step is Step.TIMEOUT else "transport", outcome.problem
        elif outcome.status is Status.RPC_ERROR:
            kind, text = "rpc", outcome.problem
        else:
            kind, text = "tool", plain_text(outcome.result).strip() or outcome.problem
        results.errors[kind] += 1
        results.error_latencies.add([lag + outcome.elapsed])
        message = kind, clip(text, _MESSAGE_LENGTH)
        if message in results.messages or len(results.messages) < MAX_MESSAGES:
            results.messages[message] += 1


async def _wait_until(due: float) -> float:
    """Sleep until `due`, and return how many seconds late the sleep ended."""
    while (left := due - perf_counter()) > 0:
        await asyncio.sleep(max(left - _TIMER_SLACK, 0))
    return -left
