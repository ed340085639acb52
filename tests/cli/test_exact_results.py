"""Results reach a script as they came, and odd ones are not taken for success."""

import asyncio
import json
from contextlib import closing

import pytest

from coco_tui.capture.exchanges import as_call
from coco_tui.client import history
from coco_tui.store.store import Store
from tests.capture.commands import coco
from tests.support.scripted import text_result

TEXT = "a,b\r\n1,\x1b[1m2\r\n\tlast\r"


async def run(*words):
    return await asyncio.to_thread(coco, *words)


@pytest.mark.parametrize(
    ("command", "method", "result", "expected"),
    [
        ("call", "tools/call", text_result(TEXT), TEXT),
        ("call", "tools/call", {"content": text_result(TEXT)["content"] * 2}, f"{TEXT}\n{TEXT}\n"),
        ("read", "resources/read", {"contents": [{"uri": "work", "text": TEXT}]}, TEXT),
        (
            "prompt",
            "prompts/get",
            {"messages": [{"role": "user", "content": {"type": "text", "text": TEXT}}]},
            f"user: {TEXT}",
        ),
    ],
)
async def test_text_is_exact_where_stdout_is_no_terminal(serve, command, method, result, expected):
    server = await serve()
    server.on[method] = lambda asked: result
    done = await run(command, f"stdio:{server.spec().address}", "work", "--text")
    assert (done.returncode, done.stdout) == (0, expected.encode())


@pytest.mark.parametrize(
    ("command", "method", "result"),
    [("call", "tools/call", None), ("read", "resources/read", []), ("prompt", "prompts/get", "ok")],
)
async def test_a_result_that_is_no_object_is_printed_and_fails(serve, command, method, result):
    server = await serve()
    server.on[method] = lambda asked: asked.reply(result)
    done = await run(command, f"stdio:{server.spec().address}", "work")
    assert (done.returncode, json.loads(done.stdout)["result"]) == (2, result)
    assert b"is not an object" in done.stderr


async def test_a_call_with_null_arguments_is_recorded(serve, tmp_path):
    source, database = f"stdio:{(await serve()).spec().address}", tmp_path / "x.db"
    await run("call", source, "work", "--args", "null", "--no-validate", "--db", database)
    [call] = json.loads((await run("history", "--db", database)).stdout)
    assert (call["name"], call["arguments"], call["status"]) == ("work", None, "ok")
    with closing(Store(database)) as store:
        assert history.call_of(store.calls.get(1).record).params == {"name": "work", "arguments": None}


@pytest.mark.parametrize("params", [{"name": "work"}, {"name": "work", "arguments": None}])
def test_a_logged_call_is_sent_again_with_null_arguments_or_with_none(params):
    assert as_call("tools/call", params).params == params
