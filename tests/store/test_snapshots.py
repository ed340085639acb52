import pytest

from coco_tui.contract.snapshot import Snapshot
from coco_tui.errors import CocoError
from coco_tui.store import snapshots


def snapshot(tool, errors=None):
    lists = {"tools": [{"name": tool, "inputSchema": {"type": "object"}}]}
    return Snapshot(
        revision="2025-11-25",
        server_info={},
        capabilities={},
        instructions=None,
        lists=lists,
        errors=errors or {},
    )


def documents(store):
    return store.database.query("SELECT count(*) FROM documents")[0][0]


def test_snapshots_count_back_from_the_newest_and_equal_ones_are_stored_once(store, server):
    for tool in "aab":
        store.snapshots.add(server.id, snapshot(tool))
    assert [store.snapshots.recent(server.id, back).lists["tools"][0]["name"] for back in range(3)] == list(
        "baa"
    )
    assert store.snapshots.recent(server.id, 3) is None
    assert documents(store) == 2


def test_a_baseline_outlives_its_server_until_it_is_unpinned(store, server):
    store.snapshots.add(server.id, snapshot("a"))
    store.snapshots.pin("@v1", snapshot("a"), "weather")
    store.servers.delete(server)
    pinned = store.snapshots.read(store.snapshots.find_pin("v1").document_id)
    assert pinned.lists["tools"][0]["name"] == "a"
    store.snapshots.unpin("v1")
    assert documents(store) == 0


@pytest.mark.parametrize(
    ("label", "errors", "message"), [("a b", {}, "not a label"), ("v1", {"prompts": "x"}, "must be whole")]
)
def test_a_baseline_needs_a_label_and_every_list(store, label, errors, message):
    with pytest.raises(CocoError, match=message):
        store.snapshots.pin(label, snapshot("a", errors), "")


def test_equal_sightings_take_two_rows_and_still_all_count(store, server):
    seen = [store.snapshots.add(server.id, snapshot(tool)) for tool in "b" + "a" * 20]
    assert len(store.snapshots.records(server.id)) == 3
    period = store.snapshots.timeline(server.id)[0]
    assert (period.first_seen, period.last_seen, period.times) == (seen[1].at, seen[-1].at, 20)
    names = [store.snapshots.recent(server.id, back).lists["tools"][0]["name"] for back in range(21)]
    assert "".join(names) == "a" * 20 + "b"


def test_a_contract_that_always_changes_is_forgotten_past_the_limit(store, server, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_RECORDS", 5)
    store.snapshots.pin("first", snapshot("0"), "")
    for number in range(9):
        store.snapshots.add(server.id, snapshot(str(number)))
    assert (len(store.snapshots.records(server.id)), documents(store)) == (5, 6)
    assert store.snapshots.recent(server.id, 4).lists["tools"][0]["name"] == "4"
