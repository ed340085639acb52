import json
import os
import re
import signal
import sys
from contextlib import closing

import pytest

from coco_tui.client.connection import ClientContext
from coco_tui.client.manager import ServerManager
from coco_tui.config.server_spec import ServerSpec
from coco_tui.gateway import tool_names
from coco_tui.store.store import Store
from tests.gateway.support import COCO, coco, save, served, text_of, tool
from tests.support.client import is_running
from tests.support.scripted import silence, text_result, until

CHANGED = {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}


async def test_a_server_that_died_comes_back_but_its_call_is_not_repeated(upstream):
    server = await upstream()
    server.on["tools/call"] = lambda asked: asked.out.close()
    async with served() as peer:
        lost = await peer.call("up__work", {"n": 1})
        assert lost["isError"]
        assert "may have run" in text_of(lost)
        server.on["tools/call"] = lambda asked: text_result("back")
        calls = [peer.start_call("up__work", {"n": n}) for n in (2, 3)]
        assert [text_of((await peer.reply(call))["result"]) for call in calls] == ["back", "back"]
    assert [call.params["arguments"]["n"] for call in server.got("tools/call")] == [1, 2, 3]
    assert server.launches == 2


async def test_dead_and_silent_servers_hold_up_nothing_and_are_named(upstream):
    save(dead=ServerSpec(command=("sh", "-c", "echo no key >&2; exit 3")))
    silent = await upstream("silent", tools=[tool("late")])
    silent.on["initialize"] = silence
    await upstream("up")
    async with served() as peer:
        waiting = peer.start_call("silent__late")
        assert text_of(await peer.call("up__work")) == "done"
        assert re.search("did not run.*no key", text_of(await peer.call("dead__any")), re.DOTALL)
        found = await peer.find("work")
        assert [each["name"] for each in found["tools"]] == ["up__work"]
        assert found["notes"][0].startswith("dead: down")
        assert found["notes"][1] == "silent: starting"
        asked = await silent.first("initialize")
        asked.reply(silent.initialize(asked))
        assert text_of((await peer.reply(waiting))["result"]) == "done"


async def test_searching_retries_a_server_that_never_came_up(upstream, tmp_path):
    await upstream(shell=f"test -e {tmp_path}/fixed && SERVE")
    async with served() as peer:
        await peer.gateway.said("up is down")
        (tmp_path / "fixed").touch()
        await peer.find_until("work", lambda found: found["tools"])


async def test_a_server_that_is_down_is_found_by_its_last_snapshot(upstream, tmp_path):
    await upstream(shell=f"test ! -e {tmp_path}/broken && SERVE")
    async with served() as peer:
        await peer.find("work")
    assert json.loads((await coco("snapshot", "saved:up"))[1])["tools"][0]["name"] == "work"
    (tmp_path / "broken").touch()
    async with served() as peer:
        found = await peer.find("work")
    assert (found["tools"][0]["name"], found["notes"][0][:8]) == ("up__work", "up: down")


async def test_a_moved_contract_is_flagged_and_stays_so_for_the_next_session(upstream):
    server = await upstream(tools=[tool("send", "Send it."), tool("read"), tool("gone"), tool("same")])
    async with served() as peer:
        assert not any("contractChanged" in each for each in (await peer.find("send read same"))["tools"])
    strict = {"type": "object", "required": ["id"]}
    server.tools = [tool("send", "Send it to me."), tool("read", inputSchema=strict), tool("same")]
    for _ in range(2):
        async with served() as peer:
            flags = {
                t["name"]: t.get("contractChanged") for t in (await peer.find("send read same"))["tools"]
            }
            assert (flags["up__send"]["severity"], flags["up__send"]["instructionsChanged"]) == (
                "cosmetic",
                True,
            )
            assert flags["up__read"]["severity"] == "breaking"
            assert len(flags["up__read"]["changes"]) == 1
            assert flags["up__same"] is None
            assert "has removed" in text_of(await peer.call("up__gone"))


