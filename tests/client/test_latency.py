"""A call has one latency, which ends when the reply's last byte is read."""

import json
from datetime import datetime

import pytest

from coco_tui.capture.capture_writer import ConnectionRecorder
from coco_tui.client import channel
from coco_tui.wire.recorder import Recorder
from tests.support.scripted import text_result


def times_of(connection, request_id):
    lines = [json.loads(line) for line in connection.lines]
    return [
        datetime.fromisoformat(line["ts"]) for line in lines if line.get("frame", {}).get("id") == request_id
    ]


@pytest.mark.parametrize("transport", ["stdio", "http", "sse", "http with a plain body"])
async def test_the_log_and_the_outcome_agree_and_leave_out_the_parse(serve, connect, monkeypatch, transport):
    server, parses, loads = await serve(transport.split()[0]), [], channel.loads
    if "plain" in transport:
        server.on["tools/call"] = lambda asked: asked.out.respond(
            200, {"jsonrpc": "2.0", "id": asked.id, "result": text_result("done")}
        )
    connection = await connect(server.spec())
    monkeypatch.setattr(
        channel, "loads", lambda raw: (parses.append(datetime.now().astimezone()), loads(raw))[1]
    )
    outcome = await connection.call()
    sent, arrived = times_of(connection, outcome.reply["id"])
    assert outcome.elapsed == (arrived - sent).total_seconds()
    assert sent < arrived <= parses[-1]


async def test_a_call_of_several_rounds_lasts_from_its_first_request_to_its_last_reply(serve, connect):
    server = await serve("stdio", "modern")
    server.on["tools/call"] = lambda asked: (
        text_result("done")
        if "requestState" in asked.params
        else {"resultType": "input_required", "requestState": "s"}
    )
    connection = await connect(server.spec())
    outcome = await connection.call()
    first, last = (times_of(connection, asked.id) for asked in server.got("tools/call"))
    assert outcome.elapsed == (last[1] - first[0]).total_seconds()


@pytest.mark.parametrize(("at", "second"), [(0, 5), (3 * 10**9, 3)])
def test_a_captured_frame_is_stamped_before_it_is_masked(at, second):
    def slow_mask(raw):
        now[0] += 10**9
        return raw

    lines, now = [], [5 * 10**9]
    ConnectionRecorder(Recorder(lines.append, slow_mask, lambda: now[0]), "http", {}).message(
        "s2c", b'{"jsonrpc":"2.0"}', at
    )
    assert datetime.fromisoformat(json.loads(lines[0])["ts"]).timestamp() == second
