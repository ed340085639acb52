import pytest

from coco_tui.config.server_spec import ServerSpec
from coco_tui.secrets.secret_store import SecretStore
from coco_tui.store.store import Store


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "coco.db", SecretStore(tmp_path / "secrets.json", use_keyring=False))
    yield store
    store.close()


@pytest.fixture
def server(store):
    return store.servers.save(ServerSpec(name="weather", command=("weather",)))
