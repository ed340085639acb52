import asyncio
import gc

import pytest
from hypothesis import HealthCheck, settings

from tests.support.scripted import ScriptedServer

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """Keep every test, and every process it starts, away from the user's data, keyring and proxies."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    for kind in ("DATA", "CONFIG", "CACHE", "STATE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.lower(), raising=False)
    for name in ("DBUS_SESSION_BUS_ADDRESS", "TMUX", "NO_COLOR", "DISPLAY", "WAYLAND_DISPLAY", "BROWSER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delenv("COLORFGBG", raising=False)
    return home


@pytest.fixture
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
        servers.append(await ScriptedServer(transport, era).listen(tls))
        return servers[-1]

    yield start
    for server in servers:
        await server.close()
