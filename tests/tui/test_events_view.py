import asyncio

import pytest

from coco_tui.config.launch_options import LaunchOptions, ScreenshotOptions
from coco_tui.tui.screenshot import take_screenshot
from coco_tui.util import limits
from tests.support.events import offer_events, push, say, stream_number
from tests.support.scripted import until


@pytest.fixture
async def server(serve):
    return offer_events(await serve("stdio", "modern"))


@pytest.fixture
def open_events(server, open_on):
    async def start():
        ui = await open_on(server, settings={"protocol": "modern"})
        await ui.press("7")
        return ui

    return start


async def test_the_table_grows_stands_still_while_read_and_is_bounded(server, open_events, monkeypatch):
    monkeypatch.setattr(limits, "EVENTS", 5)
    ui = await open_events()
    await ui.press("enter", *"north", "ctrl+r")
    stream = await stream_number(server, 1)
    assert stream.params["arguments"] == {"zone": "north"}
    push(stream, 1, 2, 3)
    await ui.see("3 rows")
    await ui.press("up")
    push(stream, 4, 5, 6)
    await ui.see("3 new · 1 oldest dropped")
    assert "e2" in ui.cursor_line()
    await ui.press("f")
    await ui.see("5 rows")
    assert "e6" in ui.cursor_line()
    await ui.press("=")
    push(stream, 7)
    await ui.see("2 oldest dropped")
    await ui.see("1 of 5 rows")


async def test_a_screenshot_does_not_wait_for_the_end_of_a_subscription(server):
    launch = LaunchOptions("stdio", server.spec().command, {"protocol": "modern"}, is_throwaway=True)
    picture = await asyncio.wait_for(take_screenshot(launch, ScreenshotOptions(7, keys="ctrl+r")), 60)
    assert "live" in picture
    assert len(server.got("events/stream")) == 1


async def test_it_resumes_after_a_stop_a_reconnection_and_a_new_launch(server, open_events):
    ui = await open_events()
    for number, keys in enumerate((["ctrl+r"], ["ctrl+c", "ctrl+r"], ["C"]), 1):
        await ui.press(*keys)
        stream = await stream_number(server, number)
        assert stream.params["cursor"] == (f"c{number - 1}" if number > 1 else None)
        push(stream, number)
        await ui.see(f"{number} row")
    await ui.press("ctrl+c")
    await ui.settle()
    await ui.quit()
    ui = await open_events()
    await ui.see("resumes from the cursor c3")
    await ui.press("X")
    await ui.see("follows the events from now")


async def test_switching_to_polls_keeps_the_cursor_and_a_refusal_is_shown(server, open_events):
    server.on["events/poll"] = lambda asked: asked.refuse(-32024, "Forbidden")
    ui = await open_events()
    await ui.press("ctrl+r")
    stream = await stream_number(server, 1)
    push(stream, 1)
    say(stream, "active", cursor="c9", truncated=True)
    await ui.see("events may be missing")
    await ui.press("m")
    await ui.see("✕ ended")
    assert "Forbidden" in ui.text("response")
    assert server.got("events/poll")[0].params["cursor"] == "c9"


async def test_a_webhook_is_subscribed_renewed_and_unsubscribed(server, open_events):
    server.on["events/subscribe"] = lambda asked: {"id": "sub_1", "refreshBefore": "2027-01-01T01:00:00Z"}
    server.on["events/unsubscribe"] = lambda asked: {}
    ui = await open_events()
    for count, typed in enumerate(("127.0.0.1/hook", ""), 1):
        await ui.press("u", "enter")
        await ui.see("https address")
        await ui.press(*typed, "enter", "enter")
        await until(lambda count=count: len(server.got("events/subscribe")) == count)
        await ui.settle()
    await ui.see("sub_1", "response")
    first, second = (asked.params["delivery"] for asked in server.got("events/subscribe"))
    assert first == second
    assert first["url"] == "https://127.0.0.1/hook"
    await ui.press("u", "down", "enter")
    await ui.see("Its address")
    await ui.press("enter")
    assert (await server.first("events/unsubscribe")).params["delivery"] == {"url": first["url"]}


async def test_a_server_without_events_is_not_asked_and_has_no_tab(serve, open_on):
    plain = await serve("stdio", "modern")
    ui = await open_on(plain, settings={"protocol": "modern"})
    assert "Events" not in ui.text()
    assert not plain.got("events/list")
