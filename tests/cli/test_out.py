"""What the commands that write a file do to one that is already there."""

import json
from pathlib import Path

import pytest

from coco_tui.errors import CocoError
from coco_tui.store import output_files
from coco_tui.store.output_files import COLLECTION, CONFIG, SNAPSHOT, SNAPSHOT_TEXT, OutputFile
from coco_tui.util import paths
from tests.capture.commands import expect
from tests.support.mock import mock_http

SMOKE = {"cocoCollection": 1, "name": "smoke", "server": "stdio:a", "calls": [{"name": "one", "tool": "t"}]}
SERVERS = {"mcpServers": {"a": {"command": "a", "env": {"API_KEY": "<API_KEY>"}}}}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tools.json").write_text('{"tools": [{"name": "add", "inputSchema": {}}]}')


@pytest.mark.parametrize(
    "words",
    [
        "snapshot tools.json",
        "snapshot tools.json --text",
        "export-config",
        "collections export smoke",
        "screenshot log.jsonl --size 40x12",
    ],
)
def test_another_kind_of_file_needs_force_and_its_own_kind_does_not(words):
    if "smoke" in words:
        Path("smoke.json").write_text(json.dumps(SMOKE))
        expect(0, "collections", "import", "smoke.json")
    Path("log.jsonl").write_text('{"ts":"2026-01-01T00:00:00Z","event":"connect"}\n')
    mine, words = Path("mine"), [*words.split(), "--out", "mine"]
    mine.write_text('{"theme": "dark"}\n')
    assert "--force" in expect(2, *words).stderr
    assert mine.read_text() == '{"theme": "dark"}\n'
    expect(0, *words, "--force")
    assert '"theme"' not in mine.read_text()
    expect(0, *words)


@pytest.mark.parametrize(
    ("kind", "old", "new", "cause"),
    [
        (CONFIG, {**SERVERS, "theme": "dark"}, SERVERS, r"\$.theme"),
        (CONFIG, {"mcpServers": {"b": {"command": "b"}}}, SERVERS, r"\$.mcpServers.b"),
        (CONFIG, {"mcpServers": {"a": {"env": {"API_KEY": "real"}}}}, SERVERS, "env.API_KEY"),
        (CONFIG, "// mine\n" + json.dumps(SERVERS), SERVERS, "is not a list of servers"),
        (COLLECTION, {**SMOKE, "calls": [{"name": "two", "tool": "t"}]}, SMOKE, "calls.two"),
        (COLLECTION, {**SMOKE, "calls": [{"name": "one", "ignore": ["$.a"]}]}, SMOKE, "one.ignore"),
        (SNAPSHOT, {"tools": []}, {}, "is not a snapshot"),
        (SNAPSHOT, {"snapshotVersion": 1, "notes": "mine"}, {}, "is not a snapshot"),
        (SNAPSHOT_TEXT, {"snapshotVersion": 1}, {}, "in text form"),
    ],
)
def test_content_that_would_be_lost_is_named(kind, old, new, cause):
    Path("a").write_text(text := old if isinstance(old, str) else json.dumps(old))
    with pytest.raises(CocoError, match=cause):
        OutputFile(Path("a"), kind).write(json.dumps(new).encode())
    assert Path("a").read_text() == text


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        (CONFIG, "\n", SERVERS),
        (CONFIG, '\ufeff{\r\n"mcpServers": {}}\r\n', SERVERS),
        (COLLECTION, json.dumps({**SMOKE, "calls": [{"name": "one", "tool": "t", "result": {}}]}), SMOKE),
        (SNAPSHOT, '{"snapshotVersion": 1, "tools": [{"name": "gone"}]}', {"snapshotVersion": 1}),
    ],
)
def test_a_file_that_loses_nothing_is_replaced(kind, old, new):
    Path("a").write_text(old, encoding="utf-8")
    OutputFile(Path("a"), kind).write(json.dumps(new).encode())
    assert json.loads(Path("a").read_text()) == new


def test_not_even_force_writes_over_a_database_or_the_secrets():
    assert "database" in expect(2, "snapshot", "tools.json", "--db", "x", "--out", "x", "--force").stderr
    Path("x").touch()
    Path("soft").symlink_to("x")
    Path("hard").hardlink_to("x")
    for path in (
        "x-wal",
        "x-shm",
        "x-journal",
        "soft",
        "hard",
        paths.default_database(),
        paths.secrets_file(),
    ):
        with pytest.raises(CocoError, match="Coco's"):
            OutputFile(Path(path), SNAPSHOT, Path("x"), force=True).write(b"{}")
        with pytest.raises(CocoError, match="Coco's"):
            output_files.require_log_file(Path(path), Path("x"))


def test_a_capture_leaves_a_script_alone_and_starts_nothing():
    script = Path("server.py")
    script.write_text("# A server\nprint(1)\n")
    script.chmod(0o755)
    assert "is not a log" in expect(2, "capture", "-o", script, "--", "touch", "started").stderr
    assert (script.read_text(), script.stat().st_mode & 0o777) == ("# A server\nprint(1)\n", 0o755)
    assert not Path("started").exists()


@pytest.mark.parametrize("text", ["# notes\n", '{"event": "login"}\n', '{"ts":"2026","level":"info"}\n'])
def test_other_lines_are_no_log(text):
    Path("a").write_text(text)
    with pytest.raises(CocoError, match="is not a log"):
        output_files.require_log_file(Path("a"), None)


def test_a_snapshot_with_a_failed_list_is_not_written():
    with mock_http("--fault", "failing-list") as url:
        assert "was not written" in expect(2, "snapshot", url, "--out", "a.json").stderr
    assert not Path("a.json").exists()


def test_a_board_that_checked_nothing_fails_and_publishes_nothing():
    assert "no server" in expect(2, "board", "--out", "site").stderr
    assert not Path("site").exists()


def test_a_board_replaces_a_foreign_page_only_by_force(weather):
    expect(0, "servers", "add", "weather", weather)
    Path("index.html").write_text("mine")
    assert "--force" in expect(2, "board", "--out", ".").stderr
    expect(0, "board", "--out", ".", "--force")
    assert "weather" in Path("index.html").read_text()


def test_two_logs_without_messages_do_not_pass_for_equal():
    Path("log.jsonl").write_text('{"ts":"2026-01-01T00:00:00Z","event":"connect"}\n')
    assert "nothing was compared" in expect(2, "diff", "--frames", "log.jsonl", "log.jsonl").stderr


def test_an_export_replaces_its_own_earlier_output_until_someone_edits_that():
    export = ("export-config", "--out", "mine.json")
    for name in "abc":
        expect(0, "servers", "add", name, f"stdio:{name}")
    expect(0, *export)
    expect(0, "servers", "remove", "a")
    expect(0, *export)
    mine = Path("mine.json")
    assert list(json.loads(mine.read_text())["mcpServers"]) == ["b", "c"]
    mine.write_text(mine.read_text().replace('"command": "b"', '"command": "edited"'))
    assert "would be lost" in expect(2, *export).stderr


def test_a_dash_is_stdout_and_not_a_files_name(weather, tmp_path):
    assert '"snapshotVersion"' in expect(0, "snapshot", weather, "--out", "-", cwd=tmp_path).stdout
    assert not (tmp_path / "-").exists()
