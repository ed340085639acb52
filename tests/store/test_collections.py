import pytest

from coco_tui.errors import CocoError
from coco_tui.store.collections import Collection, SavedCall


def saved(name, **fields):
    return SavedCall(name, "tools/call", "add", {"a": 2**70}, {"source": "stdio:x"}, ignore=[], **fields)


@pytest.fixture
def collections(store):
    for name in "abc":
        store.collections.add("smoke", saved(name))
    return store.collections


def test_calls_keep_their_order_through_every_edit(collections):
    collections.move("smoke", "c", 0)
    collections.rename("smoke", "z", call="a")
    collections.remove("smoke", "b")
    collections.add("smoke", saved("d"))
    collections.rename("smoke", "daily")
    assert collections.get("daily") == Collection("daily", [saved("c"), saved("z"), saved("d")])
    assert collections.sizes() == {"daily": 3}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda each: each.add("smoke", saved("a")), "already has"),
        (lambda each: each.add("a.json", saved("a")), "cannot name"),
        (lambda each: each.add("new", saved(" ")), "needs a name"),
        (lambda each: each.rename("smoke", "b", call="a"), "already has"),
        (lambda each: each.remove("smoke", "x"), "Its calls: a, b, c"),
        (lambda each: each.remove("fog"), "Saved: smoke"),
        (lambda each: each.put(Collection("smoke", [])), "exists"),
        (lambda each: each.put(Collection("smoke", [saved("x"), saved("x")]), replace=True), "already has"),
    ],
)
def test_a_refused_edit_changes_nothing(collections, edit, message):
    with pytest.raises(CocoError, match=message):
        edit(collections)
    assert (collections.sizes(), collections.call_names("smoke")) == ({"smoke": 3}, ["a", "b", "c"])


def test_a_saved_call_outlives_its_server(store, server):
    store.collections.add("smoke", saved("a", server_id=server.id))
    store.servers.delete(server)
    assert store.collections.get("smoke").calls == [saved("a")]
