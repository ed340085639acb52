"""Negotiates a protocol revision with a server, by `initialize` or `server/discover`."""

from collections.abc import Collection
from typing import NamedTuple

from coco_tui.client import request_metadata
from coco_tui.client.channel import Channel
from coco_tui.client.failures import Failure, HttpFailure, RpcFailure, Step, rpc_error_of
from coco_tui.client.responder import client_capabilities
from coco_tui.client.timeouts import Timeouts
from coco_tui.protocol import frames, revisions
from coco_tui.protocol.frames import META_PREFIX
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text, dumps


class HandshakeResult(NamedTuple):
    """The negotiated revision, and what the server declared about itself."""

    revision: str
    server_info: JsonObject
    capabilities: JsonObject
    instructions: str
    request: JsonObject
    reply: JsonObject

    @property
    def is_modern(self) -> bool:
        return revisions.is_modern(self.revision)

    def offers(self, *path: str) -> bool:
        """Return whether the server declared the capability at this path."""
        value: Json = self.capabilities
        for step in path:
            value = as_object(value).get(step)
        return value is not None and value is not False


async def initialize(
    channel: Channel, wanted: Collection[str], seconds: float, pinned: str = "", offered: str = ""
) -> HandshakeResult:
    offered = pinned or offered or revisions.LEGACY[-1]
    params = {
        "protocolVersion": offered,
        "capabilities": client_capabilities(wanted, offered),
        "clientInfo": request_metadata.CLIENT_INFO,
    }
    request = frames.request(channel.next_id(), "initialize", params)
    channel.transport.revision = channel.transport.session_id = ""
    channel.recorder.label_frames()
    reply = await channel.request(request, Timeouts(seconds, seconds), {})
    result = reply.result_of("initialize")
    revision: Json = result.get("protocolVersion")
    if revision not in ((pinned,) if pinned else revisions.LEGACY):
        problem = f"not the pinned {pinned}" if pinned else "which is no handshake revision that Coco knows"
        hint = "Pin that revision, or none." if pinned else f"Coco speaks {', '.join(revisions.ALL)}."
        raise Failure(Step.HANDSHAKE, f"the server answered with revision {dumps(revision)}, {problem}", hint)
    channel.transport.revision = revision
    channel.send(frames.notification("notifications/initialized"))
    await channel.transport.flush()
    await channel.transport.listen()
    return _handshake_result(revision, result.get("serverInfo"), request, reply.message)


async def discover(channel: Channel, wanted: Collection[str], seconds: float) -> HandshakeResult:
    try:
        return await _discover(channel, wanted, seconds, revisions.MODERN[-1])
    except (RpcFailure, HttpFailure) as failure:
        shared = [revision for revision in revisions.MODERN if revision in supported_versions(failure)]
        if not shared:
            raise
        return await _discover(channel, wanted, seconds, shared[-1])


async def _discover(
    channel: Channel, wanted: Collection[str], seconds: float, revision: str
) -> HandshakeResult:
    meta = request_metadata.request_meta(revision, client_capabilities(wanted, revision), "")
    request = frames.request(channel.next_id(), "server/discover", {"_meta": meta})
    headers = request_metadata.mirrored_headers(request, revision)
    reply = await channel.request(request, Timeouts(seconds, seconds), headers)
    result = reply.result_of("server/discover")
    supported = result.get("supportedVersions")
    if revision not in as_list(supported):
        raise Failure(
            Step.REPLY, f"server/discover lists the revisions {dumps(supported)}, without {revision}"
        )
    channel.transport.revision = revision
    channel.transport.session_id = ""
    channel.cancels_by_closing = channel.transport.kind == "http"
    info = as_object(result.get("_meta")).get(f"{META_PREFIX}serverInfo", result.get("serverInfo"))
    return _handshake_result(revision, info, request, reply.message)


def _handshake_result(
    revision: str, server_info: Json, request: JsonObject, reply: JsonObject
) -> HandshakeResult:
    result = reply["result"]
    capabilities, instructions = as_object(result.get("capabilities")), as_text(result.get("instructions"))
    return HandshakeResult(revision, as_object(server_info), capabilities, instructions, request, reply)


def supported_versions(failure: Failure) -> list[Json]:
    error = rpc_error_of(failure)
    is_version_error = error.get("code") == frames.UNSUPPORTED_VERSION
    return as_list(as_object(error.get("data")).get("supported")) if is_version_error else []


def may_accept(failure: Failure, revision: str) -> bool:
    """Return whether a refused handshake may be about its revision, so that this one is worth offering."""
    error = rpc_error_of(failure)
    listed = as_list(as_object(error.get("data")).get("supported"))
    if any(each in revisions.ALL for each in listed):
        return revision in listed
    return (
        error.get("code") in (frames.INVALID_REQUEST, frames.INVALID_PARAMS)
        or "version" in as_text(error.get("message")).lower()
        or (isinstance(failure, HttpFailure) and failure.status == 400)
    )


def is_modern_only(failure: Failure) -> bool:
    """Return whether a refusal of discovery shows that `initialize` would be refused too."""
    offers_legacy = any(revision in revisions.LEGACY for revision in supported_versions(failure))
    return rpc_error_of(failure).get("code") in frames.MODERN_CODES and not offers_legacy
