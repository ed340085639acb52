import json
from contextlib import closing

import pytest

from coco_tui.config.server_spec import ServerSpec
from coco_tui.store.store import Store
from coco_tui.util import paths
from tests.support.history import coco, record


@pytest.fixture
def database(tmp_path):
    with closing(Store(tmp_path / "coco.db")) as store:
        one, two = (store.servers.save(ServerSpec(name=name, command=(name,))) for name in ("one", "two"))
        store.calls.add(one.id, record(arguments={"n": 2**70}))
        store.calls.add(
            two.id, record(name="\x1b[2Jslow", status="failed", reply=b"", failure="timeout: late")
        )
        store.calls.add(one.id, record(status="rpc_error", reply=b'{"error":{"code":1,"message":"no"}}'))
    return tmp_path / "coco.db"


def test_history_is_a_json_list_newest_first(database):
    refused, failed, fine = json.loads(coco("history", "--db", database).stdout)
    assert (refused["error"], failed["error"]) == ({"code": 1, "message": "no"}, {"message": "timeout: late"})
    assert fine == {
        "id": 1,
        "server": "one",
        "at": "2027-01-15T08:00:00.500Z",
        "method": "tools/call",
        "name": "echo",
        "arguments": {"n": 2**70},
        "status": "ok",
        "result": json.loads(record().reply)["result"],
        "elapsedMs": 12,
    }


@pytest.mark.parametrize(
    ("flags", "ids"),
    [("--server one --compact", [3, 1]), ("--limit 1", [3]), ("--grep TIME", [2]), ("--grep absent", [])],
)
def test_flags_narrow_the_list(database, flags, ids):
    assert [
        each["id"] for each in json.loads(coco("--db", database, "history", *flags.split()).stdout)
    ] == ids


def test_text_and_json_lines_have_one_harmless_line_for_each_call(database):
    text, lines = (coco("history", "--db", database, "--format", each).stdout for each in ("text", "jsonl"))
    assert [line.split()[0] for line in text.splitlines()] == ["3", "2", "1"]
    assert [json.loads(line)["id"] for line in lines.splitlines()] == [3, 2, 1]
    assert "\x1b" not in text + lines


@pytest.mark.parametrize("command", ["history", "collections", "collections show a", "run a"])
def test_reading_creates_no_database(tmp_path, command):
    done = coco("--db", tmp_path / "typo.db", *command.split())
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "there is no database at" in done.stderr


def test_a_first_run_has_an_empty_history():
    assert json.loads(coco("history").stdout) == []
    assert not paths.default_database().exists()
