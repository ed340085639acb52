"""Start-up is mostly imports, so each path is held to the slow modules that it needs."""

import json
import re
import subprocess
import sys

import pytest

from tests.support.mock import mock_command, mock_http
from tests.wire.logs import handshake, save

CLIENT = "coco_tui.client.connection"
SLOW = {
    *("textual", "rich", "PIL", "markdown_it", "watchfiles", "numpy", "onnxruntime"),
    *("mcp", "pydantic", "httpx2", "uvicorn", "starlette", "cryptography", "keyring"),
    *("jsonschema", "regex", "asyncio", "sqlite3", "multiprocessing", "coco_tui.schema.form", CLIENT),
}
LIVE = {"asyncio", CLIENT}
STDIO = ["--", *mock_command()]


def slow_imports(*arguments):
    return all_imports(*arguments) & SLOW


def all_imports(*arguments):
    command = [sys.executable, "-v", "-m", "coco_tui", *arguments]
    done = subprocess.run(command, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    loaded = set(re.findall(r"^import '([\w.]+)'", done.stderr, re.MULTILINE))
    assert "coco_tui.cli.invocation" in loaded
    return loaded


@pytest.mark.parametrize(
    ("words", "needed"),
    [
        (["call", "stdio", "forecast", "--args", '{"city": "Oslo"}', *STDIO], LIVE),
        (["call", "stdio", "add", "-a", "a=1", "-a", "b=2", *STDIO], {*LIVE, "coco_tui.schema.form"}),
        (["snapshot", "stdio", *STDIO], LIVE),
        (["snapshot", "a.json"], set()),
        (["diff", "a.json", "a.json"], set()),
        (["lint", "a.json"], set()),
        (["capture", "--", "true"], set()),
        (["view", "log.jsonl"], set()),
        (["stats", "log.jsonl"], set()),
        (["check", "log.jsonl"], set()),
        (["servers"], {"sqlite3"}),
        (["history"], {"sqlite3"}),
        (["export-config"], {"sqlite3"}),
        (["pin"], {"sqlite3"}),
        (["completion", "bash", "--line=coco-mcp --cli diff sa"], {"sqlite3"}),
        # It loads the module of every command, so none of those may import a slow library at its top.
        (["--help"], {*LIVE, "sqlite3"}),
    ],
    ids=lambda value: " ".join(value[:3]) if isinstance(value, list) else "",
)
def test_a_command_imports_only_what_it_needs(words, needed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.json").write_text(json.dumps({"tools": []}))
    save(tmp_path / "log.jsonl", handshake())
    assert slow_imports("--cli", *words) <= needed


def test_a_board_without_changes_does_not_load_the_diff():
    all_imports("--cli", "servers", "add", "mock", "stdio", *STDIO)
    loaded = all_imports("--cli", "board")
    assert CLIENT in loaded
    assert not loaded & {"coco_tui.contract.diff", "coco_tui.contract.solver"}


def test_http_adds_only_its_client():
    with mock_http() as url:
        assert slow_imports("--cli", "call", url, "summary") - {"keyring"} == {*LIVE, "httpx2"}


@pytest.mark.parametrize("flag", ["--version", "--help"])
def test_the_launcher_answers_without_the_screen(flag):
    assert slow_imports(flag) == set()
