import json
import signal

import pytest

from coco_tui.config.server_spec import ServerSpec
from tests.board.support import coco, finished, started


async def test_a_break_exits_1_once_and_outranks_a_server_that_is_down(saved, store):
    server, _ = await saved()
    await saved("idle", enabled=False)
    assert (await coco("board")).returncode == 0
    server.tools = []
    store.servers.save(ServerSpec(name="gone", command=("/no/such/program",)))
    broken = await coco("board")
    assert broken.returncode == 1
    assert "weather has a new breaking change:\n  tools.work: tool removed" in broken.stdout
    assert "gone is down: launch: cannot run /no/such/program" in broken.stdout
    again = await coco("board", "--json")
    assert again.returncode == 2
    weather, idle, gone = json.loads(again.stdout)["servers"]
    assert (weather["lastChange"]["severity"], weather["newBreaking"]) == ("breaking", [])
    assert (idle["status"], gone["status"]) == ("disabled", "down")
    assert (await coco("board", "weather")).returncode == 0


async def test_a_run_that_cannot_write_its_site_leaves_the_news_for_the_next(saved, tmp_path):
    server, _ = await saved()
    await coco("board")
    server.tools = []
    (tmp_path / "servers").mkdir()
    (tmp_path / "servers/weather.html").write_text("mine")
    refused = await coco("board", "--out", tmp_path)
    assert (refused.returncode, "was not written by the board" in refused.stderr) == (2, True)
    assert (await coco("board", "--out", tmp_path / "new/site")).returncode == 1
    assert "tool removed" in (tmp_path / "new/site/servers/weather.html").read_text()


async def test_every_prints_a_line_a_round_and_takes_in_new_servers(saved):
    await saved()
    async with started("board", "--every", "1s", "--json") as process:
        assert len(json.loads(await process.stdout.readline())["servers"]) == 1
        await saved("later")
        while len(json.loads(await process.stdout.readline())["servers"]) < 2:
            pass
        process.send_signal(signal.SIGINT)
        assert (await finished(process)).returncode == 130


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nobody"], "no saved server is named 'nobody'"),
        (["--every", "0"], "at least 1s"),
        (["--every", "often"], "a duration such as"),
        (["--timeout", "0"], "above zero"),
    ],
)
async def test_bad_input_is_refused_before_any_check(saved, words, message):
    server, _ = await saved()
    result = await coco("board", *words)
    assert (result.returncode, message in result.stderr, server.requests) == (2, True, [])
