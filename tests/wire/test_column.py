import tempfile
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coco_tui.wire import int_column
from coco_tui.wire.int_column import IntColumn

NUMBERS = st.integers(-1, 2**62)


@given(
    st.lists(st.tuples(st.lists(NUMBERS, min_size=1, max_size=9), st.integers(0, 99), NUMBERS), max_size=9)
)
def test_it_holds_what_a_list_would(steps):
    ours, plain = IntColumn(), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(int_column, "KEPT", 4)
        for values, place, value in steps:
            for each in (ours, plain):
                each.extend(values)
                each[place % len(each)] = value
            assert ours[-1] == plain[-1]
            assert [ours[index] for index in range(len(ours))] == plain


def test_memory_stays_flat():
    values = IntColumn()
    tracemalloc.start()
    for start in range(0, 400_000, 1000):
        values.extend(range(start, start + 1000))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (values[7], values[399_999], held < 500_000) == (7, 399_999, True)


def test_without_a_disk_nothing_is_lost(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "/no/such/folder")
    values = IntColumn(range(int_column.KEPT + 1))
    values.extend([5])
    assert (values[3], values[-1], len(values)) == (3, 5, int_column.KEPT + 2)
