import pytest

from coco_tui.client import event_feed, events
from coco_tui.client.event_feed import EventFeed
from coco_tui.errors import CocoError
from coco_tui.util import limits
from tests.support.events import TICK, offer_events, push, say, stream_number, tick
from tests.support.scripted import until


@pytest.fixture(params=["stdio", "http"])
async def server(request, serve, monkeypatch):
    monkeypatch.setattr(event_feed, "SHORTEST_PAUSE", 0.01)
    return offer_events(await serve(request.param, "modern"))


@pytest.fixture
async def follow(server, connect):
    async def start(mode, cursor=None, **settings):
        warnings = []
        connection = await connect(server.spec(protocol="modern"), **settings)
        feed = EventFeed(connection, "tick", {"zone": "north"}, warnings.append, cursor)
        feed.warnings, feed.connection = warnings, connection
        await feed.open(mode)
        return feed

    return start


async def numbers(feed, count):
    return [(await feed.take())["data"]["n"] for _ in range(count)]


async def test_polls_drop_repeats_and_the_cursor_never_passes_an_untaken_event(server, follow):
    pages = {
        None: {"events": [], "cursor": "a"},
        "a": {"events": [tick(1), tick(2)], "cursor": "b", "hasMore": True, "nextPollMs": 10**9},
        "b": {"events": [tick(2), tick(3)], "cursor": "c", "truncated": True, "nextPollMs": 10**400},
    }
    server.on["events/poll"] = lambda asked: pages[asked.params["cursor"]]
    feed = await follow("poll")
    taken = [(await numbers(feed, 1), feed.cursor) for _ in range(3)]
    assert taken == [([1], "a"), ([2], "b"), ([3], "c")]
    assert feed.repeats == 1
    assert feed.warnings == ["the server could not go back as far as the cursor, so events may be missing"]
    if http := server.got("events/poll")[0].http:
        assert (http.headers["mcp-name"], http.headers["mcp-param-zone"]) == ("tick", "north")


async def test_a_closed_stream_resumes_from_the_last_heartbeat(server, follow):
    feed = await follow("stream")
    first = await stream_number(server, 1)
    push(first, 1)
    say(first, "error", error={"code": -32603, "message": "upstream"})
    say(first, "heartbeat", cursor="quiet")
    first.reply({})
    assert await feed.take() == tick(1, cursor="c1")
    second = await stream_number(server, 2)
    assert second.params["cursor"] == "quiet"
    push(second, 1, 2)
    assert await numbers(feed, 1) == [2]
    assert "upstream; the stream goes on" in feed.warnings[0]


async def test_a_silent_stream_is_cancelled_and_opened_again(server, follow):
    server.on["events/stream"] = lambda asked: say(asked, "active", cursor="c0", heartbeatMs=5)
    feed = await follow("stream")
    assert (await stream_number(server, 2)).params["cursor"] == "c0"
    assert "no heartbeat" in feed.warnings[0]
    first = server.got("events/stream")[0]
    await until(lambda: first.http.was_left if first.http else server.got("notifications/cancelled"))


async def test_a_terminated_stream_gives_its_events_and_then_the_reason(server, follow):
    feed = await follow("stream")
    stream = await stream_number(server, 1)
    push(stream, 1)
    say(stream, "terminated", error={"code": -32024, "message": "Forbidden", "data": {"reason": "revoked"}})
    await until(lambda: not feed.is_open)
    assert await numbers(feed, 1) == [1]
    with pytest.raises(CocoError, match=r"-32024: Forbidden.*revoked"):
        await feed.take()
    assert len(server.got("events/stream")) == 1


async def test_a_refusal_is_raised_with_its_data(server, follow):
    server.on["events/stream"] = lambda asked: asked.refuse(-32025, "Full", data={"limit": "streams"})
    with pytest.raises(CocoError, match=r"-32025: Full.*streams"):
        await follow("stream")


async def test_a_slow_reader_loses_nothing_and_holds_little(server, follow, monkeypatch):
    monkeypatch.setattr(limits, "EVENTS", 3)
    feed = await follow("stream")
    first = await stream_number(server, 1)
    push(first, 1, 2, 3, 4, 5)
    await until(lambda: first.http.was_left if first.http else server.got("notifications/cancelled"))
    assert await numbers(feed, 3) == [1, 2, 3]
    assert (await stream_number(server, 2)).params["cursor"] == "c3"


async def test_faulty_events_are_kept_and_each_fault_is_named_once(server, follow):
    feed = await follow("stream")
    stream = await stream_number(server, 1)
    stream.notify("notifications/events/event", **tick(0))
    for _ in range(2):
        say(stream, "event", **tick("x", eventId=None))
    assert await numbers(feed, 2) == ["x", "x"]
    for fact, warning in zip(
        ("subscriptionId", "eventId", "payload schema: $.n"), feed.warnings, strict=True
    ):
        assert fact in warning


async def test_a_header_mismatch_lists_again(server, follow):
    def poll(asked):
        if len(server.got("events/list")) == 1:
            return asked.refuse(-32020, status=400)
        return {"events": [tick(1)], "cursor": "a"}

    server.on["events/poll"] = poll
    assert await numbers(await follow("poll"), 1) == [1]


async def test_the_end_of_the_connection_ends_the_feed(follow):
    feed = await follow("stream")
    await feed.connection.disconnect()
    with pytest.raises(CocoError, match="closed"):
        await feed.take()


async def test_a_changed_list_is_asked_for_and_read_again(server, connect):
    connection = await connect(server.spec(protocol="modern"), follows_changes=True)
    listening = await server.first("subscriptions/listen")
    assert listening.params["notifications"] == {"eventsListChanged": True}
    server.on["events/list"] = lambda asked: {"events": [TICK, TICK | {"name": "tock"}]}
    say(listening, "list_changed")
    await until(lambda: connection.lists["events"].find("tock"))


@pytest.mark.parametrize("secret", ["", "hunter2", "whsec_c2hvcnQ=", "whsec_" + "é" * 40, "A" * 44])
def test_a_secret_of_another_form_is_refused(secret):
    with pytest.raises(CocoError, match="24 to 64 bytes"):
        events.subscribe_call("tick", {}, "https://127.0.0.1/hook", secret)


@pytest.mark.parametrize("url", ["http://127.0.0.1/hook", "https://", "https://[", "hook"])
def test_a_webhook_needs_https(url):
    with pytest.raises(CocoError, match="https address"):
        events.subscribe_call("tick", {}, url, events.new_secret())
