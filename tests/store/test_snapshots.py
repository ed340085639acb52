import pytest

from coco_tui.contract.snapshot import Snapshot
from coco_tui.errors import CocoError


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


def documents(library):
    return library.database.query("SELECT count(*) FROM documents")[0][0]


def test_snapshots_count_back_from_the_newest_and_equal_ones_are_stored_once(library, server):
    for tool in "aab":
        library.snapshots.add(server.id, snapshot(tool))
    assert [library.snapshots.recent(server.id, back).lists["tools"][0]["name"] for back in range(3)] == list(
        "baa"
    )
    assert library.snapshots.recent(server.id, 3) is None
    assert documents(library) == 2


def test_a_baseline_outlives_its_server_until_it_is_unpinned(library, server):
    library.snapshots.add(server.id, snapshot("a"))
    library.snapshots.pin("@v1", snapshot("a"), "weather")
    library.servers.delete(server)
    pinned = library.snapshots.read(library.snapshots.find_pin("v1").document_id)
    assert pinned.lists["tools"][0]["name"] == "a"
    library.snapshots.unpin("v1")
    assert documents(library) == 0


@pytest.mark.parametrize(
    ("label", "errors", "message"), [("a b", {}, "not a label"), ("v1", {"prompts": "x"}, "must be whole")]
)
def test_a_baseline_needs_a_label_and_every_list(library, label, errors, message):
    with pytest.raises(CocoError, match=message):
        library.snapshots.pin(label, snapshot("a", errors), "")
