import pytest

from coco_tui.auth.secret_store import SecretStore
from coco_tui.server_spec import ServerSpec
from coco_tui.store.library import Library


@pytest.fixture
def library(tmp_path):
    library = Library(tmp_path / "coco.db", SecretStore(tmp_path / "secrets.json", use_keyring=False))
    yield library
    library.close()


@pytest.fixture
def server(library):
    return library.servers.save(ServerSpec(name="weather", command=("weather",)))
