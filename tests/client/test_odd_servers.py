"""Whatever a server sends, each request ends in a result or a Failure, and the log keeps what came."""

import asyncio
import gc
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from coco_tui.client import tool_validation
from coco_tui.client.calls import CALL_TOOL, GET_PROMPT, READ_RESOURCE, Call
from coco_tui.client.content import plain_text
from coco_tui.client.failures import Failure
from coco_tui.client.transports.sse_parser import SseParser
from coco_tui.util.jsonvalue import dumps
from coco_tui.wire.records import RecordKind, parse
from tests.support.client import RecordingConnection
from tests.support.sample_frames import ID, SERVER_FRAMES, frames_for
from tests.support.scripted import MODERN, ScriptedServer, text_result
from tests.support.strategies import damaged, damaged_text

CALLS = [
    Call(CALL_TOOL, "work", {"region": "eu"}, as_task=True),
    Call(READ_RESOURCE, "a://b"),
    Call(GET_PROMPT, "greet"),
]
SLOW = settings(max_examples=settings().max_examples // 4)


async def use(connection):
    await connection.connect()
    await connection.load_lists()
    dumps(connection.snapshot().to_json())
    assert all(len(listing.items) == len(listing.entries) for listing in connection.lists.values())
    tool = connection.live.tool("work")
    for call in CALLS:
        outcome = await connection.run(call, str)
        assert outcome.reply or outcome.problem
        plain_text(outcome.result)
        tool_validation.output_problems(tool, outcome.result)
    await connection.complete({"type": "ref/prompt", "name": "greet"}, "who", "", {})


def converse(transport, work):
    """In a loop of its own, since a fixture would outlive one example."""

    async def run():
        asyncio.get_running_loop().set_exception_handler(lambda _, context: unseen.append(context))
        server = await ScriptedServer(transport).listen()
        try:
            async with asyncio.timeout(30):
                await work(server)
        finally:
            await server.close()
        gc.collect(1)

    unseen = []
    asyncio.run(run())
    assert not unseen


@pytest.mark.parametrize("protocol", ["legacy", MODERN])
@SLOW
@example(sayings=SERVER_FRAMES)
@given(sayings=damaged(SERVER_FRAMES))
def test_frames_of_any_shape_end_each_request_and_stay_readable_in_the_log(protocol, sayings):
    def say(asked):
        for frame in frames_for(sayings, asked.method):
            asked.out.say(dumps(frame).replace(dumps(ID), dumps(asked.id)).encode())
        asked.out.close()

    async def work(server):
        server.on = dict.fromkeys(SERVER_FRAMES, say)
        # Damaged frames may leave a request unanswered; whole ones must get through on any machine.
        wait = 20 if sayings is SERVER_FRAMES else 0.2
        spec = server.spec(protocol=protocol, transport="http", timeout=wait, max_time=wait, log_level="info")
        connection = RecordingConnection(spec, follows_changes=True)
        with suppress(Failure):
            await use(connection)
        await connection.disconnect()
        assert sayings is not SERVER_FRAMES or (server.got("tasks/get") and server.got("completion/complete"))
        assert RecordKind.DAMAGED not in [parse(line).kind for line in connection.lines]
        assert "answer-failed" not in connection.observations
        assert not any("Error: " in event["text"] for event in connection.events("warning"))

    converse("http", work)


REPLY = dumps({"jsonrpc": "2.0", "id": 99, "result": text_result("é")})
LINES = st.binary(max_size=30) | damaged_text(REPLY).map(str.encode)


@pytest.mark.parametrize("transport", ["stdio", "http"])
@SLOW
@given(st.lists(LINES, max_size=20))
def test_any_bytes_before_a_reply_are_logged_one_for_one(transport, lines):
    lines = [line for each in lines if (line := each.replace(b"\n", b"").replace(b"\r", b""))]

    def say(asked):
        for line in lines:
            asked.out.say(line)
        return text_result("done")

    async def work(server):
        server.on["tools/call"] = say
        connection = RecordingConnection(server.spec())
        await connection.connect()
        before = len(connection.lines)
        outcome = await connection.call()
        records = [parse(line) for line in connection.lines[before:]]
        await connection.disconnect()
        assert outcome.result == text_result("done")
        assert (
            sum(each.direction == "s2c" or each.event == "invalid_json" for each in records) == len(lines) + 1
        )

    converse(transport, work)


PIECES = [
    b"data:",
    b"data",
    b"event:",
    b"id:",
    b"retry:",
    b":",
    b" ",
    b"\r",
    b"\n",
    b"\n\n",
    b"\xef\xbb\xbf",
    b"9" * 400,
]


@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=3)).map(b"".join), st.integers(1, 9))
def test_any_event_stream_reads_the_same_in_pieces_as_whole(stream, size):
    def read(chunks):
        parser = SseParser()
        events = [event for chunk in chunks for event in parser.feed(chunk)]
        return events, parser.finish(), parser.last_id, parser.retry

    assert read([stream]) == read(stream[start : start + size] for start in range(0, len(stream), size))
