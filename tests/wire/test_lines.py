from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from coco_tui.protocol.lines import LineSplitter
from coco_tui.util import limits


@given(st.lists(st.binary(max_size=12).map(lambda line: line.replace(b"\n", b""))), st.integers(1, 40))
def test_lines_are_the_same_in_chunks_of_any_size_and_a_long_one_is_reported_once(lines, size):
    stream, seen = b"".join(line + b"\n" for line in lines) + b"last", []
    splitter = LineSplitter(seen.append, lambda _: seen.append(None))
    with patch.object(limits, "MESSAGE_BYTES", 8):
        for start in range(0, len(stream), size):
            splitter.feed(stream[start : start + size])
            assert splitter.held <= 8
        splitter.end_line()
        splitter.end_line()
    assert seen == [*(line if len(line) <= 8 else None for line in lines), b"last"]
