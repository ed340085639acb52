"""Reaches a server: tries transports and eras in the order that its settings ask for."""

import asyncio
import importlib
from typing import Literal, NamedTuple

from coco_tui import revisions
from coco_tui.auth.detection import masked
from coco_tui.client import handshake
from coco_tui.client.authorizer import Authorizer
from coco_tui.client.channel import Channel, Peer
from coco_tui.client.failures import Failure, HttpFailure, Step, rpc_error_of
from coco_tui.client.handshake import Agreement
from coco_tui.client.stdio import StdioTransport
from coco_tui.client.transport import Transport
from coco_tui.server_spec import ServerSpec
from coco_tui.wire import frames
from coco_tui.wire.frames import TransportKind
from coco_tui.wire.recorder import Recorder

# How long `auto` gives a stdio server to answer discovery before it takes silence for a no.
PROBE_SECONDS = 3.0
_TRANSPORT_NAMES = {"stdio": "stdio", "http": "streamable HTTP", "sse": "HTTP+SSE"}


class _Attempt(NamedTuple):
    kind: TransportKind
    method: Literal["initialize", "server/discover"]
    is_probe: bool = False


class Dialer:
    """Owns the channel, which is replaced when an attempt needs another transport or process."""

    def __init__(
        self, spec: ServerSpec, recorder: Recorder, peer: Peer, authorizer: Authorizer | None
    ) -> None:
        self._spec = spec
        self._recorder = recorder
        self._peer = peer
        self._authorizer = authorizer
        self.channel: Channel | None = None

    async def dial(self) -> tuple[Channel, Agreement]:
        refusals: list[tuple[_Attempt, Failure]] = []
        for attempt in self._plan():
            if refusals and not _is_worth_trying(attempt, refusals):
                continue
            try:
                channel = await self._channel_for(attempt.kind)
                return channel, await self._agree(channel, attempt)
            except Failure as failure:
                if not _is_refusal(failure, attempt):
                    raise self._during_handshake(failure) from None
                refusals.append((attempt, failure))
        raise _summarize(refusals, self._spec.protocol)

    async def hang_up(self, reason: str) -> None:
        channel, self.channel = self.channel, None
        if channel:
            channel.shut(Failure(Step.DISCONNECT, reason))
            ending = await channel.transport.close()
            self._recorder.event("disconnect", reason=reason, **ending)

    def _plan(self) -> list[_Attempt]:
        spec = self._spec
        kind: TransportKind = spec.transport or "http" if spec.url else "stdio"
        greet, discover = _Attempt(kind, "initialize"), _Attempt(kind, "server/discover")
        if spec.protocol == "modern" or spec.protocol in revisions.MODERN:
            return [discover]
        if kind == "sse":
            return [greet]
        plan = {"": [greet, discover], "auto": [discover._replace(is_probe=True), greet, discover]}
        fallback = [_Attempt("sse", "initialize")] if spec.url and not spec.transport else []
        return plan.get(spec.protocol, [greet]) + fallback

    async def _channel_for(self, kind: TransportKind) -> Channel:
        if self.channel and self.channel.transport.kind == kind and not self.channel.failure:
            return self.channel
        await self.hang_up("trying another way to connect")
        channel = Channel(self._recorder, self._peer)
        channel.transport = await self._make_transport(kind, channel)
        self.channel = channel
        self._recorder.label_frames()
        self._recorder.event("connect", transport=kind, target=masked(self._spec).address)
        seconds = self._spec.startup_timeout
        opening, started = asyncio.ensure_future(channel.transport.open()), channel.clock()
        try:
            while not opening.done():
                if (left := started + seconds - channel.clock()) <= 0:
                    raise Failure(Step.TIMEOUT, f"the event stream named no endpoint in {seconds:g} s")
                await asyncio.wait([opening], timeout=max(left, 0.02))
        finally:
            opening.cancel()
        opening.result()
        return channel

    async def _make_transport(self, kind: TransportKind, channel: Channel) -> Transport:
        if kind == "stdio":
            return StdioTransport(self._spec, channel)
        # The HTTP stack takes a tenth of a second to import, which would hold the screen.
        for module in ("httpx2", "httpcore2"):
            await asyncio.to_thread(importlib.import_module, module)
        from coco_tui.client.legacy_sse import SseTransport
        from coco_tui.client.streamable_http import StreamableHttpTransport

        return (SseTransport if kind == "sse" else StreamableHttpTransport)(
            self._spec, channel, self._authorizer
        )

    async def _agree(self, channel: Channel, attempt: _Attempt) -> Agreement:
        spec = self._spec
        seconds = spec.startup_timeout
        if attempt.method == "initialize":
            pinned = spec.protocol if spec.protocol in revisions.LEGACY else ""
            return await handshake.initialize(channel, spec.capabilities, seconds, pinned)
        if attempt.is_probe:
            seconds = min(seconds, PROBE_SECONDS if attempt.kind == "stdio" else 3 * PROBE_SECONDS)
        return await handshake.discover(channel, spec.capabilities, seconds)

    def _during_handshake(self, failure: Failure) -> Failure:
        if failure.step not in (Step.TIMEOUT, Step.DISCONNECT):
            return failure
        hint, evidence = failure.hint, failure.evidence
        if failure.step is Step.TIMEOUT:
            hint = "Check that this is an MCP server, or raise the start-up timeout (--startup-timeout)."
            if self.channel and isinstance(self.channel.transport, StdioTransport):
                evidence = self.channel.transport.stderr_tail()
        return Failure(Step.HANDSHAKE, failure.message, hint, evidence)


def _is_refusal(failure: Failure, attempt: _Attempt) -> bool:
    """Whether the server said no to this way of connecting, rather than being broken or out of reach."""
    if attempt.is_probe and failure.step in (Step.TIMEOUT, Step.DISCONNECT):
        return True
    return failure.step is Step.REPLY or (isinstance(failure, HttpFailure) and failure.step is Step.HTTP)


def _is_worth_trying(attempt: _Attempt, refusals: list[tuple[_Attempt, Failure]]) -> bool:
    previous, last = refusals[-1]
    if attempt.kind == "sse":
        return any(
            isinstance(failure, HttpFailure) and failure.status in (400, 404, 405) for _, failure in refusals
        ) and not any(handshake.is_modern_only(failure) for _, failure in refusals)
    if attempt.method == "initialize":
        return not handshake.is_modern_only(last)
    if probe := next((failure for tried, failure in refusals if tried.is_probe), None):
        # A slow starter misses the probe, and then refuses the handshake that follows it.
        is_late = probe.step is Step.TIMEOUT or rpc_error_of(last).get("code") == frames.UNSUPPORTED_VERSION
        return is_late and not previous.is_probe
    return True


def _summarize(refusals: list[tuple[_Attempt, Failure]], protocol: str) -> Failure:
    first = refusals[0][1]
    step = Step.HTTP if isinstance(first, HttpFailure) and not first.rpc_error else Step.HANDSHAKE
    hint = first.hint
    if protocol not in ("", "auto"):
        hint = f"The protocol is pinned to {protocol}; without that, Coco tries both eras. {hint}".rstrip()
    if len(refusals) == 1:
        return Failure(step, first.message, hint, first.evidence)
    tried = [
        f"{attempt.method} over {_TRANSPORT_NAMES[attempt.kind]}: {failure.message}"
        for attempt, failure in refusals
    ]
    evidence = "\n".join([*tried, "", first.evidence]).rstrip()
    return Failure(step, f"{first.message}, and no other way to connect worked", hint, evidence)
