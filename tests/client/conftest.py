import asyncio
import gc

import pytest

from coco_tui.client.failures import Failure
from tests.support.client import Watched
from tests.support.scripted import Scripted


@pytest.fixture(autouse=True)
async def strict_loop():
    """Start tasks eagerly where Python can, as Textual does; an error that nobody saw fails the test."""
    loop, unseen = asyncio.get_running_loop(), []
    loop.set_task_factory(getattr(asyncio, "eager_task_factory", None))
    loop.set_exception_handler(lambda _, context: unseen.append(context))
    yield
    gc.collect(1)
    assert not unseen


@pytest.fixture
async def serve(strict_loop):
    servers = []

    async def start(transport="stdio", era="legacy", tls=None):
        servers.append(await Scripted(transport, era).listen(tls))
        return servers[-1]

    yield start
    for server in servers:
        await server.close()


@pytest.fixture
async def watch(serve):
    connections = []

    def make(spec, **surroundings):
        connections.append(Watched(spec, **surroundings))
        return connections[-1]

    yield make
    await asyncio.gather(*(connection.disconnect() for connection in connections))


@pytest.fixture
def connect(watch):
    async def open_connection(spec, **surroundings):
        connection = watch(spec, **surroundings)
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
