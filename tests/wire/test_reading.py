import os
import re
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coco_tui.errors import CocoError
from coco_tui.util import posix
from coco_tui.wire import filter as filter_module
from coco_tui.wire import index as index_module
from coco_tui.wire.filter import LogFilter
from coco_tui.wire.index import LogIndex
from coco_tui.wire.logfile import LogFile
from coco_tui.wire.recorder import Recorder
from coco_tui.wire.records import RecordKind, parse
from tests.wire.logs import START, answer, ask, event, frame, message, refuse, save, selected, tell

PAIR = [ask(1), answer(1, ms=12)]
SAVED = {
    "clean": b"\n".join(PAIR) + b"\n",
    "bom": b"\xef\xbb\xbf" + b"\n".join(PAIR) + b"\n",
    "crlf": b"\r\n".join(PAIR) + b"\r\n",
    "no last line feed": b"\n".join(PAIR),
    "torn": b"\n".join([*PAIR, ask(2)[:-1]]),
}


@pytest.fixture
def indexed(tmp_path):
    descriptor = os.open(tmp_path / "log", os.O_RDWR | os.O_CREAT | os.O_APPEND)
    index = LogIndex(descriptor)

    def append(data):
        os.write(descriptor, data)
        while index.scan():
            pass
        return index

    yield append
    os.close(descriptor)


@pytest.mark.parametrize("form", SAVED)
def test_both_readers_take_a_file_as_people_save_it(form, indexed, tmp_path):
    index = indexed(SAVED[form])
    log = LogFile(tmp_path / "log")
    assert [parse(line).line for line in index.read_chunk(0)] == PAIR
    assert [parse(line).line for lines, _ in log for line in lines] == PAIR
    assert index.summary(1).latency == "12 ms"
    assert (index.has_partial_line, log.partial_line) == ((True, 2) if form == "torn" else (False, None))


def test_a_comment_is_no_damage(indexed):
    index = indexed(b"\n".join([b"# from staging", PAIR[0], b"  // slow", PAIR[1]]))
    assert [index.record(n).kind for n in range(len(index))] == ["blank", "req", "blank", "res"]
    assert index.summary(0).detail == "# from staging"


def test_blank_and_damaged_lines_keep_their_numbers(indexed):
    index = indexed(b"\n".join([PAIR[0], b"", b'{"ts":', b"[1]", PAIR[1], b""]))
    assert [index.record(n).kind for n in range(len(index))] == ["req", "blank", "damaged", "damaged", "res"]
    assert index.partner(4) == 0
    assert index.read_chunk(5) == []


@given(st.lists(st.integers(1, 150), min_size=1), st.sampled_from([b"\n", b"\r\n"]))
def test_a_growing_file_gives_the_same_lines_however_it_is_cut(tmp_path_factory, sizes, ending):
    data = ending.join([*PAIR, *PAIR, b""])
    with (tmp_path_factory.mktemp("grow") / "log").open("a+b", buffering=0) as file:
        index = LogIndex(file.fileno())
        for size in [*sizes, len(data)]:
            file.write(data[:size])
            data = data[size:]
            while index.scan():
                pass
        assert index.read_chunk(0) == PAIR * 2


def test_a_line_longer_than_a_stretch_is_read_whole(indexed, monkeypatch):
    monkeypatch.setattr(index_module, "SCAN_BYTES", 16)
    assert indexed(SAVED["clean"]).line(1) == PAIR[1]


def test_a_long_line_is_read_twice_however_it_grows_and_never_again_to_be_shown(indexed, monkeypatch):
    sizes, read_at = [], posix.read_at
    monkeypatch.setattr(posix, "read_at", lambda *place: sizes.append(len(data := read_at(*place))) or data)
    monkeypatch.setattr(index_module, "SCAN_BYTES", 1000)
    line = answer(1, {"text": "x" * 10**6, "isError": True}, ms=12) + b"\n"
    index = indexed(PAIR[0] + b"\n")
    for start in range(0, len(line), 10**5):
        indexed(line[start : start + 10**5])
    summary = index.summary(1)
    assert (summary.title, summary.latency, summary.detail[:12]) == (
        "result isError",
        "12 ms",
        '{"text": "xx',
    )
    assert sum(sizes) < 2.1 * len(line)


def test_an_index_notices_that_its_file_was_emptied(indexed, tmp_path):
    index = indexed(SAVED["clean"])
    assert not index.has_shrunk
    os.truncate(tmp_path / "log", 0)
    assert index.has_shrunk


