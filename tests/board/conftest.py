import pytest

from coco_tui.store.store import Store


@pytest.fixture
def store():
    """The default database, which the commands that a test starts use too."""
    store = Store()
    yield store
    store.close()


@pytest.fixture
async def saved(serve, store):
    """A scripted server, and its entry in the library."""

    async def save(name="weather", transport="http", era="legacy", **settings):
        server = await serve(transport, era)
        return server, store.servers.save(server.spec(name=name, **settings))

    return save