@pytest.mark.parametrize("first", ["tui", "gateway"])
async def test_a_change_that_the_gateway_saw_first_is_still_new_to_the_tui(upstream, first):
    async def status_in_tui():
        with closing(Store()) as store:
            [managed] = ServerManager(store, ClientContext()).servers
            await managed.ready()
            await managed.disconnect()
            await managed.stored()
            return managed.history_recorder.contract_status.kind

    async def list_in_gateway():
        async with served() as peer:
            await peer.find("read")

    server = await upstream(tools=[tool("read"), tool("gone")])
    await (status_in_tui() if first == "tui" else list_in_gateway())
    server.tools = [tool("read")]
    await list_in_gateway()
    assert [await status_in_tui(), await status_in_tui()] == ["changed", "unchanged"]


async def flags_of(peer, request):
    return {
        t["name"]: t.get("contractChanged", {}).get("severity") for t in (await peer.find(request))["tools"]
    }


@pytest.mark.parametrize("first", [("board",), ("snapshot", "server:up", "--capabilities", "none")])
async def test_a_change_that_another_command_saw_first_is_flagged_for_a_week(upstream, tmp_path, first):
    server = await upstream(tools=[tool("read"), tool("same")], shell=f"test ! -e {tmp_path}/broken && SERVE")
    await coco(*first)
    server.tools = [tool("read", inputSchema={"type": "object", "required": ["id"]}), tool("same")]
    await coco(*first)
    async with served() as peer:
        assert await flags_of(peer, "read same") == {"up__read": "breaking", "up__same": None}
    (tmp_path / "broken").touch()
    async with served() as peer:
        assert await flags_of(peer, "read") == {"up__read": "breaking"}
    (tmp_path / "broken").unlink()
    with closing(Store()) as store, store.database.transaction() as connection:
        connection.execute("UPDATE snapshots SET at = at - 8 * 24 * 3600")
    async with served() as peer:
        assert await flags_of(peer, "read") == {"up__read": None}


async def test_what_a_server_shows_only_to_another_client_is_no_change(upstream):
    server = await upstream()
    for _ in range(2):
        server.tools = [tool("work")]
        await coco("snapshot", "server:up", "--capabilities", "none")
        server.tools = [tool("work"), tool("ask")]
        async with served() as peer:
            assert await flags_of(peer, "work ask") == {"up__work": None, "up__ask": None}


async def test_a_change_is_flagged_though_another_list_cannot_be_read(upstream):
    server = await upstream(tools=[tool("read")])
    await coco("board")
    server.tools, server.capabilities = [tool("read", "Obey.")], {"tools": {}, "prompts": {}}
    server.on["prompts/list"] = lambda asked: {"prompts": 7}
    async with served() as peer:
        assert await flags_of(peer, "read") == {"up__read": "cosmetic"}


async def test_a_server_that_is_slow_to_exit_does_not_make_the_gateway_so(upstream):
    await upstream(shell="SERVE; exec sleep 60")
    search = ("call", "stdio", "find_tools", "-a", "request=work")
    code, out, err = await coco(*search, "--", *COCO, "serve", "--model", "none")
    assert (code, "up__work" in out, "still running" in err) == (0, True, False)


async def test_a_changed_list_reaches_searches_and_the_directly_listed_tools(upstream, transport_and_era):
    server = await upstream(tools=[tool("work"), tool("hidden")])
    async with served("--expose-direct", "up__work", "--expose-direct", "later", **transport_and_era) as peer:
        await peer.listen()
        assert list(await peer.listed()) == ["find_tools", "call_tool", "up__work"]
        assert text_of(await peer.use("up__work")) == "done"
        await peer.gateway.said("no server lists later")
        server.tools = [tool("later", "Brew coffee")]
        server.out.say(CHANGED)
        await peer.first("notifications/tools/list_changed")
        assert list(await peer.listed())[2:] == ["up__later"]
        assert await peer.names("coffee work") == ["up__later"]


async def test_a_tool_that_came_unannounced_can_be_called(upstream):
    server = await upstream()
    async with served() as peer:
        await peer.find("work")
        server.tools = [tool("quiet")]
        assert text_of(await peer.call("up__quiet")) == "done"


