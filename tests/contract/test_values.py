from coco_tui.contract.values import ABSENT, compare, same


def listed(before, after):
    return [(each.kind, each.path) for each in compare(before, after).differences]


def test_differences_are_listed_by_path():
    assert listed({"a": [1, {"b": 2}], "c": None}, {"a": [1, {"b": 3}], "d": None}) == [
        ("changed", ("a", 1, "b")),
        ("removed", ("c",)),
        ("added", ("d",)),
    ]
    assert listed({}, []) == [("changed", ())]


def test_equality_is_that_of_json():
    assert same({"a": 1, "b": [2]}, {"b": [2.0], "a": 1})
    assert not same([{"a": 1}], [{"a": True}])


def test_an_inserted_item_does_not_shift_the_rest():
    assert compare([1, 2, 3], [1, 9, 2, 3]).differences == [((1,), ABSENT, 9)]
    assert listed([1, 2, 3], [2, 3]) == [("removed", (0,))]


def test_the_list_stops_at_its_limit_and_says_so():
    assert compare([0] * 9, [1] * 9, limit=2).to_json() == {
        "differences": [{"kind": "changed", "path": f"$[{n}]", "before": 0, "after": 1} for n in range(2)],
        "truncated": True,
    }
    assert not compare([0], [1], limit=1).truncated


def test_depth_needs_no_stack():
    before, after = 1, 2
    for _ in range(5000):
        before, after = [before], [after]
    assert listed(before, after) == [("changed", (0,) * 5000)]
