"""A Coco that is killed between the database and the secret store leaves no secret behind."""

import subprocess
import sys
from contextlib import closing

import pytest

from coco_tui.config.server_spec import ServerSpec
from coco_tui.secrets.secret_store import SecretStore
from coco_tui.store.store import Store

KILLED = """
import os, signal, sys
from dataclasses import replace
from pathlib import Path
from coco_tui.secrets.secret_store import SecretStore
from coco_tui.config.server_spec import ServerSpec
from coco_tui.store.store import Store

def die(*arguments):
    os.kill(os.getpid(), signal.SIGKILL)

secrets = SecretStore(Path("secrets.json"), use_keyring=False)
servers = Store(Path("coco.db"), secrets).servers
spec = ServerSpec(name="new", url="https://example.com", bearer_token="orphan-token")
put_all = secrets.put_all
"""


@pytest.mark.parametrize(
    "steps",
    [
        "secrets.put_all = lambda values: die(put_all(values)); servers.add_all([spec])",
        "os.replace = die; servers.add_all([spec])",
        "saved = servers.save(spec); secrets.delete = die; servers.delete(saved)",
        "old = servers.save(spec); secrets.delete = die; servers.save(replace(spec, bearer_token=''), old)",
    ],
    ids=["import", "draft", "delete", "edit"],
)
def test_the_next_start_clears_what_a_killed_coco_left(store, tmp_path, steps):
    spec = ServerSpec(name="kept", url="https://example.com", bearer_token="kept-token")
    kept = store.servers.save(spec)
    with closing(Store(tmp_path / "other.db", store.secrets)) as other:
        elsewhere = other.servers.save(spec)

    def is_left():
        return any(b"orphan-token" in path.read_bytes() for path in tmp_path.glob("*secrets*"))

    assert subprocess.run([sys.executable, "-c", KILLED + steps], cwd=tmp_path).returncode == -9
    assert is_left()
    Store(tmp_path / "coco.db", SecretStore(tmp_path / "secrets.json", use_keyring=False)).close()
    assert not is_left()
    assert store.servers.secrets_of(kept) == store.servers.secrets_of(elsewhere) == ["kept-token"]


def test_a_kill_during_an_edit_leaves_the_old_settings_with_the_old_secrets(store, tmp_path):
    old = store.servers.save(ServerSpec(name="new", url="https://old.example.com", bearer_token="old-token"))
    steps = "secrets.put_all = lambda values: die(put_all(values)); servers.save(spec, servers.find('new'))"
    assert subprocess.run([sys.executable, "-c", KILLED + steps], cwd=tmp_path).returncode == -9
    spec = store.servers.reveal(old)
    assert (spec.url, spec.bearer_token) == ("https://old.example.com", "old-token")
    store.servers.delete_orphaned_secrets()
    assert "orphan-token" not in store.secrets.file.read_text()
