"""The probes whose requests a server must refuse for their headers or their envelope."""

import asyncio
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from coco_tui.client.failures import Failure
from coco_tui.live_check.probes import UNKNOWN, UNKNOWN_REVISION, Probe, plain_method
from coco_tui.live_check.target import Answer, Target
from coco_tui.protocol import revisions
from coco_tui.protocol.frames import (
    HEADER_MISMATCH,
    INVALID_PARAMS,
    META_PREFIX,
    METHOD_NOT_FOUND,
    UNSUPPORTED_VERSION,
)
from coco_tui.rules.findings import Fault
from coco_tui.util.jsonvalue import JsonObject, as_list, as_object, dumps

if TYPE_CHECKING:
    import httpx2

    from coco_tui.client.transports.http_base import HttpTransport

# It is only ever the value of a header, and its domain is reserved for names that do not exist.
_FOREIGN_ORIGIN = "https://coco-check.invalid"
_SESSION, _VERSION = "Mcp-Session-Id", "MCP-Protocol-Version"


def _transport(target: Target) -> "HttpTransport":
    return cast("HttpTransport", target.session.channel.transport)


async def _exchange(
    target: Target, request: JsonObject | None, changes: Mapping[str, str | None], verb: str = "POST"
) -> Answer:
    """Send a request with changed headers, of which None removes one. Over stdio only the body counts."""
    if target.transport == "stdio":
        assert request
        with target.log.set_aside():
            return await target.send(request)
    from coco_tui.client.transports.streamable_http import POST_HEADERS

    transport, first = _transport(target), len(target.log)
    usual = (
        POST_HEADERS | transport.session_headers() | (target.session.headers_for(request) if request else {})
    )
    headers = {name: value for name, value in {**usual, **changes}.items() if value is not None}
    body, status = dumps(request).encode() if request else None, 0
    reply: JsonObject = {}
    with target.log.set_aside(), suppress(TimeoutError):
        if body:
            target.connection.recorder.frame("c2s", transport.kind, body)
        try:
            async with (
                asyncio.timeout(target.seconds),
                transport.endpoint.request(verb, headers, body) as response,
            ):
                status = response.status_code
                reply = await _reply_of(response) if request else {}
        except Failure as failure:
            return Answer.of_failure(failure, target.log.since(first)).judged()
        if reply:
            target.connection.recorder.frame("s2c", transport.kind, dumps(reply).encode())
    return Answer(reply, target.log.since(first), status).judged()


async def _reply_of(response: "httpx2.Response") -> JsonObject:
    from coco_tui.client.transports.http_base import reply_in
    from coco_tui.client.transports.http_endpoint import EVENT_STREAM, content_type, read_body
    from coco_tui.client.transports.sse_parser import SseParser

    if content_type(response) != EVENT_STREAM:
        reply = reply_in(await read_body(response))
        return reply if "jsonrpc" in reply else {}
    parser = SseParser()
    async for chunk in response.aiter_bytes():
        for event in parser.feed(chunk):
            if (reply := reply_in(event.data)) and "method" not in reply:
                return reply
    return {}


def _expect(
    target: Target, rule: str, what: str, answer: Answer, status: int, codes: Collection[int] = ()
) -> bool:
    """Require the status, over HTTP, and one of the error codes, if there are any."""
    is_http = target.transport != "stdio"
    if (is_http and answer.status != status) or (codes and not any(answer.code == code for code in codes)):
        parts = [f"HTTP {status}" if is_http else "", f"the error {next(iter(codes))}" if codes else ""]
        target.fault(rule, what, answer, " with ".join(filter(None, parts)))
        return False
    return True


def _plain(target: Target) -> JsonObject:
    return target.compose(plain_method(target) or "ping")


async def _foreign_origin(target: Target) -> None:
    from coco_tui.client.transports.network import is_loopback

    origin = {"Origin": _FOREIGN_ORIGIN}
    if target.transport == "sse":
        answer = await _exchange(target, None, origin, "GET")
    else:
        answer = await _exchange(target, _plain(target), origin)
    what = f"a request from the origin {_FOREIGN_ORIGIN}"
    if answer.is_success:
        # A public server may mean to serve every origin.
        is_local = is_loopback(_transport(target).endpoint.url.host)
        target.fault("origin-unchecked" if is_local else "origin-unchecked/remote", what, answer, "HTTP 403")
    else:
        _expect(target, "origin-unchecked/status", what, answer, 403)


async def _bad_version_header(target: Target) -> None:
    answer = await _exchange(target, _plain(target), {_VERSION: "1999-01-01"})
    _expect(target, "version-header-unchecked", f"an unsupported {_VERSION}", answer, 400)


