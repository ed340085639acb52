"""Whatever a file holds, reading it gives a usable result or a CocoError."""

import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
from hypothesis import example, given

from coco_tui.api import server_import
from coco_tui.client.comparison import compare_answers
from coco_tui.client.placeholders import expand
from coco_tui.collections import file_format
from coco_tui.collections.requests import call_of
from coco_tui.collections.servers import spec_of
from coco_tui.config.importers import reading, writing
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError
from coco_tui.secrets.masking import Masker
from coco_tui.secrets.secret_store import SecretStore
from coco_tui.store.store import Store
from coco_tui.util.jsonvalue import dumps, loads
from tests.collections.test_collections import FILE
from tests.support.strategies import damaged_json, damaged_text

CONFIG = {
    "inputs": [{"id": "key", "description": "Key", "password": True, "default": "hunter2-0"}],
    "mcpServers": {
        "a": {
            "command": "run it",
            "args": ["--token", "${input:key}", "${file:key.txt}"],
            "env": {"API_KEY": "hunter2-1"},
            "cwd": "${workspaceFolder}",
            "timeout": 60,
            "disabled": False,
            "roots": [{"uri": "file:///a"}],
            "metadata": [{"key": "k", "value": 1}],
            "coco": {"max_time": 5, "watch": ["src"], "meta": {"a": 1}, "questions": {"q": {"default": "d"}}},
        },
        "b": {
            "type": "http",
            "url": "https://example.com/mcp",
            "headers": {"Authorization": "Bearer hunter2-2"},
            "oauth": {"clientId": "c", "scopes": ["a"], "callbackPort": 8765},
        },
    },
    "projects": {"/p": {"mcpServers": {"c": {"command": {"path": "x"}}}, "disabledMcpServers": ["c"]}},
    "mcp": {"d": {"type": "local", "command": ["x", "{env:HOME}"], "envFile": ".env"}},
}
TOML = """mcp_oauth_callback_port = 8765
[mcp_servers.a]
command = "x"
args = ["y", 1.5]
env = { TOKEN = "hunter2", SINCE = 2026 }
tool_timeout_sec = 5
[mcp_servers.b]
url = "https://example.com"
bearer_token_env_var = "HOME"
"""


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        secrets = SecretStore(folder / "secrets.json", use_keyring=False)
        with closing(Store(folder / "coco.db", secrets)) as store:
            yield folder, store


@given(damaged_json(CONFIG) | damaged_text(TOML))
@example('{"a": {"command": {"path": []}}}')
@example(TOML.replace("2026", "9" * 5000))
def test_what_a_damaged_config_yields_can_be_saved_filled_in_and_exported(text):
    try:
        found = reading.read_text(text)
    except CocoError:
        return
    with scratch() as (_, store):
        summary = server_import.save(store.servers, found.candidates, found.problems)
        saved = store.servers.all()
        assert len(summary.added + summary.skipped + summary.not_saved) == len(found.candidates)
        assert [each.name for each in saved] == [each.name for each in summary.added]
        assert len(loads(dumps(writing.export(each.masked for each in saved)))["mcpServers"]) == len(saved)
        for server in saved:
            with suppress(CocoError):
                assert not expand(store.servers.reveal(server), {}, Masker()).placeholders


@pytest.mark.parametrize("piece", ['\\"', "/*\n", " "])
def test_a_megabyte_of_one_piece_is_refused_without_a_hang(piece):
    with pytest.raises(CocoError):
        reading.read_text(piece * 500_000 + "]")


def test_a_toml_file_may_keep_its_markdown_fence(tmp_path):
    (tmp_path / "a.toml").write_text(f"```toml\n{TOML}```\n")
    assert [each.name for each in reading.read_file(tmp_path / "a.toml").candidates] == ["a", "b"]


@given(damaged_text("A=1\nexport B='two words' # note\nC=\"line\\nbreak\"\n"))
def test_a_damaged_env_file_gives_text_or_names_its_line(text):
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_text(text)
        try:
            env = expand(ServerSpec(command=("x",), env_file=file.name), {}, Masker()).env
        except CocoError as error:
            env = {}
            assert error.message.startswith("line ")  # noqa: PT017
    assert all(name and isinstance(value, str) for name, value in env.items())


@given(damaged_json(loads(FILE)))
def test_a_damaged_collection_is_refused_or_can_be_stored_written_back_and_prepared(text):
    with scratch() as (folder, store), suppress(CocoError):
        (folder / "a.json").write_text(text)
        collection = file_format.read(folder / "a.json")
        store.collections.put(collection)
        written = file_format.to_bytes(store.collections.get(collection.name))
        assert written == file_format.to_bytes(collection)
        for call in collection.calls:
            if call.expected:
                assert not compare_answers(call.method, call.expected, call.expected, call.ignore).differences
            call_of(call)
            spec_of(call.server)
