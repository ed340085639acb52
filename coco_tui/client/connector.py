"""Connects to a server, trying transports and protocol eras in the order that its settings ask for."""

import asyncio
import importlib
import sys
from collections.abc import Callable
from typing import Literal, NamedTuple

from coco_tui.client import handshake
from coco_tui.client.authorizer import Authorizer
from coco_tui.client.channel import Channel, ChannelHandler
from coco_tui.client.failures import Failure, HttpFailure, Step, rpc_error_of
from coco_tui.client.handshake import HandshakeResult
from coco_tui.client.timeouts import SHORTEST_WAIT
from coco_tui.client.transports.base import Transport
from coco_tui.config.secret_detection import masked
from coco_tui.config.server_spec import ServerSpec
from coco_tui.protocol import frames, revisions
from coco_tui.protocol.frames import TransportKind
from coco_tui.wire.recorder import Recorder

# How long `auto` waits for a stdio server to answer discovery before it tries the handshake.
PROBE_SECONDS = 3.0
# For a server that is known to be up, or a probe that crosses a network.
FALLBACK_SECONDS = 9.0
_TRANSPORT_NAMES = {"stdio": "stdio", "http": "streamable HTTP", "sse": "HTTP+SSE"}


class _Attempt(NamedTuple):
    """One way to connect: a transport, a handshake method and perhaps an older revision."""

    kind: TransportKind
    method: Literal["initialize", "server/discover"]
    is_probe: bool = False
    # For a server that refuses the newest revision, where it should answer with its own.
    older: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, (self.method, self.older, "over", _TRANSPORT_NAMES[self.kind])))


class Connector:
    """Makes connection attempts. It owns the channel, and replaces it when an attempt needs a new one."""

    def __init__(
        self,
        spec: ServerSpec,
        recorder: Recorder,
        handler: ChannelHandler,
        authorizer: Authorizer | None,
        exits_quickly: bool,
    ) -> None:
        self._spec = spec
        self._recorder = recorder
        self._handler = handler
        self._authorizer = authorizer
        self._exits_quickly = exits_quickly
        self.channel: Channel | None = None
        self._closed: Failure | None = None
        self._closing: asyncio.Task[None] | None = None
        self._meanwhile: Callable[[], object] | None = None

    async def connect(self, meanwhile: Callable[[], object] | None = None) -> tuple[Channel, HandshakeResult]:
        """Return a channel and its handshake. `meanwhile` is called while a stdio server is starting."""
        self._meanwhile = meanwhile
        refusals: list[tuple[_Attempt, Failure]] = []
        for attempt in self._plan():
            if refusals and not _is_worth_trying(attempt, refusals):
                continue
            is_fallback = any(not tried.is_probe for tried, _ in refusals)
            try:
                return await self._try(attempt, self._seconds_for(attempt, is_fallback))
            except Failure as failure:
                if self._closed or not _is_refusal(failure, attempt.is_probe or is_fallback):
                    raise self._closed or self._during_handshake(failure) from None
                refusals.append((attempt, failure))
        raise _summarize(refusals, self._spec.protocol)

    async def close(self, reason: str) -> None:
        """Close the channel, which also ends a `connect` that is under way."""
        self._closed = Failure(Step.DISCONNECT, reason)
        await self._close_channel(reason)

    async def _close_channel(self, reason: str) -> None:
        async def finish(transport: Transport) -> None:
            ending = await transport.close()
            self._recorder.event("disconnect", reason=reason, **ending)

        channel, self.channel = self.channel, None
        if channel:
            channel.close(Failure(Step.DISCONNECT, reason))
            self._closing = asyncio.create_task(finish(channel.transport))
        if self._closing:
            await asyncio.shield(self._closing)

    def _plan(self) -> list[_Attempt]:
        spec = self._spec
        kind: TransportKind = spec.transport or "http" if spec.url else "stdio"
        initialize, discover = _Attempt(kind, "initialize"), _Attempt(kind, "server/discover")
        if spec.protocol == "modern" or spec.protocol in revisions.MODERN:
            return [discover]
        revisions_left = () if spec.protocol in revisions.LEGACY else reversed(revisions.LEGACY[:-1])
        older = [initialize._replace(older=revision) for revision in revisions_left]
        if kind == "sse":
            return [initialize, *older]
        plan = {"": [initialize, discover], "auto": [discover._replace(is_probe=True), initialize, discover]}
        fallback = (
            [each._replace(kind="sse") for each in (initialize, *older)]
            if spec.url and not spec.transport
            else []
        )
        return plan.get(spec.protocol, [initialize]) + older + fallback

    def _seconds_for(self, attempt: _Attempt, is_fallback: bool) -> float:
        if attempt.is_probe and attempt.kind == "stdio":
            return min(self._spec.startup_timeout, PROBE_SECONDS)
        if attempt.is_probe or is_fallback:
            return min(self._spec.startup_timeout, FALLBACK_SECONDS)
        return self._spec.startup_timeout

    async def _try(self, attempt: _Attempt, seconds: float) -> tuple[Channel, HandshakeResult]:
        channel = self.channel
        if channel and channel.transport.kind == attempt.kind and not channel.failure:
            try:
                return channel, await self._handshake(channel, attempt, seconds)
            except Failure:
                # Some servers exit after refusing a first message, so this one gets a new process.
                if not channel.failure or attempt.kind != "stdio":
                    raise
        channel = await self._open(attempt.kind, seconds)
        return channel, await self._handshake(channel, attempt, seconds)

    async def _open(self, kind: TransportKind, seconds: float) -> Channel:
        await self._close_channel("trying another way to connect")
        if kind != "stdio" and "httpx2" not in sys.modules:
            # The import would hold the screen.
            await asyncio.to_thread(importlib.import_module, "httpx2")
        if self._closed:
            raise self._closed
        channel = Channel(self._recorder, self._handler)
        channel.transport = self._make_transport(kind, channel)
        self.channel = channel
        self._recorder.label_frames()
        self._recorder.event("connect", transport=kind, target=masked(self._spec).address)
        opening, started = asyncio.ensure_future(channel.transport.open()), channel.clock()
        try:
            while not opening.done():
                if (left := started + seconds - channel.clock()) <= 0:
                    problem = "did not start" if kind == "stdio" else "named no endpoint on its event stream"
                    raise Failure(Step.TIMEOUT, f"the server {problem} in {seconds:g} s")
                await asyncio.wait([opening], timeout=max(left, SHORTEST_WAIT))
        finally:
            opening.cancel()
        opening.result()
        if kind == "stdio" and self._meanwhile:
            asyncio.get_running_loop().call_soon(self._meanwhile)
        return channel

    def _make_transport(self, kind: TransportKind, channel: Channel) -> Transport:
        if kind == "stdio":
            from coco_tui.client.transports.stdio import StdioTransport

            return StdioTransport(self._spec, channel, self._exits_quickly)
        if kind == "sse":
            from coco_tui.client.transports.legacy_sse import SseTransport

            return SseTransport(self._spec, channel, self._authorizer)
        from coco_tui.client.transports.streamable_http import StreamableHttpTransport

        return StreamableHttpTransport(self._spec, channel, self._authorizer)

    async def _handshake(self, channel: Channel, attempt: _Attempt, seconds: float) -> HandshakeResult:
        spec = self._spec
        if attempt.method == "initialize":
            pinned = spec.protocol if spec.protocol in revisions.LEGACY else ""
            handshake_result = await handshake.initialize(
                channel, spec.capabilities, seconds, pinned, attempt.older
            )
            if attempt.older:
                fact = (
                    f"the server refused {revisions.LEGACY[-1]}, where it must answer with its own revision"
                )
                channel.warn("revision-refused", fact)
            return handshake_result
        return await handshake.discover(channel, spec.capabilities, seconds)

    def _during_handshake(self, failure: Failure) -> Failure:
        if failure.step not in (Step.TIMEOUT, Step.DISCONNECT):
            return failure
        hint, evidence = failure.hint, failure.evidence
        if failure.step is Step.TIMEOUT:
            hint = "Check that this is an MCP server, or raise the start-up timeout (--startup-timeout)."
            if self.channel:
                evidence = self.channel.transport.stderr_tail() or evidence
        return Failure(Step.HANDSHAKE, failure.message, hint, evidence)


