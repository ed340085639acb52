import json

import pytest

from coco_tui.contract.masks import MASK
from coco_tui.store.store import Store
from coco_tui.util import paths
from tests.capture.commands import expect
from tests.support.mock import mock_command, mock_http

S = "q7Zk2mWp9XvT4bLr8NcY"


def coco(*arguments, code=0, **options):
    done = expect(code, *arguments, **options)
    assert S not in done.stdout + done.stderr
    return done


@pytest.fixture
def database_bytes():
    # While a connection stays open, the write-ahead log is kept.
    store = Store()

    def read():
        found = list(paths.data_dir().glob("coco.db*"))
        assert any(path.name.endswith("-wal") for path in found)
        return b"".join(path.read_bytes() for path in found)

    yield read
    store.close()


def test_a_server_is_added_listed_used_and_removed_and_its_secret_never_shows(database_bytes):
    coco(
        "servers",
        "add",
        "mock",
        "-e",
        f"APP_TOKEN={S}",
        "-e",
        "SORT_KEY=name",
        "stdio",
        "--",
        *mock_command(),
    )
    assert "already saved" in coco("servers", "add", "mock", "stdio:x", code=2).stderr
    assert coco("servers").stdout.startswith("mock  ")
    [listed] = json.loads(coco("servers", "--json").stdout)
    assert listed["env"] == {"APP_TOKEN": MASK, "SORT_KEY": "name"}
    assert MASK in coco("call", "server:mock", "env", "--args", '{"name": "APP_TOKEN"}', "--events").stdout
    assert json.loads(coco("export-config").stdout)["mcpServers"]["mock"]["env"]["APP_TOKEN"] == "<APP_TOKEN>"
    assert MASK.encode() in database_bytes()
    assert S.encode() not in database_bytes()
    coco("servers", "remove", "mock")
    assert json.loads(coco("servers", "--json").stdout) == []
    assert S not in (paths.data_dir() / "secrets.json").read_text()


def test_a_secret_in_an_address_stays_out_of_errors_and_of_the_saved_name(database_bytes):
    database = ("--db", paths.default_database())
    coco("snapshot", *database, "stdio", "--", "sh", "-c", f"echo --token {S} >&2; exit 3", code=2)
    with mock_http() as url:
        coco("snapshot", *database, "--events", f"{url}/{S}/x?api_key={S}", code=2)
    assert coco("servers").stdout.count(MASK) == 3
    coco("export-config")
    assert S.encode() not in database_bytes()


def test_importing_runs_nothing_and_changes_no_file(tmp_path):
    touch = ["touch", str(tmp_path / "ran")]
    entries = {"a": {"command": touch}, "b": {"url": "https://example.com", "headersHelper": " ".join(touch)}}
    (path := tmp_path / "mcp.json").write_text(text := json.dumps({"mcpServers": entries | {"c": {}}}))
    done = coco("import-config", path)
    assert "2 servers added, 1 unusable" in done.stderr
    assert "headersHelper is not used" in done.stdout
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], text)
    assert json.loads(coco("import-config", "-", "--json", input=text).stdout)["counts"]["skipped"] == 2
    coco("export-config", "--server", "b", "--out", tmp_path / "out.json")
    assert list(json.loads((tmp_path / "out.json").read_text())["mcpServers"]) == ["b"]


def test_with_no_file_nothing_is_saved_until_the_user_agrees(tmp_path):
    (tmp_path / ".mcp.json").write_text(json.dumps({"mine": {"command": "run", "args": ["--token", S]}}))
    found = coco("import-config", cwd=tmp_path)
    assert ".mcp.json" in found.stdout
    assert "--all" in found.stderr
    assert coco("servers").stdout == ""
    coco("import-config", "--all", cwd=tmp_path)
    assert "mine" in coco("servers").stdout


def test_a_placeholder_is_stored_as_written_and_resolved_at_connect(monkeypatch, database_bytes):
    monkeypatch.setenv("HELD", S)
    coco(
        "import-config",
        "-",
        input=json.dumps({"a": {"command": mock_command(), "env": {"A_KEY": "${HELD}"}}}),
    )
    call = ("call", "server:a", "env", "--args", '{"name": "A_KEY"}')
    assert MASK in coco(*call).stdout
    assert b"${HELD}" in database_bytes()
    assert S.encode() not in database_bytes()
    monkeypatch.delenv("HELD")
    assert "Set the environment variable HELD" in coco(*call, code=2).stderr


def test_a_wrong_use_is_explained():
    assert "servers add NAME SOURCE" in coco("servers", "add", "a", code=2).stderr
    assert "no saved server" in coco("servers", "remove", "a", code=2).stderr
    assert "neither" in coco("import-config", "-", input='{"mcpServers": {"a": {}}}', code=2).stderr
