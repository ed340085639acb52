import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from coco_tui.store.database import Database, StoreError
from coco_tui.store.store import Store
from tests.support.history import record

WRITER = """
import sys
from pathlib import Path
from coco_tui.config.server_spec import ServerSpec
from coco_tui.store.store import Store
from tests.support.history import record

store = Store(Path(sys.argv[1]))
server = store.servers.save(ServerSpec(command=(sys.argv[2],)))
for number in range(int(sys.argv[3])):
    store.calls.add(server.id, record(text="x" * int(sys.argv[4])))
    print(number + 1, flush=True)
"""


def start_writer(pytestconfig, *arguments):
    command = [sys.executable, "-c", WRITER, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, cwd=pytestconfig.rootpath)


def test_a_killed_writer_loses_no_finished_call(tmp_path, pytestconfig):
    with start_writer(pytestconfig, tmp_path / "coco.db", "a", 500, 300_000) as writer:
        for _ in range(20):
            last = writer.stdout.readline()
        writer.kill()
        finished = int((last + writer.stdout.read()).split()[-1])
    with closing(Store(tmp_path / "coco.db")) as store:
        assert store.database.query("PRAGMA integrity_check") == [("ok",)]
        assert len(store.calls.ids()) - finished in (0, 1)
        assert store.calls.ids(query="xxx") == store.calls.ids()


def test_several_processes_create_and_write_one_database_at_once(tmp_path, pytestconfig):
    writers = [start_writer(pytestconfig, tmp_path / "coco.db", name, 100, 10) for name in "abcd"]
    assert [writer.communicate()[0].split()[-1] for writer in writers] == [b"100"] * 4
    with closing(Store(tmp_path / "coco.db")) as store:
        assert [len(store.calls.ids(server.id)) for server in store.servers.all()] == [100] * 4


def test_a_full_disk_is_explained_and_loses_nothing(store, server):
    store.calls.add(server.id, record())
    store.database.query("PRAGMA max_page_count = 1")
    with pytest.raises(StoreError, match="Free some disk space"):
        store.calls.add(server.id, record(text="x" * 200_000))
    store.database.query("PRAGMA max_page_count = 10000")
    store.calls.add(server.id, record(text="x" * 200_000))
    assert list(store.calls.ids()) == list(store.calls.ids(query="echo")) == [2, 1]


def test_a_call_for_a_server_that_another_coco_deleted_is_explained(store, server):
    store.servers.delete(server)
    with pytest.raises(StoreError, match="deleted this server"):
        store.calls.add(server.id, record())


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def newer(path):
    Database(path).close()
    run_sql(path, "PRAGMA user_version = 99")


def cut_short(path):
    Database(path).close()
    path.write_bytes(path.read_bytes()[:20_000])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.write_text("my notes\n" * 100), "not a database\nThe file was not changed"),
        (cut_short, "malformed\nThe file was not changed"),
        (lambda path: run_sql(path, "CREATE TABLE calls (x)"), "another program's"),
        (lambda path: run_sql(path, "PRAGMA application_id = 7"), "another program's"),
        (newer, "newer Coco"),
    ],
)
def test_an_unusable_file_is_explained_and_left_alone(tmp_path, make, message):
    path = tmp_path / "coco.db"
    make(path)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=message):
        Database(path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_a_new_database_is_private(store):
    assert store.database.path.stat().st_mode & 0o077 == 0


async def test_writes_are_made_in_order(store, server):
    writes = [store.write(store.calls.add, server.id, record(name=name)) for name in "abc"]
    await writes[-1]
    assert [store.calls.summary(each).name for each in store.calls.ids()] == ["c", "b", "a"]
