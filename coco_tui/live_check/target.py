"""The server under examination: its connection, the log of the check, and the findings against it."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from typing import NamedTuple

from coco_tui.capture.checks import LogChecker
from coco_tui.client.call_output import STDERR, masked_output
from coco_tui.client.channel import Channel
from coco_tui.client.connection import Connection
from coco_tui.client.connector import Connector
from coco_tui.client.failures import (
    Failure,
    HttpFailure,
    Step,
    is_error_reply,
    rpc_error_of,
)
from coco_tui.client.session import Session
from coco_tui.client.timeouts import Timeouts
from coco_tui.errors import CocoError
from coco_tui.live_check.result import CheckResult, FailingCall, LiveFinding
from coco_tui.protocol import revisions
from coco_tui.protocol.primitives import PRIMITIVES
from coco_tui.rules.findings import Fault, Finding, judge
from coco_tui.schema.values import brief
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, as_text
from coco_tui.util.text import clip
from coco_tui.util.tracebacks.finding import find_crash
from coco_tui.wire.recorder import Sink
from coco_tui.wire.records import parse

_FRAME_LENGTH = 240
_FRAMES_SHOWN = 4
_STDERR_LINES = 8
# These say nothing about the request itself.
_UNJUDGED_STATUSES = (401, 407, 429)


class NotChecked(CocoError):
    """A probe could not be judged, for instance because the server limits the rate of requests."""


class Answer(NamedTuple):
    """What a request got: a reply, an HTTP status, both or neither. `lines` are its part of the log."""

    reply: JsonObject
    lines: range
    status: int = 0
    failure: Failure | None = None

    @classmethod
    def of_failure(cls, failure: Failure, lines: range) -> "Answer":
        error = rpc_error_of(failure)
        status = failure.status if isinstance(failure, HttpFailure) else 0
        return cls({"error": error} if error else {}, lines, status, failure)

    @property
    def code(self) -> Json:
        return as_object(self.reply.get("error")).get("code")

    @property
    def result(self) -> JsonObject:
        return as_object(self.reply.get("result"))

    @property
    def is_refusal(self) -> bool:
        return is_error_reply(self.reply) or self.status >= 400

    @property
    def is_success(self) -> bool:
        return not self.is_refusal and ("result" in self.reply or (self.status > 0 and not self.failure))

    @property
    def is_missing(self) -> bool:
        return not (self.is_refusal or self.is_success)

    def judged(self) -> "Answer":
        """Return the answer, unless it is about the credentials or the rate instead of the request."""
        if self.status in _UNJUDGED_STATUSES or (self.failure and self.failure.step is Step.AUTHORIZATION):
            raise NotChecked(f"it got {self}")
        return self

    def __str__(self) -> str:
        status = f"HTTP {self.status}" if self.status else ""
        if is_error_reply(self.reply):
            error = f"the error {brief(self.code)}"
            if message := " ".join(as_text(as_object(self.reply["error"]).get("message")).split()):
                error += f" ({clip(message, 100)})"
            return f"{status} with {error}" if status else error
        if "result" in self.reply:
            return f"{status} with a result" if status else "a result"
        if self.failure and not status and self.failure.step is not Step.TIMEOUT:
            return f"no reply ({self.failure.message})"
        return status or "no reply in time"


class CheckLog:
    """Checks the lines of every connection that a check makes, and keeps the beginning of each frame."""

    def __init__(self, sink: Sink | None) -> None:
        self._sink = sink
        self._checker = LogChecker()
        self._frames: dict[int, tuple[str, str]] = {}
        self._set_aside: set[int] = set()

    def __len__(self) -> int:
        return self._checker.lines

    def append(self, line: bytes) -> None:
        if (record := parse(line)).frame:
            text = bytes(memoryview(record.frame)[: 4 * _FRAME_LENGTH]).decode(errors="replace")
            verb = "sent" if record.direction == "c2s" else "got"
            self._frames[len(self)] = verb, clip(text, _FRAME_LENGTH)
        self._checker.feed_line(line)
        if self._sink:
            self._sink(line)

    def since(self, first: int) -> range:
        return range(first, len(self))

    def frames(self, lines: range) -> list[tuple[str, str]]:
        return [self._frames[number] for number in lines if number in self._frames][:_FRAMES_SHOWN]

    def first_frame(self, lines: range) -> int:
        return next((number for number in lines if number in self._frames), lines.start)

    def has_reply(self, lines: range) -> bool:
        return any(self._frames.get(number, ("",))[0] == "got" for number in lines)

    def findings(self, lines: range) -> list[Finding]:
        """Return what the shared rules hold against the server in these lines, unless they are set aside."""
        return [
            each
            for number in lines
            for each in self._checker.at(number)
            # A probe judges its own missing reply.
            if each.side == "server" and each.rule != "request-unanswered" and number not in self._set_aside
        ]

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        """Keep the block's lines from the shared rules, because its frames are wrong on purpose."""
        first = len(self)
        try:
            yield
        finally:
            self._set_aside.update(self.since(first))


class _BareConnector(Connector):
    """Opens a channel without a handshake."""

    async def open(self, like: Channel, seconds: float) -> Channel:
        return await self._open(like.transport.kind, seconds)


class _IgnoreUnasked:
    """Ignores whatever a server sends unasked."""

    def on_request(self, message: JsonObject) -> None: ...

    def on_notification(self, message: JsonObject) -> None: ...

    def on_warning(self, observation: str, fact: str) -> None: ...

    def on_lost(self, failure: Failure) -> None: ...


