import asyncio
import subprocess
import sys
import threading
from dataclasses import replace

import pytest

from coco_tui.client.calls import CALL_TOOL, Call
from coco_tui.client.history_recorder import history_impact
from coco_tui.contract import diff
from tests.support.scripted import until


@pytest.fixture
async def scripted(serve):
    return await serve()


@pytest.fixture
async def server(manager, scripted):
    return await manager.save(scripted.spec())


def work(top):
    return {"name": "work", "inputSchema": {"type": "object", "properties": {"n": {"maximum": top}}}}


async def visit(server):
    await server.start()
    await server.stored()
    return server.history_recorder.contract_status


async def reload(server):
    await server.load_lists()
    await server.stored()
    return server.history_recorder.contract_status


def records(server):
    return server.history_recorder.store.snapshots.records(server.saved.id)


async def test_a_first_connect_an_unchanged_one_and_a_changed_one_are_told_apart(server, scripted):
    assert (await visit(server)).kind == "first"
    assert (await visit(server)).kind == "unchanged"
    scripted.tools = []
    contract_status = await visit(server)
    assert (contract_status.kind, contract_status.diff.severity, contract_status.other_client) == (
        "changed",
        "breaking",
        "",
    )
    assert (len(contract_status.before.lists["tools"]), contract_status.after.lists["tools"]) == (1, [])
    assert contract_status.last_seen == records(server)[1].at
    newest, oldest = server.history_recorder.store.snapshots.timeline(server.saved.id)
    assert (newest.times, oldest.times, oldest.last_seen) == (1, 2, contract_status.last_seen)
    assert oldest.first_seen == records(server)[2].at


async def test_a_reload_is_stored_and_reported_only_if_it_changes_something(server, scripted):
    first = await visit(server)
    assert (await reload(server), len(records(server))) == (first, 1)
    scripted.tools = [work(5)]
    changed = await reload(server)
    assert (changed.kind, await reload(server), len(records(server))) == ("changed", changed, 2)


async def test_a_snapshot_with_an_unread_list_is_compared_but_not_stored(server, scripted):
    await visit(server)
    listing, scripted.on["tools/list"] = scripted.on["tools/list"], lambda asked: asked.refuse(-32603)
    contract_status = await reload(server)
    assert (contract_status.kind, list(contract_status.diff.not_compared)) == ("incomplete", ["tools"])
    scripted.on["tools/list"] = listing
    assert ((await reload(server)).kind, len(records(server))) == ("unchanged", 1)


async def test_the_last_snapshot_as_the_same_client_is_preferred(server, scripted):
    spec, tools = server.spec, scripted.tools
    await visit(server)
    server.use(replace(spec, capabilities=()))
    scripted.tools = []
    contract_status = await visit(server)
    assert (contract_status.kind, "sampling" in contract_status.other_client) == ("changed", True)
    server.use(spec)
    scripted.tools = tools
    contract_status = await visit(server)
    assert (contract_status.kind, contract_status.other_client) == ("unchanged", "")


async def test_a_slow_diff_holds_up_neither_the_history_nor_quitting(manager, server, scripted, monkeypatch):
    began, release = threading.Event(), threading.Event()
    monkeypatch.setattr(diff, "diff", lambda *_: (began.set(), release.wait(), diff.Diff([], {}))[2])
    await visit(server)
    scripted.tools = [work(5)]
    await server.start()
    try:
        await until(began.is_set)
        await server.run(Call(CALL_TOOL, "work"))
        await until(lambda: manager.store.calls.ids(server.saved.id))
        await asyncio.wait_for(manager.close(), 20)
    finally:
        release.set()


async def test_the_impact_lists_identical_calls_once_and_newest_first(server, scripted):
    scripted.tools = [work(9)]
    await visit(server)
    for n in (7, 1, 8, 7, 10):
        await server.run(Call(CALL_TOOL, "work", {"n": n}))
    scripted.tools = [work(5)]
    contract_status = await visit(server)
    found = history_impact(
        server.history_recorder.store, [server.saved.id], contract_status.after, contract_status.before
    )
    assert [(each.call.arguments["n"], each.call.times) for each in found.refusals] == [(7, 2), (8, 1)]
    assert not history_impact(
        server.history_recorder.store, [server.saved.id], contract_status.after, contract_status.after
    ).refusals


UNCHANGED = """
import asyncio, pathlib, sys
from coco_tui.client import history_recorder, manager
from coco_tui.contract.snapshot import Snapshot
from coco_tui.config.server_spec import ServerSpec
from coco_tui.store.store import Store

async def main():
    store = Store(pathlib.Path(sys.argv[1]))
    saved = store.servers.save(ServerSpec(command=("x",)))
    kept = history_recorder.HistoryRecorder(store, saved, tracks_changes=True)
    for _ in range(2):
        kept.begin_session()
        await kept.record_snapshot(lambda: Snapshot("2025-11-25"), "")
    print(kept.contract_status.kind, {"coco_tui.contract.diff", "watchfiles"} & sys.modules.keys())

asyncio.run(main())
"""


async def test_an_unchanged_contract_does_not_import_the_diff_engine(tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", UNCHANGED, tmp_path / "coco.db"], text=True)
    assert printed == "unchanged set()\n"
