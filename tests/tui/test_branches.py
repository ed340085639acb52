import weakref

from hypothesis import given
from hypothesis import strategies as st

from coco_tui.tui.response.payload import payload_branch
from coco_tui.tui.toolkit.rows.tree_rows import TreeRows

VALUES = st.recursive(st.integers(0, 9), lambda inner: st.lists(inner, min_size=1, max_size=4), max_leaves=30)
MOVES = st.lists(st.tuples(st.integers(0, 40), st.sampled_from(["toggle_fold", "unfold_all", "fold_all"])))


def shown(value):
    document = TreeRows(payload_branch(value))
    document.fit(10)
    return document


def walk(branch):
    for index in range(branch.entry_count):
        yield branch, index
        if index in branch.unfolded:
            yield from walk(branch.unfolded[index])


@given(st.lists(VALUES, min_size=1, max_size=5), MOVES)
def test_rows_are_found_where_a_walk_from_the_top_finds_them(value, moves):
    document = shown(value)
    for row, action in moves:
        document.move_to(row)
        getattr(document, f"action_{action}")()
        while document.advance_work():
            pass
        places = list(walk(document.root))
        assert [document.root.locate(row) for row in range(document.count)] == places
        assert [branch.row_of(index) for branch, index in places] == list(range(len(places)))


def test_a_dropped_document_is_freed_without_the_collector():
    document = shown({"rows": [[1], [2]], "text": "word " * 100})
    while document.advance_work():
        pass
    branches = [weakref.ref(branch) for branch, _ in walk(document.root)]
    assert len({id(each()) for each in branches}) > 1
    del document
    assert not any(each() for each in branches)
