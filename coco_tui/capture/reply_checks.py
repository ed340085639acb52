"""Checks the replies in a log against their requests."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from msgspec import UNSET, Raw

from coco_tui.capture.connection_state import ConnectionState, ListedTool
from coco_tui.capture.input_requests import input_required_faults
from coco_tui.capture.log_findings import SENDERS
from coco_tui.capture.message_shapes import Undecoded, decode_error, decode_meta, result_decoder, shape_faults
from coco_tui.protocol import frames
from coco_tui.protocol.frames import META_PREFIX
from coco_tui.protocol.primitives import listed_by
from coco_tui.protocol.revisions import DIALECTS, STATELESS, is_modern
from coco_tui.rules.findings import Fault
from coco_tui.rules.meta_keys import key_faults
from coco_tui.schema.values import brief
from coco_tui.util.jsonvalue import JsonObject, as_object, as_text
from coco_tui.wire.entries import Entry
from coco_tui.wire.records import members, value_of

_RETIRED_CODES = (frames.RESOURCE_NOT_FOUND, frames.URL_ELICITATION_REQUIRED)
_TASK_METHODS = ("tasks/get", "tasks/cancel", "tasks/result")
_SESSION_ID = re.compile(r"[!-~]*")


def result_faults(
    entry: Any, request: Any, state: ConnectionState, tool: ListedTool | None, revision: str
) -> list[Fault]:
    """Check a result. Most have no fault, and leave by the shortest way."""
    text, method, faults = entry.frame.result, request.frame.method, []
    try:
        result = result_decoder(revision, method)(text)
    except (ValueError, RecursionError):
        result = Undecoded(text)
        if not _interim_kind(result, request, revision):
            faults = shape_faults("result", text, lambda shapes: shapes.of_result(method), method, revision)
        elif revision < STATELESS:
            return [*_interim_faults("task", entry, request, state, revision)]
    if result.meta is not None:
        faults += _meta_faults(text)
    if revision >= STATELESS and result.resultType != "complete":
        if kind := _interim_kind(result, request, revision):
            faults += _interim_faults(kind, entry, request, state, revision)
        elif result.resultType is not None:
            fact = f"{method}: result.resultType is {brief(result.resultType)}, which no revision defines"
            faults.append(Fault("result-invalid", fact))
    elif method == "tools/call":
        if tool and tool.output and result.isError is not True and not _breaks_shape(faults):
            faults += tool.output_faults(result.structuredContent)
    elif method == "ping" and revision < STATELESS:
        if len(text) > len(b"{}") and members(text).keys() - {"_meta", "resultType"}:
            faults.append(Fault("result-invalid/ping", "ping: the result is not empty"))
    elif method in _TASK_METHODS:
        found = as_object(value_of(text))
        faults += state.tasks.reply_faults(method, found, entry.dir, entry.number, request.number, revision)
    elif revision >= STATELESS and method.endswith("/list") and listed_by(method):
        faults += state.page_faults(method, members(request.frame.params), members(text))
    return faults


def _breaks_shape(faults: list[Fault]) -> bool:
    return bool(faults) and any(fault.rule == "result-invalid" for fault in faults)


def _meta_faults(result: Raw) -> tuple[Fault, ...]:
    try:
        keys = decode_meta(result).meta
    except (ValueError, RecursionError):
        keys = members(members(result).get("_meta", b""))
    return _cached_key_faults(*keys)


@lru_cache(maxsize=64)
def _cached_key_faults(*keys: str) -> tuple[Fault, ...]:
    return tuple(key_faults(keys))


def _interim_kind(result: Any, request: Any, revision: str) -> str:
    """Return "task" or "input_required" for a result that is not the final one, or else ""."""
    if is_modern(revision):
        return result.resultType if result.resultType in ("input_required", "task") else ""
    return "task" if result.task is not None and "task" in members(request.frame.params) else ""


def _interim_faults(
    kind: str, entry: Any, request: Any, state: ConnectionState, revision: str
) -> Iterator[Fault]:
    method, text = request.frame.method, entry.frame.result
    result = as_object(value_of(text))
    yield from shape_faults("result", text, lambda shapes: shapes.interim_results[kind], method, revision)
    meta = as_object(as_object(value_of(request.frame.params)).get("_meta"))
    declared = meta.get(f"{META_PREFIX}clientCapabilities")
    capabilities = declared if isinstance(declared, dict) else None
    if kind == "input_required":
        yield from input_required_faults(method, result, capabilities, revision)
    elif is_modern(revision):
        yield from state.tasks.creation_faults(result, capabilities, revision)
    else:
        capabilities = state.capabilities.get(SENDERS.get(entry.dir, ""))
        yield from state.tasks.creation_faults(as_object(result.get("task")), capabilities, revision)


def read_error(
    text: Raw, request: Any, state: ConnectionState, revision: str
) -> tuple[int | None, list[Fault | None]]:
    """Return an error's code and its faults. It may answer no request."""
    try:
        code = decode_error(text).code
    except (ValueError, RecursionError):
        code = None
    # A server of the other era refuses a request in its own terms.
    agreed = revision if is_modern(revision) == is_modern(state.revision) else ""
    faults: list[Fault | None] = []
    if code is None or code in frames.RESERVED_CODES:
        faults += shape_faults("error", text, lambda shapes: shapes.error(code), "", agreed)
    if code is not None:
        faults += _code_faults(code, request.frame.method if request else "", state, agreed)
    return code, faults


def _code_faults(code: int, method: str, state: ConnectionState, agreed: str) -> Iterator[Fault]:
    if code in _RETIRED_CODES and is_modern(agreed):
        yield Fault("error-code-reserved", f"the error code {code} belongs to earlier revisions")
    elif code in frames.RESERVED_CODES and code not in frames.MODERN_CODES and is_modern(agreed):
        yield Fault("error-code-reserved", f"the error code {code} is reserved for the specification")
    elif code == frames.METHOD_NOT_FOUND and (primitive := listed_by(method)):
        is_owed = not primitive.may_lack_method and primitive.is_declared(state.capabilities.get("server"))
        if is_owed:
            fact = f"the server declares `{primitive.capability}`, but does not know {method}"
            yield Fault("capability-unserved", fact, (primitive.name,))


def unpaired_reply_fault(entry: Any, state: ConnectionState, is_error: bool, id_text: str) -> Fault | None:
    """Check a reply that answers no open request."""
    has_no_id = entry.frame.id is UNSET
    if not is_error or not (has_no_id or entry.frame.id is None):
        return Fault(
            "reply-unmatched", "it has no id" if has_no_id else f"no open request has the id {id_text}"
        )
    # An HTTP error status may come with such a body.
    if entry.transport == "http" or entry.dir != "s2c":
        return None
    if method := state.unanswerable_method():
        reason = brief(as_text(as_object(value_of(entry.frame.error)).get("message")), 80)
        fact = f"an error that names no request ({reason}) follows {method}, which must get no reply"
        return Fault("notification-answered", fact)
    if has_no_id and "" < state.revision < DIALECTS:
        return Fault("reply-invalid", "the error has no id")
    return None


def announcement_faults(entry: Entry, result: JsonObject) -> Iterator[Fault]:
    """Check the result of `initialize` or `server/discover`."""
    if entry.transport == "http" and not _SESSION_ID.fullmatch(entry.meta.session_id):
        fact = f"the session id {brief(entry.meta.session_id)} has characters other than visible ASCII"
        yield Fault("session-id-invalid", fact)
    if "supportedVersions" in result:
        extensions = as_object(as_object(result.get("capabilities")).get("extensions"))
        yield from key_faults(extensions, are_extensions=True)
