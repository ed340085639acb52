import pytest
from hypothesis import given
from hypothesis import strategies as st

from coco_tui.client.failures import Failure
from coco_tui.client.transports.sse_parser import SseEvent, SseParser
from coco_tui.util import limits

LINES = st.text(st.sampled_from("a :{é\u2028\u2029\x85\x0b\x0c\x1c"), min_size=1, max_size=6)
EVENTS = st.tuples(st.sampled_from(["", "message", "endpoint"]), st.lists(LINES, min_size=1, max_size=3))


@given(
    st.lists(EVENTS, max_size=4),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\ufeff"]),
    st.data(),
)
def test_any_line_end_and_any_chunk_boundaries_give_the_same_events(events, end, mark, data):
    lines = []
    for number, (name, parts) in enumerate(events):
        lines += [*(f"data: {part}" for part in parts), ": comment", f"id:{number}"]
        lines += [f"event: {name}", ""] if name else ["", ""]
    stream = (mark + "".join(line + end for line in lines)).encode()
    cuts = sorted(data.draw(st.lists(st.integers(0, len(stream)), max_size=30)))
    expected = [SseEvent(name or "message", "\n".join(parts).encode()) for name, parts in events]
    for places in (cuts, range(len(stream))):
        parser = SseParser()
        chunks = [stream[start:stop] for start, stop in zip([0, *places], [*places, None], strict=True)]
        assert [event for chunk in chunks for event in parser.feed(chunk)] == expected
        assert parser.last_id == (b"%d" % (len(events) - 1) if events else b"")


def test_an_empty_event_only_primes_resumption():
    parser = SseParser()
    assert parser.feed(b"id: 7\nretry: 250\ndata:\n\nretry: soon\n\n") == []
    assert (parser.last_id, parser.retry) == (b"7", 0.25)


def test_an_unfinished_event_is_dropped_with_its_id():
    parser = SseParser()
    parser.feed(b"id: 1\ndata: a\n\nid: 2\ndata: b\n")
    parser.restart()
    assert parser.feed(b"data: c\n\n") == [SseEvent("message", b"c")]
    assert parser.last_id == b"1"


def test_many_short_data_lines_count_towards_the_size_limit(monkeypatch):
    monkeypatch.setattr(limits, "MESSAGE_BYTES", 100)
    assert len(SseParser().feed(b"data: 123456789\n\n" * 50)) == 50
    with pytest.raises(Failure, match="above"):
        SseParser().feed(b"data: 123456789\n" * 50)
