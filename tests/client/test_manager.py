import asyncio
import os

import pytest

from coco_tui.client.calls import CALL_TOOL, Call, Status
from coco_tui.client.connection import ClientContext, State
from coco_tui.client.manager import ServerManager
from tests.support.scripted import silence, until


def log_of(server):
    return os.pread(server.log.flush(), 2**20, 0)


async def test_a_hanging_server_delays_no_other_and_each_has_its_own_log(manager, serve, transport):
    hanging, healthy = await serve(transport), await serve()
    hanging.on["initialize"] = silence
    slow, quick = (
        await manager.save(hanging.spec(name="slow")),
        await manager.save(healthy.spec(name="quick")),
    )
    slow.start()
    await hanging.first("initialize")
    await quick.start()
    assert (await quick.run(Call(CALL_TOOL, "work"))).status is Status.OK
    assert (slow.state, b"tools/call" in log_of(slow), b"tools/call" in log_of(quick)) == (
        State.CONNECTING,
        False,
        True,
    )
    await manager.close()
    assert {slow.state, quick.state} == {State.DISCONNECTED}


async def test_a_crash_keeps_the_log_and_the_lists_and_a_reconnect_adds_to_them(manager, serve):
    scripted = await serve()
    server = await manager.save(scripted.spec())
    await server.start()
    scripted.out.close()
    await until(lambda: server.state is State.FAILED)
    before = log_of(server)
    assert server.lists["tools"].find("work")
    await server.start()
    assert (server.state, server.failure, server.label) == (State.CONNECTED, None, "scripted")
    assert log_of(server).startswith(before)
    assert log_of(server).count(b'"event":"connect"') == 2


@pytest.mark.parametrize("turns", [0, 1, 3])
async def test_the_last_of_several_quick_starts_and_stops_wins(manager, serve, turns):
    server = await manager.save((await serve()).spec())

    async def start():
        task = server.start()
        for _ in range(turns):
            await asyncio.sleep(0)
        return task

    starts = [await start(), await start()]
    await server.stop()
    await asyncio.wait(starts)
    assert server.state is State.DISCONNECTED
    await start()
    stopping = asyncio.create_task(server.stop())
    await asyncio.sleep(0)
    await asyncio.gather(stopping, await start())
    assert server.state is State.CONNECTED
    assert log_of(server).count(b'"event":"connect"') == log_of(server).count(b'"event":"disconnect"') + 1


async def test_a_failed_start_shows_in_the_state(manager, serve):
    server = await manager.save((await serve()).spec("echo no key >&2; exit 3"))
    await server.start()
    assert (server.state, server.failure.evidence) == (State.FAILED, "no key")


async def test_the_last_lists_outlive_the_process_until_the_server_is_deleted(manager, serve):
    server = await manager.save((await serve()).spec())
    await server.start()
    await server.stored()
    (remembered,) = ServerManager(manager.store, ClientContext()).servers
    remembered.load_last_snapshot()
    assert remembered.lists["tools"].find("work")
    await manager.delete(server)
    assert (server.state, manager.servers, manager.store.servers.all()) == (State.DISCONNECTED, [], [])