def test_following_waits_for_whole_lines_and_starts_again_after_a_cut(tmp_path):
    path = tmp_path / "log"
    path.write_bytes(PAIR[0])
    stretches = (read_chunk for read_chunk in LogFile(path, follow=True) if read_chunk[0])
    assert next(stretches) == ([PAIR[0]], 0)
    with path.open("ab") as file:
        file.write(b"\n" + PAIR[1] + b"\n" + PAIR[0][:9])
    assert next(stretches) == ([PAIR[1] + b"\n"], 1)
    save(path, [event("x")])
    assert next(stretches) == ([event("x") + b"\n"], 0)


@pytest.mark.parametrize("data", [b'{\n"tools": []\n}\n', SAVED["clean"].decode().encode("utf-16")])
def test_a_file_of_another_kind_is_refused(tmp_path, data):
    (tmp_path / "log").write_bytes(data)
    with pytest.raises(CocoError, match="is not a capture"):
        list(LogFile(tmp_path / "log"))


def test_lines_that_end_in_cr_alone_are_refused_by_name(tmp_path):
    (tmp_path / "log").write_bytes(b"\r".join(PAIR))
    with pytest.raises(CocoError, match="CR alone"):
        list(LogFile(tmp_path / "log"))


def test_a_recorded_frame_keeps_its_bytes_on_one_line():
    lines = []
    recorder = Recorder(lines.append, clock=lambda: 1_000_123_000)
    recorder.label_frames(session_id="s")
    recorder.frame("s2c", "http", b'{"id":1.10,\r\n"result":"\\ud83d"}')
    assert lines == [
        b'{"ts":"1970-01-01T00:00:01.000123Z","dir":"s2c","transport":"http",'
        b'"frame":{"id":1.10,  "result":"\\ud83d"},"meta":{"session_id":"s"}}\n'
    ]
    assert (parse(lines[0]).kind, parse(lines[0]).id) == (RecordKind.RESULT, b"1.10")


TRAFFIC = [
    event("stderr", text="Oslo is slow", session_id="abc"),
    ask(1, "resources/list", ms=1000, session_id="abc"),
    answer(1, {"city": "oslo"}, ms=2000, session_id="abc"),
    tell("notifications/resources/list_changed", direction="s2c", ms=3000),
    frame("c2s", [message(id="two", method="ping")], ms=4000),
    refuse("two", ms=5000),
]


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [
        (LogFilter.parse("oslo"), [0, 2]),
        (LogFilter.parse('[{"jsonrpc'), [4]),
        (LogFilter.parse("method:resources/list"), [1, 2, 3]),
        (LogFilter.parse("method:ping"), [4, 5]),
        (LogFilter.parse("id:two dir:c2s"), [4]),
        (LogFilter.parse("id:1"), [1, 2]),
        (LogFilter.parse("method:resources/list oslo"), [2]),
        (LogFilter.parse("a{99999999999}"), []),
        (LogFilter.parse("kind:res"), [2, 5]),
        (LogFilter.parse("kind:stderr"), [0]),
        (LogFilter.parse("session:a"), [0, 1, 2]),
        (LogFilter(method="resources/list", is_exact=True), [1, 2]),
        (LogFilter(kind="resp", is_exact=True), [2]),
        (LogFilter(kind="notif", is_exact=True), [3]),
        (LogFilter(re.compile(b"stdio|Oslo"), is_exact=True), [0]),
        (LogFilter(re.compile(rb"^\["), is_exact=True), [4]),
        (LogFilter(only="events"), [0]),
        (LogFilter(since=START + timedelta(seconds=2), until=START + timedelta(seconds=3)), [2, 3]),
    ],
)
def test_a_filter_selects_its_lines(indexed, chosen, expected):
    assert selected(chosen, indexed(b"\n".join(TRAFFIC))) == expected


def test_a_pattern_that_backtracks_badly_is_given_up(indexed):
    index = indexed(event("stderr", text="a" * 80))
    assert LogFilter.parse('(a|aa)+"').select(index, 0) == ([0], 1)
    with pytest.raises(CocoError, match="takes too long"):
        LogFilter.parse(r"(a|aa)+\d").select(index, 0)


def test_a_slow_pattern_gives_way_between_lines(indexed, monkeypatch):
    monkeypatch.setattr(filter_module, "_TIME_SLICE_SECONDS", -1)
    index = indexed(b"\n".join(TRAFFIC))
    assert [LogFilter.parse("os+lo").select(index, first) for first in (0, 1)] == [([0], 1), ([], 2)]