def _is_refusal(failure: Failure, is_guess: bool) -> bool:
    """Return whether the server refused this way of connecting, rather than being broken or unreachable."""
    if is_guess and failure.step in (Step.TIMEOUT, Step.DISCONNECT):
        return True
    return failure.step is Step.REPLY or (isinstance(failure, HttpFailure) and failure.step is Step.HTTP)


def _is_worth_trying(attempt: _Attempt, refusals: list[tuple[_Attempt, Failure]]) -> bool:
    previous, last = refusals[-1]
    if attempt.older:
        initialize_failures = [
            failure
            for tried, failure in refusals
            if (tried.kind, tried.method) == (attempt.kind, "initialize")
        ]
        return bool(initialize_failures) and handshake.may_accept(initialize_failures[-1], attempt.older)
    if attempt.kind == "sse":
        return any(
            isinstance(failure, HttpFailure) and failure.status in (200, 400, 404, 405)
            for _, failure in refusals
        ) and not any(handshake.is_modern_only(failure) for _, failure in refusals)
    if attempt.method == "initialize":
        return not handshake.is_modern_only(last)
    if probe := next((failure for tried, failure in refusals if tried.is_probe), None):
        # A slow starter misses the probe, and then refuses the handshake that follows it.
        is_late = probe.step is Step.TIMEOUT or rpc_error_of(last).get("code") == frames.UNSUPPORTED_VERSION
        return is_late and not previous.is_probe
    return True


def _summarize(refusals: list[tuple[_Attempt, Failure]], protocol: str) -> Failure:
    first = next((failure for attempt, failure in refusals if not attempt.is_probe), refusals[0][1])
    step = Step.HTTP if isinstance(first, HttpFailure) and not first.rpc_error else Step.HANDSHAKE
    hint = first.hint
    if protocol not in ("", "auto") and (step is Step.HANDSHAKE or protocol in ("modern", *revisions.MODERN)):
        hint = f"The protocol is pinned to {protocol}; without that, Coco tries both eras. {hint}".rstrip()
    if len(refusals) == 1:
        return Failure(step, first.message, hint, first.evidence)
    tried = [f"{attempt}: {failure.message}" for attempt, failure in refusals]
    evidence = "\n".join([*tried, "", first.evidence]).rstrip()
    return Failure(step, f"{first.message}, and no other way to connect worked", hint, evidence)
