"""Whatever a log holds, each reader gives its answer or a CocoError, and they agree on what is there."""

from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from coco_tui.capture.check_report import check_report
from coco_tui.capture.checks import LogChecker
from coco_tui.capture.frames_diff import diff_frames
from coco_tui.capture.parallel_stats import count_file
from coco_tui.capture.record_formatter import RecordFormatter
from coco_tui.capture.recorded_contract import snapshot_in
from coco_tui.capture.replay_script import read_script
from coco_tui.errors import CocoError
from coco_tui.reports.gate import Gate
from coco_tui.reports.render import render
from coco_tui.rules.registry import LEVELS
from coco_tui.util.jsonvalue import dumps, loads
from coco_tui.wire.filter import OPERATORS, LogFilter
from coco_tui.wire.index import LogIndex
from coco_tui.wire.logfile import LogFile
from coco_tui.wire.records import RecordKind
from tests.support.sample_frames import ID, SERVER_FRAMES
from tests.support.strategies import ODD_TEXT, damaged, damaged_text
from tests.wire.logs import answer, ask, event, frame, save, selected

_PARAMS = {
    "name": "work",
    "arguments": {"region": "eu"},
    "taskId": "t",
    "task": {},
    "capabilities": {"roots": {}},
    "requestState": "s",
    "inputResponses": {"q": {"action": "decline"}},
}
LINES = [
    event("connect", session_id="a"),
    event("http", status="200"),
    event("invalid_json", text="x", dir="s2c"),
]
for number, (method, said) in enumerate(SERVER_FRAMES.items()):
    LINES.append(ask(number, method, _PARAMS, session_id="a"))
    LINES += [
        frame("s2c", loads(dumps(each).replace(dumps(ID), str(number))), session_id="a") for each in said
    ]
LINES += [answer("s1", {"action": "decline"}, "c2s", session_id="a"), event("hangup", exchange_id="e")]

_TIMES = st.sampled_from(
    ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "0001-01-01", "2026-12-01T10:00"]
)
LOGS = (
    damaged([loads(line) for line in LINES]).map(lambda lines: "\n".join(map(dumps, lines)).encode())
    | damaged_text(b"\n".join(LINES).decode()).map(str.encode)
    | st.lists(st.sampled_from(LINES) | st.binary(max_size=9)).map(b"\n".join)
    | st.tuples(_TIMES, st.integers(1, 9)).map(
        lambda edit: b"\n".join(LINES).replace(b"2026-12-01T10:00:00+00:00", edit[0].encode(), edit[1])
    )
    | st.tuples(st.integers(0, 9999), st.binary(max_size=3)).map(
        lambda edit: (text := b"\n".join(LINES))[: edit[0]] + edit[1] + text[edit[0] :]
    )
)
_WORDS = [
    *(f"{name}:" for name in OPERATORS),
    *"()[]{}*+?|\\^$. 1a",
    "(?",
    "[[",
    "{9999999999}",
    "(?u)",
    "c2s",
    "res",
]
FILTERS = st.lists(st.sampled_from(_WORDS) | ODD_TEXT, max_size=6).map("".join)


@given(LOGS, FILTERS)
def test_every_reader_takes_any_log_and_loses_no_record(tmp_path_factory, data, query):
    folder = tmp_path_factory.getbasetemp()
    sound, path = save(folder / "sound", LINES), save(folder / "odd", [data])
    with path.open("rb") as file:
        index = LogIndex(file.fileno())
        while index.scan():
            pass
        assert len(index) == data.count(b"\n") + 1
        assert all(index.summary(number).arrow for number in range(len(index)))
        kinds = [index.record(number).kind for number in range(len(index))]
        with suppress(CocoError):
            assert set(selected(LogFilter.parse(query), index)) <= set(range(len(index)))
    try:
        stretches = list(LogFile(path))
    except CocoError:
        assert set(kinds) <= {RecordKind.DAMAGED, RecordKind.BLANK}
        return
    listing, checks, stats = RecordFormatter(LogFilter(), False), LogChecker(), count_file(LogFile(path))
    [(text, skipped)] = [listing.render(*stretch) for stretch in stretches]
    assert text.encode().count(b"\n") + len(skipped) == len(kinds) - kinds.count(RecordKind.BLANK)
    assert len(skipped) == stats.damaged_count
    checks.feed(stretches[0][0])
    checks.finish()
    assert checks.frames == stats.summary().frames
    dumps([stats.to_json(), check_report("log", checks, Gate(LEVELS)).data()])
    dumps([[step.call.params, step.reply, step.id] for step in read_script(path).steps])
    assert not diff_frames(path, path).differs
    difference = diff_frames(sound, path)
    dumps([difference.to_json(), render(difference.report(), "text")])
    with suppress(CocoError):
        dumps(snapshot_in(path).to_json())
