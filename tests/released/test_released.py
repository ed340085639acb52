"""What a release stored opens whole. Each folder here holds files as that release wrote them.

They come from the mock server, with made-up secrets. Never rewrite them: add a folder for a new release.
`history.jsonl` is what the release printed for its database.
"""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from coco_tui.board.rows import stored_rows
from coco_tui.capture.recorded_contract import snapshot_in
from coco_tui.collections import file_format
from coco_tui.contract.diff import diff
from coco_tui.contract.snapshot import Snapshot
from coco_tui.store.store import Store
from coco_tui.util import paths
from tests.capture.commands import expect, report

RELEASE = Path(__file__).with_name("0.1.0")
DIGEST = "sha256:c45c40d601180f3b80667ce875945760493cf8ae07f991da455263b278054a72"


@pytest.fixture
def database():
    paths.data_dir().mkdir(parents=True)
    shutil.copy(RELEASE / "secrets.json", paths.secrets_file())
    paths.default_database().write_bytes(gzip.decompress((RELEASE / "coco.db.gz").read_bytes()))
    return paths.default_database()


@pytest.fixture
def store(database):
    with closing(Store()) as store:
        yield store


def read(name):
    return json.loads((RELEASE / name).read_bytes())


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_the_migrations_keep_every_row(database):
    with closing(sqlite3.connect(database)) as connection:
        names = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        cursors = {name: connection.execute(f"SELECT * FROM {name}") for (name,) in names}
        before = {
            f"SELECT {', '.join(column[0] for column in cursor.description)} FROM {name}": cursor.fetchall()
            for name, cursor in cursors.items()
        }
    assert sum(map(len, before.values())) > 20
    with closing(Store()) as store:
        assert {sql: store.database.query(sql) for sql in before} == before


def test_the_servers_have_their_secrets_and_their_last_checkup(store):
    weather, billing = map(store.servers.reveal, store.servers.all())
    assert weather.command == ("python", "-m", "coco_mock")
    assert weather.env == {"API_KEY": "fixture-key-4f9a1c77e2b0"}
    assert billing.headers == {"Authorization": "Bearer fixture-token-81d3b6a09c55"}
    assert stored_rows(store)[0].health == "up"


def test_the_history_reads_as_it_did_and_can_be_searched(store):
    printed = expect(0, "history", "--format", "jsonl").stdout
    assert lines(printed) == lines((RELEASE / "history.jsonl").read_text(encoding="utf-8"))
    assert list(store.calls.ids(query="tromsø")) == [2]


def test_its_calls_count_as_unmasked_so_that_an_export_masks_them(store):
    assert {store.calls.get(each).record.is_masked for each in store.calls.ids()} == {False}


def test_a_contract_keeps_its_digest_wherever_it_was_stored(store):
    file, snapshots = Snapshot.from_json(read("snapshot.json")), store.snapshots
    assert file.to_json() == read("snapshot.json")
    others = [
        snapshots.recent(1),
        snapshots.read(snapshots.find_pin("v1").document_id),
        store.health_checks.contract(1),
        snapshot_in(RELEASE / "capture.jsonl"),
    ]
    assert [each.digest() for each in (file, *others)] == [DIGEST] * 5
    assert [diff(file, each).changes for each in others] == [[]] * 4
    snapshots.add(1, file, snapshots.records(1)[0].client)
    assert [(each.digest, each.times) for each in snapshots.timeline(1)] == [(DIGEST, 4)]


def test_the_collection_is_the_same_in_the_database_and_in_its_file(store):
    stored, filed = store.collections.get("smoke"), file_format.read(RELEASE / "collection.json")
    assert file_format.to_json(stored) == file_format.to_json(filed) == read("collection.json")


def test_the_capture_is_read_to_its_end():
    found = report("stats", RELEASE / "capture.jsonl")
    assert (found["summary"]["damaged"], found["summary"]["connects"]) == (0, 1)
    assert [each["count"] for each in found["requests"]] == [1] * 5
