"""What a manifest implies beyond its own `mcpServers` reaches the server."""

import json
import sys

import pytest

from coco_tui.config.importers.reading import read_file
from coco_tui.errors import CocoError
from tests.config.test_config_yaml import asked, specs, used, write


def read(path, document):
    return read_file(write(path, json.dumps(document)))


def test_a_plugin_gives_the_servers_of_the_files_that_it_names(tmp_path):
    entry = {"command": "${CLAUDE_PLUGIN_ROOT}/run", "env": {"A": "${user_config.a}"}}
    write(tmp_path / ".mcp.json", json.dumps({"usual": {"command": "x"}}))
    write(tmp_path / "more/servers.json", json.dumps({"mcpServers": {"named": entry}}))
    manifest = {
        "name": "p",
        "mcpServers": ["./more/servers.json", "./.mcp.json", "./gone.json"],
        "userConfig": {"a": {"sensitive": True}},
    }
    scan = read(tmp_path / ".claude-plugin/plugin.json", manifest)
    assert [each.name for each in scan.candidates] == ["usual", "named"]
    assert [each.source for each in scan.problems] == [str(tmp_path / "gone.json")]
    named = specs(scan)["named"]
    assert asked(named) == [("input:a", True)]
    assert used(named, **{"input:a": "1"}).command == (f"{tmp_path}/run",)


def test_a_gemini_extension_asks_for_its_settings(tmp_path):
    settings = [{"name": "Licence", "envVar": "LICENCE", "sensitive": True}, {"envVar": "ZONE"}]
    manifest = {"settings": settings, "mcpServers": {"a": {"command": "x"}}}
    spec = specs(read(tmp_path / "gemini-extension.json", manifest))["a"]
    assert asked(spec) == [("LICENCE", True), ("ZONE", False)]
    assert used(spec, LICENCE="1", ZONE="n").env == {"LICENCE": "1", "ZONE": "n"}


def test_a_bundle_starts_as_it_says_for_this_system(tmp_path):
    overrides = {sys.platform: {"command": "here", "env": {"B": "2"}}, "win32": {"command": "x.exe"}}
    config = {"command": "x", "args": ["a"], "env": {"A": "1"}, "platform_overrides": overrides}
    spec = specs(read(tmp_path / "manifest.json", {"name": "b", "server": {"mcp_config": config}}))["b"]
    assert (spec.command, spec.env) == (("here", "a"), {"A": "1", "B": "2"})
    manifest = {"name": "b", "server": {"type": "uv", "entry_point": "main.py"}}
    spec = specs(read(tmp_path / "manifest.json", manifest))["b"]
    assert used(spec).command == ("uv", "run", "--directory", str(tmp_path), "main.py")


def test_a_packed_bundle_says_what_to_do(tmp_path):
    with pytest.raises(CocoError, match="packed bundle"):
        read_file(write(tmp_path / "a.mcpb", "PK"))
