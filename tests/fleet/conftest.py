import pytest

from coco_tui.store.library import Library


@pytest.fixture
def library():
    """The default database, which the commands that a test starts use too."""
    library = Library()
    yield library
    library.close()


@pytest.fixture
async def saved(serve, library):
    """A scripted server, and its entry in the library."""

    async def save(name="weather", transport="http", era="legacy", **settings):
        server = await serve(transport, era)
        return server, library.servers.save(server.spec(name=name, **settings))

    return save
