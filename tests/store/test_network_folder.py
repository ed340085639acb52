"""SQLite's write-ahead log does not work over a network file system."""

import os
import sys
from contextlib import closing

import pytest

from coco_tui.store.database import Database
from coco_tui.util import posix

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="stands in for Linux's table of mounts")


@pytest.fixture
def mount(tmp_path, monkeypatch):
    def mount(system):
        device, table = tmp_path.stat().st_dev, tmp_path / "mountinfo"
        table.write_text(
            "1 0 999:1 / / rw - nfs other:/ rw\n"
            f"2 1 {os.major(device)}:{os.minor(device)} / /home rw shared:1 - {system} host:/home rw\n"
        )
        monkeypatch.setattr(posix, "_MOUNTS", table)

    return mount


def modes(path):
    with closing(Database(path)) as database:
        return [database.query(f"PRAGMA {name}")[0][0] for name in ("journal_mode", "synchronous")]


@pytest.mark.parametrize(("system", "expected"), [("ext4", ["wal", 1]), ("nfs4", ["delete", 2])])
def test_only_a_local_database_has_a_write_ahead_log(tmp_path, mount, system, expected):
    mount(system)
    assert modes(tmp_path / "coco.db") == modes(tmp_path / "coco.db") == expected


def test_an_existing_database_leaves_it_for_good_once_nobody_else_has_it_open(store, server, mount):
    path = store.database.path
    mount("nfs")
    assert modes(path)[0] == "wal"
    store.close()
    assert modes(path) == ["delete", 2]
    mount("ext4")
    assert modes(path) == ["delete", 2]
    assert store.servers.names() == {"weather"}
