"""Implements the Events extension, which the SDK lacks. Webhooks are registered, but never sent."""

import asyncio
import base64
import hashlib
import json
import re
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Any

import jsonschema
import mcp_types as types
from mcp import Method
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from coco_mock import weather
from coco_mock.input_requests import AnyResult
from coco_mock.options import Options
from coco_mock.state import Context, Json, is_modern

EXTENSION = "io.modelcontextprotocol/events"
HEADER_MISMATCH, NOT_FOUND, FORBIDDEN, UNSUPPORTED = -32020, -32023, -32024, -32026
# How many ticks of the clock a cursor can go back.
RETENTION = 1000
BATCH = 100
HEARTBEAT_MS = 5000
LONGEST_TTL_MS = 3_600_000
READING, ALERT, LIGHTNING = "reading.taken", "alert.issued", "lightning.struck"


class EventParams(types.RequestParams):
    name: str
    arguments: Json | None = None
    cursor: str | None = None
    max_age_ms: int | None = None
    max_events: int | None = None
    heartbeat_ms: int | None = None
    ttl_ms: int | None = None
    delivery: Json | None = None


def _object(*required: str, **properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(required)}


def _event_types(schema: str, has_principal: bool) -> list[Json]:
    text, number = {"type": "string"}, {"type": "number"}
    city = {**text, "description": "Only this city.", "x-mcp-header": "City"}
    regions = [alert["region"] for alert in weather.ALERTS]
    reading = {"city": text, "celsius": number, "sky": text}
    return [
        {
            "name": READING,
            "description": "A station has measured the weather.",
            "delivery": ["push", "poll", *(["webhook"] if has_principal else [])],
            "inputSchema": _object(city=city, above={**number, "description": "Only readings above this."}),
            "payloadSchema": _object("city", "celsius", *(["sky"] if schema == "v1" else []), **reading),
        },
        {
            "name": ALERT,
            "description": "An alert was issued for a region.",
            "delivery": ["poll"] if schema == "v1" else ["push"],
            "inputSchema": _object("region", region={**text, "enum": regions, "description": "Where."}),
            "payloadSchema": _object("headline", region=text, severity=text, headline=text),
        },
        {
            "name": LIGHTNING,
            "description": "Lightning has struck. Past strikes are not kept, so there is no cursor.",
            "delivery": ["push"],
            "inputSchema": _object(),
            "payloadSchema": _object("city", city=text),
        },
    ]


def _payload(name: str, arguments: Json, tick: int) -> Json | None:
    city = arguments.get("city") or weather.CITIES[tick % len(weather.CITIES)]
    if name == ALERT:
        return next(alert for alert in weather.ALERTS if alert["region"] == arguments["region"])
    if name == LIGHTNING:
        return {"city": city}
    day = weather.forecast(city, tick % 10 + 1)[-1]
    is_wanted = day["high"] > arguments.get("above", -273)
    return {"city": city, "celsius": day["high"], "sky": day["sky"]} if is_wanted else None


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(int(seconds), UTC).isoformat().replace("+00:00", "Z")


