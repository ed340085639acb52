import pytest

from coco_tui.schema.refs import UnresolvedRef, lookup, subschemas

ROOT = {
    "$id": "https://example.test/a/root.json",
    "$defs": {
        "a/b~c": {"title": "escaped"},
        "a b": {"title": "spaced"},
        "anchored": {"$anchor": "here", "title": "anchored"},
        "old": {"$id": "#old", "title": "old"},
        "inner": {"$id": "inner.json", "title": "inner"},
    },
    "anyOf": [{"title": "first"}],
    "title": "root",
}


@pytest.mark.parametrize(
    ("ref", "title"),
    [
        ("#", "root"),
        ("#/$defs/a~1b~0c", "escaped"),
        ("#/%24defs/a%20b", "spaced"),
        ("#/anyOf/0", "first"),
        ("#here", "anchored"),
        ("#old", "old"),
        ("https://example.test/a/root.json#/anyOf/0", "first"),
        ("root.json#here", "anchored"),
        ("inner.json", "inner"),
    ],
)
def test_every_spelling_of_a_local_reference_resolves(ref, title):
    assert lookup(ROOT, ref)["title"] == title


@pytest.mark.parametrize(
    "ref", ["#/$defs/no", "#/anyOf/1", "#/anyOf/-1", "#/title/0", "#no", "other.json#/anyOf/0", "http://["]
)
def test_dangling_and_remote_references_are_refused(ref):
    with pytest.raises(UnresolvedRef):
        lookup(ROOT, ref)


def test_the_walk_finds_schemas_and_not_data():
    schema = {
        "properties": {"items": {"items": [True, {"not": {}}]}, "broken": 3},
        "default": {"properties": {"a": {}}},
        "dependencies": {"a": ["b"], "b": False},
    }
    assert [path for path, _ in subschemas(schema)] == [
        (),
        ("properties", "items"),
        ("properties", "items", "items", 0),
        ("properties", "items", "items", 1),
        ("properties", "items", "items", 1, "not"),
        ("dependencies", "b"),
    ]