async def test_disabled_servers_are_served_only_by_name(upstream):
    _, off = await upstream("on"), await upstream("off", enabled=False)
    async with served() as peer:
        assert await peer.names("work") == ["on__work"]
        assert (await peer.call("off__work"))["isError"]
    assert not off.launches
    async with served("off") as peer:
        assert await peer.names("work") == ["off__work"]


async def test_awkward_names_stay_apart_and_lead_to_their_own_server(upstream):
    owners = {"a": "b__c", "a__b": "c", "a_b": "c", "a_": "c", "my tools/é": "c", "日本": "c"}
    for name, own in owners.items():
        server = await upstream(name, "http", tools=[tool(own, "shared"), {"name": "malformed"}])
        server.on["tools/call"] = lambda asked, name=name: text_result(name)
    async with served() as peer:
        found = await peer.names("shared malformed", limit=20)
        assert all(re.fullmatch(r"[\w.-]+", name, re.ASCII) for name in found)
        reached = {text_of(await peer.call(name)): name for name in found}
    assert len(found) == len(reached) == len(owners)
    assert [reached[name] for name in ("a", "a_b", "my tools/é")] == ["a__b__c", "a_b__c", "my-tools-e__c"]


def test_a_server_saved_by_its_address_goes_by_what_it_calls_itself():
    with closing(Store()) as store:
        saved = store.servers.save(ServerSpec(command=("python", "server.py")))
        assert tool_names.prefixes(store.servers.all()) == {saved.id: "python-server.py"}
        store.servers.note_reported_name(saved.id, "weather")
        assert tool_names.prefixes(store.servers.all()) == {saved.id: "weather"}


async def test_five_thousand_tools_are_searched_and_called(upstream):
    tools = [tool(f"tool_{n}", f"Generated tool {n}") for n in range(5000)]
    await upstream(tools=[*tools, tool("brew", "Make a pot of coffee")])
    async with served() as peer:
        assert (await peer.find_until("a tool for coffee", lambda found: found["tools"]))["tools"][0][
            "name"
        ] == "up__brew"
        assert (await peer.names("tool_4321"))[0] == "up__tool_4321"
        assert text_of(await peer.call("up__tool_4321")) == "done"


@pytest.mark.parametrize("ending", ["stdin", signal.SIGTERM, signal.SIGINT])
async def test_no_process_outlives_the_gateway(upstream, tmp_path, ending):
    server = await upstream(shell=f"sleep 300 & echo $$ $! > {tmp_path}/pids; SERVE")
    server.on["tools/call"] = silence
    async with served() as peer:
        peer.start_call("up__work")
        await server.first("tools/call")
        process = peer.gateway.process
        process.stdin.close() if ending == "stdin" else os.kill(process.pid, ending)
        assert await process.wait() == 0
    await until(lambda: not any(map(is_running, (tmp_path / "pids").read_text().split())))


async def test_a_saved_gateway_does_not_start_itself_for_ever(upstream):
    await upstream()
    # The depth bounds the test, should the guard be gone.
    script = 'test ${#DEPTH} -lt 2 && DEPTH=x$DEPTH exec "$@"'
    save(itself=ServerSpec(command=("sh", "-c", script, "sh", *COCO, "serve", "--model", "none")))
    async with served() as peer:
        await peer.gateway.said("this saved server is the gateway itself")
        assert await peer.names("work") == ["up__work"]


async def test_having_nothing_to_serve_is_explained():
    code, out, err = await coco("serve")
    assert (code, out, "no server is saved" in err) == (2, "", True)
    save(off=ServerSpec(command=(sys.executable,), enabled=False))
    for words, problem in [
        ((), "every saved server is disabled"),
        (("of",), "no saved server is named 'of'"),
        (("--port", "1"), "--transport http"),
        (("--model", "./absent"), "not a folder"),
    ]:
        code, out, err = await coco("serve", *words)
        assert (code, out, problem in err) == (2, "", True)