class Target:
    """One era of a server, on a connection of the check's own. `seconds` is the wait for a probe's reply."""

    # The latest session, which stays here after it has ended.
    session: Session

    def __init__(self, prepared: Connection, log: CheckLog, result: CheckResult, seconds: float) -> None:
        context = replace(
            prepared.client_context,
            on_change=lambda *_: None,
            on_notification=self._on_notification,
            follows_changes=False,
        )
        self.connection = Connection(prepared.spec, context, log.append)
        self.connection.inputs = prepared.inputs
        self.log = log
        self.result = result
        self.seconds = seconds
        self.startup_seconds = 0.0
        self.observations: dict[str, str] = {}
        self.faults = 0
        # Whether this process was left with work that did not end, which would explain a slow exit.
        self.may_be_busy = False
        # The method of a request that costs the server nothing, or "" if it answers no such request.
        self.cheap_method = ""
        self.acknowledged = asyncio.Event()

    def _on_notification(self, message: JsonObject) -> None:
        if message["method"] == "notifications/subscriptions/acknowledged":
            self.acknowledged.set()

    @property
    def revision(self) -> str:
        return self.session.handshake_result.revision

    @property
    def is_modern(self) -> bool:
        return revisions.is_modern(self.revision)

    @property
    def transport(self) -> str:
        return self.session.channel.transport.kind

    @property
    def first_reply_seconds(self) -> float:
        """How long to wait for the first reply of a new process."""
        return min(2 * self.startup_seconds + self.seconds, self.connection.spec.startup_timeout)

    def offers(self, *path: str) -> bool:
        return self.session.handshake_result.offers(*path)

    def entries(self, kind: str) -> list[JsonObject]:
        listing = self.connection.lists.get(kind)
        return [item.definition for item in listing.items if not item.problem] if listing else []

    @property
    def list_methods(self) -> list[str]:
        """The methods of the lists that the server declares, and that it has given."""
        return [
            PRIMITIVES[kind].list_method
            for kind, listing in self.connection.lists.items()
            if PRIMITIVES[kind].is_declared(self.session.handshake_result.capabilities)
            and not listing.failure
            and (listing.entries or not PRIMITIVES[kind].may_lack_method)
        ]

    async def connect(self) -> None:
        """Start a session, with a new process for a stdio server."""
        await self.disconnect()
        clock = asyncio.get_running_loop().time
        started = clock()
        await self.connection.connect()
        self.session, self.startup_seconds = self.connection.live, clock() - started

    async def disconnect(self) -> None:
        await self.connection.disconnect()
        if self.may_be_busy:
            self.connection.observations.pop("ignores-closed-stdin", None)
        self.observations, self.may_be_busy = self.connection.observations | self.observations, False

    @asynccontextmanager
    async def bare_channel(self) -> AsyncIterator[Channel]:
        """End the session, and open a channel on which nothing has been sent."""
        await self.disconnect()
        connection = self.connection
        connector = _BareConnector(
            self.session.spec, connection.recorder, _IgnoreUnasked(), connection.make_token_provider(), True
        )
        try:
            yield await connector.open(self.session.channel, self.first_reply_seconds)
        finally:
            await connector.close("disconnected")

    def compose(self, method: str, params: Json = None) -> JsonObject:
        return self.session.compose(method, params, self.session.channel.next_id())

    async def ask(self, method: str, params: Json = None) -> Answer:
        return await self.send(self.compose(method, params))

    async def send(self, request: JsonObject, bare: Channel | None = None) -> Answer:
        """Send a request in the session, or on a bare channel."""
        first, seconds = len(self.log), self.first_reply_seconds if bare else self.seconds
        channel, headers = (bare, {}) if bare else (self.session.channel, self.session.headers_for(request))
        try:
            reply = await channel.request(request, Timeouts(seconds, seconds), headers)
        except Failure as failure:
            return Answer.of_failure(failure, self.log.since(first)).judged()
        return Answer(reply.message, self.log.since(first))

    async def breakdown(self, during: str) -> Fault | None:
        """Return the fault if the server has died, or has stopped answering, during something."""
        channel = self.session.channel
        answer = await self.ask(self.cheap_method) if self.cheap_method and not channel.failure else None
        if lost := channel.failure:
            return Fault("server-died", f"after {during}, {lost.message}")
        if answer and answer.is_missing:
            self.may_be_busy = True
            return Fault("server-hung", f"after {during}, {self.cheap_method} got {answer}")
        return None

    def report(self, fault: Fault, lines: range) -> None:
        lost = self.session.channel.failure
        if finding := judge(fault, self.revision, self.log.first_frame(lines)):
            self.add(finding, lines, stderr=lost.evidence if lost and fault.rule == "server-died" else "")

    def add(self, finding: Finding, lines: range, call: FailingCall | None = None, stderr: str = "") -> None:
        self.faults += 1
        if stderr:
            text = masked_output({STDERR: stderr}, self.connection.masker.strict)[STDERR]
            stderr = str(find_crash(text) or "\n".join(text.splitlines()[-_STDERR_LINES:]))
        self.result.add(LiveFinding(finding, [self.revision], self.log.frames(lines), stderr, call))

    def fault(self, rule: str, what: str, answer: Answer, expected: str) -> None:
        """Report that `what` got this answer. One that is missing because the server died is left to that."""
        if not (answer.is_missing and self.session.channel.failure and self.connection.failure):
            self.report(Fault(rule, f"{what} got {answer}, not {expected}"), answer.lines)
