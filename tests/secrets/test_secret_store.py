import threading

import keyring
import pytest
from keyring.errors import PasswordDeleteError

from coco_tui.errors import CocoError
from coco_tui.secrets import secret_store
from coco_tui.secrets.secret_store import LockedKeyringError, NoKeyringError, SecretStore


class Working:
    def __init__(self):
        self.entries = {}
        self.asked = 0

    def enter(self):
        self.asked += 1

    def get_password(self, service, key):
        self.enter()
        return self.entries.get(key)

    def set_password(self, service, key, value):
        self.enter()
        self.entries[key] = value

    def delete_password(self, service, key):
        self.enter()
        if self.entries.pop(key, None) is None:
            raise PasswordDeleteError


class Raising(Working):
    def enter(self):
        raise RuntimeError("no bus")


class Forgetful(Working):
    def set_password(self, service, key, value):
        pass


class Hanging(Working):
    released = threading.Event()

    def enter(self):
        super().enter()
        self.released.wait()


@pytest.fixture
def use(monkeypatch):
    def use(backend):
        monkeypatch.setattr(keyring, "get_keyring", lambda: backend)
        monkeypatch.setattr(secret_store, "KEYRING_TIMEOUT", 0.3 if isinstance(backend, Hanging) else 30)
        return backend

    Hanging.released.clear()
    yield use
    Hanging.released.set()


@pytest.fixture
def store(tmp_path):
    return SecretStore(tmp_path / "data" / "secrets.json")


def test_a_working_keyring_keeps_the_secret_and_no_file_is_made(use, store):
    backend = use(Working())
    store.put("k", "v")
    assert (backend.entries, store.get("k"), store.location("k")) == ({"k": "v"}, "v", "the OS keyring")
    assert not store.file.exists()
    assert store.delete("k")
    assert store.delete("k")
    assert store.get("k") is None


@pytest.mark.parametrize("backend", [Raising, Hanging, Forgetful])
def test_without_a_keyring_a_private_file_keeps_the_secret(use, store, backend):
    use(backend())
    store.put("k", "the value")
    assert store.get("k") == "the value"
    assert str(store.file) in store.location("k")
    assert store.file.stat().st_mode & 0o777 == 0o600
    assert store.delete("k")
    assert "the value" not in store.file.read_text()


def test_a_hanging_keyring_is_waited_for_only_once(use, store):
    backend = use(Hanging())
    for key in "abc":
        store.put(key, "v")
    assert backend.asked == 1


def test_a_locked_keyring_is_not_taken_for_an_empty_one(use, store):
    use(Raising())
    with pytest.raises(NoKeyringError):
        store.get("k")
    assert not store.delete("k")


def test_a_missing_keyring_is_not_called_locked(store):
    with pytest.raises(NoKeyringError, match="has none") as caught:
        store.get("k")
    assert not isinstance(caught.value, LockedKeyringError)


def test_a_deletion_that_a_locked_keyring_missed_holds_and_is_finished_later(use, store):
    backend = use(Working())
    store.put_all({"gone": "1", "renewed": "2", "kept": "3"})
    use(Raising())
    assert not store.delete("gone")
    assert not store.delete("renewed")
    use(backend)
    assert store.get("gone") is None
    store.put("renewed", "4")
    assert store.get("kept") == "3"
    assert backend.entries == {"renewed": "4", "kept": "3"}
    assert "gone" not in store.file.read_text()


def test_a_secret_leaves_the_file_once_the_keyring_takes_it(use, store):
    use(Raising())
    store.put("k", "old value")
    use(Working())
    store.put("k", "new value")
    assert store.get("k") == "new value"
    assert "value" not in store.file.read_text()


@pytest.mark.parametrize("content", ['{"version": 2}', "{broken"])
def test_a_file_that_cannot_be_understood_is_not_overwritten(use, store, content):
    use(Raising())
    store.file.parent.mkdir()
    store.file.write_text(content)
    with pytest.raises(CocoError, match=r"secrets\.json"):
        store.put("k", "v")
    assert store.file.read_text() == content
