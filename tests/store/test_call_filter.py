import time
from contextlib import closing
from datetime import datetime

import pytest

from coco_tui.client.call_labels import labelled_calls
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError
from coco_tui.secrets.masking import Masker
from coco_tui.store.call_filter import parse_filter
from coco_tui.store.store import Store
from tests.support.history import coco, record


@pytest.fixture
def calls(tmp_path):
    with closing(Store(tmp_path / "coco.db")) as store:
        store.servers.save(ServerSpec(name="one", command=("one",)))
        yield store.calls


@pytest.fixture
def four(calls):
    calls.add(
        1, record("get", at=datetime(2020, 3, 1, 23, 59).timestamp(), output='{"stderr":"Cache\\nmiss"}')
    )
    calls.add(1, record("get_all", status="tool_error", at=datetime(2020, 3, 2).timestamp()))
    calls.add(1, record("file:///a?[1]", status="failed", at=time.time() - 7200))
    calls.add(1, record("get", status="cancelled", at=time.time()))
    return calls


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("status:error", [3, 2]),
        ("status:ok,canc", [4, 1]),
        ("status:", [4, 3, 2, 1]),
        ("tool:get", [4, 1]),
        ("tool:ge", [4, 2, 1]),
        ("tool:get status:error", []),
        ("tool:file:///a?[1]", [3]),
        ("since:1h", [4]),
        ("until:2020-03-01", [1]),
        ("date:2020-03-02", [2]),
        ("since:2020-03-01T23:59:30 until:1h", [3, 2]),
        ("miss", [1]),
        ("stderr", []),
        ("tool:get* cache status:ok", [1]),
    ],
)
def test_terms_and_words_narrow_the_calls(four, text, ids):
    assert list(four.ids(1, *parse_filter(text))) == ids


@pytest.mark.parametrize("text", ["status:great", "since:soon", "until:2020-13-01", "date:0001-01-01"])
def test_a_wrong_term_is_named(text):
    with pytest.raises(CocoError, match=text.partition(":")[2]):
        parse_filter(text)


@pytest.mark.parametrize(
    ("flags", "ids"),
    [("--status error --until 2020-03-02", ["2"]), ("--tool get --since 1d", ["4"]), ("--tool ge", [])],
)
def test_the_command_has_the_same_filters(four, tmp_path, flags, ids):
    listed = coco("history", "--db", tmp_path / "coco.db", "--text", *flags.split())
    assert (listed.returncode, [line.split()[0] for line in listed.stdout.splitlines()]) == (0, ids)


def test_the_values_that_differ_come_first_without_what_they_share(calls):
    for name in ("a.txt", "b.txt"):
        arguments = {
            "body": "x" * 500,
            "password": "hunter-two",
            "to": {"path": f"/srv/project/notes/{name}"},
        }
        calls.add(1, record(arguments=arguments))
    labels = [each for _, each in labelled_calls(calls, [2, 1], Masker().strict).values()]
    assert [str(each[0]) for each in labels] == ["path=…b.txt", "path=…a.txt"]
    assert [each.differs for each in labels[0]] == [True, False, False]
    assert str(labels[0][2]) == "password=[REDACTED]"