class EventSource:
    """Serves the `events/*` methods. Events follow from the clock, so a cursor outlives the process."""

    def __init__(self, server: Server[Any], options: Options, interval: float) -> None:
        self._interval = interval
        self._has_principal = options.transport == "stdio" or bool(options.bearer or options.oauth)
        self._types = {each["name"]: each for each in _event_types(options.schema, self._has_principal)}
        # When each webhook expires, by its id.
        self._webhooks: dict[str, float] = {}
        self._server = server
        server.add_method(Method("events/list", types.PaginatedRequestParams, AnyResult), self._list)
        self._serve("events/poll", "poll", self._poll)
        self._serve("events/stream", "push", self._stream)
        self._serve("events/subscribe", "webhook", self._subscribe)
        self._serve("events/unsubscribe", "webhook", self._unsubscribe)

    def _serve(self, method: str, mode: str, work: Callable[[Context, EventParams], Awaitable[Json]]) -> None:
        async def handle(ctx: Context, params: EventParams) -> AnyResult:
            self._check(ctx, params, mode)
            return AnyResult.model_validate({"resultType": "complete", **await work(ctx, params)})

        self._server.add_method(Method(method, EventParams, AnyResult, name_param="name"), handle)

    def _check(self, ctx: Context, params: EventParams, mode: str) -> None:
        _require_modern(ctx)
        if (event_type := self._types.get(params.name)) is None:
            raise MCPError(NOT_FOUND, f"Unknown event: {params.name}", {"kind": "event"})
        if mode == "webhook" and not self._has_principal:
            raise MCPError(FORBIDDEN, "Webhooks need a signed-in client")
        if mode not in event_type["delivery"]:
            raise MCPError(UNSUPPORTED, "Unsupported", {"feature": "deliveryMode", "value": mode})
        try:
            jsonschema.validate(params.arguments or {}, event_type["inputSchema"])
        except jsonschema.ValidationError as error:
            raise MCPError(types.INVALID_PARAMS, error.message) from None
        city = (params.arguments or {}).get("city") if params.name == READING else None
        if ctx.request and city:
            encoded = f"=?base64?{base64.b64encode(city.encode()).decode()}?="
            if ctx.request.headers.get("mcp-param-city") not in (city, encoded):
                raise MCPError(HEADER_MISMATCH, "Mcp-Param-City does not match the arguments")

    async def _list(self, ctx: Context, _params: types.PaginatedRequestParams) -> AnyResult:
        _require_modern(ctx)
        return AnyResult.model_validate({"resultType": "complete", "events": list(self._types.values())})

    def _now(self) -> int:
        return int(time.time() / self._interval)

    def _start(self, params: EventParams) -> tuple[int, bool]:
        """Return the tick after which to deliver, and whether that skips some."""
        now = self._now()
        if params.cursor is None or params.name == LIGHTNING:
            return now, False
        if not re.fullmatch("t[0-9]{1,18}", params.cursor):
            raise MCPError(types.INVALID_PARAMS, f"Invalid cursor: {params.cursor}")
        reach = RETENTION if params.max_age_ms is None else int(params.max_age_ms / 1000 / self._interval)
        tick, oldest = int(params.cursor[1:]), now - min(reach, RETENTION)
        return min(max(tick, oldest), now), tick < oldest

    def _event(self, params: EventParams, tick: int) -> Json | None:
        data = _payload(params.name, params.arguments or {}, tick)
        timestamp = _iso(tick * self._interval)
        return data and {"eventId": f"e{tick}", "name": params.name, "timestamp": timestamp, "data": data}

    async def _poll(self, _ctx: Context, params: EventParams) -> Json:
        (tick, truncated), found = self._start(params), list[Json]()
        now = tick if params.cursor is None else self._now()
        while tick < now and len(found) < min(params.max_events or BATCH, BATCH):
            tick += 1
            found += filter(None, [self._event(params, tick)])
        pacing = {"hasMore": tick < now, "nextPollMs": 1000}
        return {"events": found, "cursor": f"t{tick}", "truncated": truncated, **pacing}

    async def _stream(self, ctx: Context, params: EventParams) -> Json:
        tick, truncated = self._start(params)
        heartbeat_ms = min(max(params.heartbeat_ms or HEARTBEAT_MS, 100), 30_000)

        async def send(kind: str, members: Json) -> float:
            cursor = None if params.name == LIGHTNING else f"t{tick}"
            meta = {"io.modelcontextprotocol/subscriptionId": ctx.request_id}
            body = AnyResult.model_validate({**members, "cursor": cursor, "_meta": meta})
            await ctx.session.notify(Method(f"notifications/events/{kind}", AnyResult, None), body)
            return time.monotonic()

        sent = await send("active", {"truncated": truncated, "heartbeatMs": heartbeat_ms})
        while True:
            await asyncio.sleep(min(self._interval, heartbeat_ms / 1000) / 2)
            while tick < self._now():
                tick += 1
                if event := self._event(params, tick):
                    sent = await send("event", event)
            if time.monotonic() - sent >= heartbeat_ms / 1000:
                sent = await send("heartbeat", {})

    async def _subscribe(self, _ctx: Context, params: EventParams) -> Json:
        key = _webhook_id(params)
        if not re.fullmatch(r"whsec_[A-Za-z0-9+/]{32,86}={0,2}", str((params.delivery or {}).get("secret"))):
            raise MCPError(types.INVALID_PARAMS, "delivery.secret is not a Standard Webhooks secret")
        tick, truncated = self._start(params)
        expiry = self._webhooks[key] = (
            time.time() + min(params.ttl_ms or LONGEST_TTL_MS, LONGEST_TTL_MS) / 1e3
        )
        return {"id": key, "refreshBefore": _iso(expiry), "cursor": f"t{tick}", "truncated": truncated}

    async def _unsubscribe(self, _ctx: Context, params: EventParams) -> Json:
        if self._webhooks.pop(_webhook_id(params), 0) < time.time():
            raise MCPError(NOT_FOUND, "No such subscription", {"kind": "subscription"})
        return {}


def _require_modern(ctx: Context) -> None:
    if not is_modern(ctx):
        raise MCPError(types.METHOD_NOT_FOUND, "Method not found", ctx.method)


def _webhook_id(params: EventParams) -> str:
    url = (params.delivery or {}).get("url")
    if not isinstance(url, str) or not url.startswith("https://"):
        raise MCPError(types.INVALID_PARAMS, "delivery.url must be an https address")
    key = json.dumps([url, params.name, params.arguments or {}], sort_keys=True)
    return f"sub_{hashlib.sha256(key.encode()).hexdigest()[:16]}"
