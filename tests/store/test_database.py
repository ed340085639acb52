import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from coco_tui.store.database import Database, StoreError
from coco_tui.store.library import Library
from tests.support.history import record

WRITER = """
import sys
from pathlib import Path
from coco_tui.server_spec import ServerSpec
from coco_tui.store.library import Library
from tests.support.history import record

library = Library(Path(sys.argv[1]))
server = library.servers.save(ServerSpec(command=(sys.argv[2],)))
for number in range(int(sys.argv[3])):
    library.calls.add(server.id, record(text="x" * int(sys.argv[4])))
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
    with closing(Library(tmp_path / "coco.db")) as library:
        assert library.database.query("PRAGMA integrity_check") == [("ok",)]
        assert len(library.calls.ids()) - finished in (0, 1)
        assert library.calls.ids(query="xxx") == library.calls.ids()


def test_several_processes_create_and_write_one_database_at_once(tmp_path, pytestconfig):
    writers = [start_writer(pytestconfig, tmp_path / "coco.db", name, 100, 10) for name in "abcd"]
    assert [writer.communicate()[0].split()[-1] for writer in writers] == [b"100"] * 4
    with closing(Library(tmp_path / "coco.db")) as library:
        assert [len(library.calls.ids(server.id)) for server in library.servers.all()] == [100] * 4


def test_a_full_disk_is_explained_and_loses_nothing(library, server):
    library.calls.add(server.id, record())
    library.database.query("PRAGMA max_page_count = 1")
    with pytest.raises(StoreError, match="Free some disk space"):
        library.calls.add(server.id, record(text="x" * 200_000))
    library.database.query("PRAGMA max_page_count = 10000")
    library.calls.add(server.id, record(text="x" * 200_000))
    assert list(library.calls.ids()) == list(library.calls.ids(query="echo")) == [2, 1]


def test_a_call_for_a_server_that_another_coco_deleted_is_explained(library, server):
    library.servers.delete(server)
    with pytest.raises(StoreError, match="deleted this server"):
        library.calls.add(server.id, record())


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


def test_a_new_database_is_private(library):
    assert library.database.path.stat().st_mode & 0o077 == 0


async def test_writes_are_made_in_order(library, server):
    writes = [library.write(library.calls.add, server.id, record(name=name)) for name in "abc"]
    await writes[-1]
    assert [library.calls.summary(each).name for each in library.calls.ids()] == ["c", "b", "a"]
