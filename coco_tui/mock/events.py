"""Serves the Events extension from a recording. Webhooks are accepted, but never sent."""

import asyncio
import hashlib
import json
import re
import time
from collections.abc import Callable
from itertools import chain

from coco_tui.client.calls import Call
from coco_tui.client.events import offers
from coco_tui.contract.sample_values import sample_value
from coco_tui.contract.values import ABSENT
from coco_tui.mock.generated import invalid_arguments
from coco_tui.mock.recording import Recording
from coco_tui.protocol import events, frames
from coco_tui.protocol.frames import META_PREFIX
from coco_tui.serving.request import ClientRequest, RpcError
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, as_text
from coco_tui.util.text import clip, format_utc

_INTERVAL_MS = 1000
_BATCH = 100
_WEBHOOK_SECONDS = 3600

# Gives up to a number of events from a position, and whether more are ready.
Reader = Callable[[int, int], tuple[list[JsonObject], bool]]


class MockEvents:
    """Gives a capture's events in order, or makes them from the payload schema. A cursor counts them."""

    def __init__(
        self, recording: Recording, types: dict[str, JsonObject], warn: Callable[[str], None]
    ) -> None:
        self._recording, self._types, self._warn = recording, types, warn

    async def answer(self, method: str, request: ClientRequest) -> JsonObject:
        params = request.params
        call = Call(events.POLL, as_text(params.get("name")), params.get("arguments") or {})
        self._check(method, call)
        if method == events.UNSUBSCRIBE:
            return {}
        cursor = params.get("cursor")
        own = re.fullmatch("mock-([0-9]{1,18})", as_text(cursor))
        position, is_truncated = int(own[1]) if own else 0, cursor is not None and not own
        start = {"cursor": f"mock-{position}", "truncated": is_truncated}
        if method == events.SUBSCRIBE:
            key = json.dumps(
                [as_object(params.get("delivery")).get("url"), call.params], sort_keys=True, default=str
            )
            name = f"sub_{hashlib.sha256(key.encode()).hexdigest()[:16]}"
            return {"id": name, "refreshBefore": format_utc(time.time() + _WEBHOOK_SECONDS), **start}
        read = self._reader(call, is_first=cursor is None)
        if method == events.STREAM:
            await _stream(request, read, position, start)
        most = params.get("maxEvents")
        most = min(most, _BATCH) if type(most) is int and most > 0 else _BATCH
        batch, has_more = read(position, 0 if cursor is None else most)
        following = {"cursor": f"mock-{position + len(batch)}", "hasMore": has_more}
        return {"events": batch, **start, **following, "nextPollMs": _INTERVAL_MS}

    def _check(self, method: str, call: Call) -> None:
        if (event_type := self._types.get(call.name or "")) is None:
            problem = f"Unknown event type: {clip(call.name or '', 200)}."
            raise RpcError(events.NOT_FOUND, problem, data={"kind": "event"})
        if method in events.DELIVERY and not offers(event_type, method):
            data = {"feature": "deliveryMode", "value": events.DELIVERY[method]}
            raise RpcError(events.UNSUPPORTED, f"{call.name} has no {data['value']} delivery.", data=data)
        if problem := invalid_arguments(event_type, call.arguments):
            raise RpcError(frames.INVALID_PARAMS, problem)

    def _reader(self, call: Call, is_first: bool) -> Reader:
        if self._recording.kind == "snapshot":
            return self._generator(call.name or "")
        recorded = self._recording.events.find(call)
        if recorded is None and is_first:
            self._warn(f"The {self._recording.kind} has no events of {call.name} with these arguments.")
        found = list(chain.from_iterable(recorded.answers if recorded else ()))
        return lambda position, most: (found[position : position + most], position + most < len(found))

    def _generator(self, name: str) -> Reader:
        data: Json = sample_value(as_object(self._types[name].get("payloadSchema")) or {"type": "object"})
        if data is ABSENT:
            problem = f"The mock found no value that fits the payload schema of {name}."
            raise RpcError(frames.INTERNAL_ERROR, problem)

        def read(position: int, most: int) -> tuple[list[JsonObject], bool]:
            event = {"eventId": f"mock-{position + 1}", "name": name, "timestamp": format_utc(time.time())}
            return [event | {"data": data}] if most else [], False

        return read


async def _stream(request: ClientRequest, read: Reader, position: int, start: JsonObject) -> None:
    """Send events, or a heartbeat where there are none, until the request is cancelled."""

    def send(method: str, params: JsonObject) -> None:
        meta = as_object(params.get("_meta")) | {f"{META_PREFIX}subscriptionId": request.id}
        request.send(frames.notification(method, params | {"cursor": f"mock-{position}", "_meta": meta}))

    send(events.ACTIVE, start | {"heartbeatMs": _INTERVAL_MS})
    while True:
        batch, has_more = read(position, _BATCH)
        for event in batch:
            position += 1
            send(events.EVENT, event)
        if not batch:
            send(events.HEARTBEAT, {})
        await asyncio.sleep(0 if has_more else _INTERVAL_MS / 1000)
