"""Two Cocos edit one saved server, and neither loses the other's edit."""

from dataclasses import replace

import pytest

from coco_tui.client.connection import ClientContext
from coco_tui.client.manager import ServerManager
from coco_tui.store.store import Store


@pytest.fixture
async def edited(serve, tmp_path):
    """A connected server, whose variables another Coco has changed since."""
    manager, other = ServerManager(Store(tmp_path / "coco.db"), ClientContext()), Store(tmp_path / "coco.db")
    spec = (await serve()).spec(name="shared", env={"API_KEY": "first-secret", "OLD": "1"})
    server = await manager.save(spec)
    await server.start()
    other.servers.save(replace(spec, env={"API_KEY": "second-secret", "NEW": "2"}), server.saved)
    yield manager, server, lambda: other.servers.reveal(other.servers.find("shared"))
    await manager.close()
    manager.store.close()
    other.close()


async def test_applying_roots_takes_in_the_other_edit_and_keeps_this_runs_options(edited):
    manager, server, stored = edited
    server.use(replace(server.spec, timeout=2))
    await manager.update(server, roots=("/work",))
    assert (stored().env, stored().roots) == ({"API_KEY": "second-secret", "NEW": "2"}, ("/work",))
    assert (server.spec, stored().timeout) == (replace(stored(), timeout=2), 60)


async def test_saving_the_settings_keeps_the_other_edit(edited):
    manager, server, stored = edited
    await manager.save(replace(server.spec, env=server.spec.env | {"MINE": "3"}), server)
    assert server.spec.env == stored().env == {"API_KEY": "second-secret", "NEW": "2", "MINE": "3"}