async def _missing_session(target: Target) -> None:
    answer = await _exchange(target, _plain(target), {_SESSION: None})
    # A server need not require the id that it gave.
    if not answer.is_success:
        _expect(target, "session-status/missing", f"a request without its {_SESSION}", answer, 400)


async def _ended_session(target: Target) -> None:
    observations = dict(target.connection.observations)
    with target.log.set_aside():
        if (await _exchange(target, None, {}, "DELETE")).is_success:
            answer = await _exchange(target, _plain(target), {})
            _expect(target, "session-status", "a request in a session that was deleted", answer, 404)
        else:
            answer = await _exchange(target, _plain(target), {_SESSION: UNKNOWN})
            _expect(target, "session-status/unknown", "a request in an unknown session", answer, 404)
        await target.connection.disconnect()
    # What the stream of a deleted session does is no fault.
    target.connection.observations = observations


async def _unsupported_version(target: Target) -> None:
    request = _plain(target)
    request["params"]["_meta"][f"{META_PREFIX}protocolVersion"] = UNKNOWN_REVISION
    answer = await _exchange(target, request, {_VERSION: UNKNOWN_REVISION})
    what = f"a request in the unknown revision {UNKNOWN_REVISION}"
    if _expect(target, "version-mishandled", what, answer, 400, [UNSUPPORTED_VERSION]):
        supported = as_list(as_object(answer.reply["error"].get("data")).get("supported"))
        if target.revision not in supported:
            fact = f"the error {UNSUPPORTED_VERSION} does not list {target.revision} in data.supported"
            target.report(Fault("version-mishandled", fact), answer.lines)


async def _incomplete_envelope(target: Target) -> None:
    # A request without a version could be one of the earlier era.
    request = _plain(target)
    del request["params"]["_meta"][f"{META_PREFIX}clientCapabilities"]
    answer = await _exchange(target, request, {})
    _expect(
        target, "envelope-unchecked", "a request without clientCapabilities", answer, 400, [INVALID_PARAMS]
    )


async def _error_status(target: Target) -> None:
    answer = await _exchange(target, target.compose("coco-check/unknown"), {})
    if answer.code == METHOD_NOT_FOUND and answer.status != 404:
        # In the words of the shared rule, which sees it only in a JSON response.
        fact = f"the error {METHOD_NOT_FOUND} came with HTTP {answer.status}, not 404"
        target.report(Fault("error-status", fact), answer.lines)


async def _wrong_headers(target: Target) -> None:
    def call() -> JsonObject:
        return target.compose("tools/call", {"name": UNKNOWN, "arguments": {}})

    cases: list[tuple[JsonObject, str, str | None]] = [
        (_plain(target), "Mcp-Method", None),
        (_plain(target), "Mcp-Method", "coco-check/unknown"),
        (_plain(target), _VERSION, UNKNOWN_REVISION),
    ]
    if target.offers("tools") and not target.session.tool(UNKNOWN):
        cases += [(call(), "Mcp-Name", None), (call(), "Mcp-Name", f"{UNKNOWN}-either")]
    for request, name, value in cases:
        what = f"a request whose {name} {'is missing' if value is None else 'differs from its body'}"
        codes = [HEADER_MISMATCH, UNSUPPORTED_VERSION] if name == _VERSION else [HEADER_MISMATCH]
        _expect(target, "header-unchecked", what, await _exchange(target, request, {name: value}), 400, codes)


def _may_change(target: Target, header: str) -> bool:
    """Return whether this is HTTP, and the user's own headers would not replace this one."""
    fixed = map(str.lower, target.session.spec.headers)
    return target.transport != "stdio" and header.lower() not in fixed


def _has_session(target: Target) -> bool:
    return _may_change(target, _SESSION) and bool(target.session.channel.transport.session_id)


def _has_version_header(target: Target) -> bool:
    return (
        target.transport == "http"
        and _may_change(target, _VERSION)
        and target.revision >= revisions.STRUCTURED
    )


HTTP_PROBES = (
    Probe("an unsupported version", _unsupported_version, lambda t: t.is_modern),
    Probe("an incomplete envelope", _incomplete_envelope, lambda t: t.is_modern),
    Probe("a foreign origin", _foreign_origin, lambda t: _may_change(t, "Origin")),
    Probe("an error's status", _error_status, lambda t: t.session.mirrors_headers),
    Probe("wrong headers", _wrong_headers, lambda t: t.is_modern and _has_version_header(t)),
    Probe("a bad version header", _bad_version_header, lambda t: not t.is_modern and _has_version_header(t)),
    Probe("a missing session id", _missing_session, _has_session),
    Probe("an ended session", _ended_session, _has_session, ends_session=True),
)
