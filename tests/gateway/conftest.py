import pytest

from tests.gateway.support import LEGACY, save
from tests.support.scripted import MODERN


@pytest.fixture(params=[(t, r) for t in ("stdio", "http") for r in (LEGACY, MODERN)], ids="-".join)
def transport_and_era(request):
    """Each transport in each era."""
    return dict(zip(("transport", "revision"), request.param, strict=True))


@pytest.fixture
def upstream(serve):
    """Starts a scripted server, and saves it."""

    async def start(name="up", transport="stdio", era="legacy", tools=None, **settings):
        server = await serve(transport, era)
        server.tools = server.tools if tools is None else tools
        server.capabilities = {"tools": {"listChanged": era == "legacy"}}
        save(**{name: server.spec(**settings)})
        return server

    return start
