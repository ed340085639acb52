import asyncio

import pytest

from coco_tui.client.connection import ClientContext
from coco_tui.client.failures import Failure
from coco_tui.client.manager import ServerManager
from coco_tui.store.store import Store
from tests.support.client import RecordingConnection


@pytest.fixture(autouse=True)
def always_strict(strict_loop):
    pass


@pytest.fixture
async def watch(serve):
    connections = []

    def make(spec, **client_context):
        connections.append(RecordingConnection(spec, **client_context))
        return connections[-1]

    yield make
    await asyncio.gather(*(connection.disconnect() for connection in connections))


@pytest.fixture
def connect(watch):
    async def open_connection(spec, **client_context):
        connection = watch(spec, **client_context)
        await connection.connect()
        await connection.load_lists()
        return connection

    return open_connection


@pytest.fixture
def failure_of(connect):
    async def attempt(spec):
        with pytest.raises(Failure) as caught:
            await connect(spec)
        return caught.value

    return attempt


@pytest.fixture(params=["stdio", "http", "sse"])
def transport(request):
    return request.param


@pytest.fixture
async def manager(serve, tmp_path):
    manager = ServerManager(Store(tmp_path / "coco.db"), ClientContext(follows_changes=True))
    yield manager
    await manager.close()
    manager.store.close()
