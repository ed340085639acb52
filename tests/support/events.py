"""Makes a scripted server offer one event type, and speaks on its streams."""

import asyncio

from tests.support.scripted import silence, until

EXTENSION = "io.modelcontextprotocol/events"
TICK = {
    "name": "tick",
    "description": "A tick.",
    "delivery": ["push", "poll", "webhook"],
    "inputSchema": {"type": "object", "properties": {"zone": {"type": "string", "x-mcp-header": "Zone"}}},
    "payloadSchema": {"type": "object", "properties": {"n": {"type": "integer"}}},
}


def tick(number, **changes):
    event = {"eventId": f"e{number}", "name": "tick", "timestamp": "2027-01-01T00:00:00Z"}
    return event | {"data": {"n": number}} | changes


def offer_events(server):
    server.capabilities["extensions"] = {EXTENSION: {"listChanged": True}}
    server.on["events/list"] = lambda asked: {"events": [TICK]}
    server.on["events/stream"] = lambda asked: say(asked, "active", cursor=asked.params["cursor"] or "c0")
    server.on["subscriptions/listen"] = silence
    return server


def say(stream, kind, **params):
    meta = {"io.modelcontextprotocol/subscriptionId": stream.id}
    stream.notify(f"notifications/events/{kind}", **params, _meta=meta)


def push(stream, *numbers):
    for number in numbers:
        say(stream, "event", **tick(number), cursor=f"c{number}")


async def stream_number(server, number):
    streams = await until(lambda: server.got("events/stream")[number - 1 :])
    # The server's answer is already scheduled, and must come before whatever the test pushes.
    await asyncio.sleep(0)
    return streams[0]
