"""An imported server starts as its own client would start it."""

import json
import os
import subprocess
from dataclasses import replace

import pytest

from coco_tui.client.placeholders import UnresolvedPlaceholders, expand
from coco_tui.collections.servers import portable, spec_of
from coco_tui.config.importers.reading import read_file, read_text
from coco_tui.config.importers.writing import export
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError
from coco_tui.secrets.masking import Masker

URL = "https://example.com/mcp"


@pytest.fixture
def imported(tmp_path):
    def read(file, document):
        path = tmp_path / file
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(document))
        [candidate] = read_file(path).candidates
        return candidate

    return read


def used(spec):
    return expand(spec, {}, Masker())


def missing(spec):
    with pytest.raises(UnresolvedPlaceholders) as caught:
        used(spec)
    return [(each.variable, each.is_secret) for each in caught.value.missing]


def exported_and_imported(spec):
    [candidate] = read_text(json.dumps(export([spec]))).candidates
    return candidate.spec


@pytest.mark.parametrize(
    "document",
    [
        {"name": "mcp-x", "version": "1.0.0", "repository": {"type": "git", "url": "https://x.example/mcp"}},
        {"repository": {"url": "https://code.example/mcp-demo", "source": "github"}},
        {"homepage": {"url": "https://example.com"}, "author": {"name": "A", "url": "https://a.example"}},
        {"id": 1, "name": "a page", "url": URL},
        {"request": {"url": "https://example.com", "method": "GET", "headers": {}}},
        {"asyncapi": "2.6.0", "servers": {"live": {"url": "https://example.com", "protocol": "http"}}},
        {"openapi": "3.1.0", "servers": [{"url": URL}], "externalDocs": {"url": URL}},
    ],
)
def test_a_url_in_other_json_is_no_server(document):
    with pytest.raises(CocoError, match="names no MCP server"):
        read_text(json.dumps(document))


@pytest.mark.parametrize(
    "entry",
    [
        {"url": URL},
        {"url": "https://mcp.example.com"},
        {"url": "http://localhost:8000/sse"},
        {"url": "https://example.com", "type": "http"},
        {"url": "https://example.com", "headers": {"A": "b"}},
        {"serverUrl": "https://example.com"},
    ],
)
def test_a_remote_entry_needs_no_root_key_where_it_points_to_mcp(entry):
    assert [each.name for each in read_text(json.dumps({"a": entry})).candidates] == ["a"]


def test_opencode_2_has_its_own_placeholders_and_timeouts(imported, monkeypatch):
    entry = {
        "type": "local",
        "command": ["run"],
        "environment": {"Z": "{env:ZONE}"},
        "timeout": {"startup": 500},
    }
    spec = imported(
        "x.json", {"mcp": {"timeout": {"startup": 1, "execution": 9000}, "servers": {"a": entry}}}
    ).spec
    assert (spec.startup_timeout, spec.timeout) == (0.5, 9)
    assert missing(spec) == [("ZONE", False)]
    monkeypatch.setenv("ZONE", "north")
    assert used(spec).env == {"Z": "north"}


@pytest.mark.parametrize(
    "entry",
    [
        {"command": ["run", "{env:ZONE}"]},
        {"type": "local", "command": "run", "args": ["${ZONE}"]},
        {"command": "run", "args": ["${env:ZONE}"]},
    ],
)
def test_a_pasted_entry_is_read_in_the_dialect_that_it_uses(entry):
    [candidate] = read_text(json.dumps(entry)).candidates
    assert missing(candidate.spec) == [("ZONE", False)]


@pytest.mark.parametrize("written", ["${user_config.mode}", "${{ secrets.MODE }}"])
def test_an_undeclared_option_is_asked_for(imported, monkeypatch, written):
    spec = imported("x.json", {"mcpServers": {"a": {"command": "run", "args": [written]}}}).spec
    assert missing(spec) == [("COCO_INPUT_MODE", False)]
    monkeypatch.setenv("COCO_INPUT_MODE", "fast")
    assert used(spec).command == ("run", "fast")


@pytest.mark.parametrize("file", [".mcp.json", ".claude-plugin/plugin.json"])
def test_a_plugins_manifest_declares_its_options(imported, tmp_path, monkeypatch, file):
    options = {"pin": {"sensitive": True}, "port": {"default": 80}, "dir": {"default": "${userHome}/d"}}
    arguments = [f"${{user_config.{name}}}" for name in options]
    servers = {"mcpServers": {"a": {"command": "${CLAUDE_PLUGIN_ROOT}/run", "args": arguments}}}
    spec = imported(".claude-plugin/plugin.json", servers | {"userConfig": options}).spec
    if file == ".mcp.json":
        spec = imported(file, servers).spec
    assert missing(spec) == [("COCO_INPUT_PIN", True)]
    monkeypatch.setenv("COCO_INPUT_PIN", "7")
    assert used(spec).command == (f"{tmp_path}/run", "7", "80", os.path.expanduser("~/d"))


def test_an_extension_and_a_bundle_know_their_own_folder(imported, tmp_path):
    extension = {"name": "x", "mcpServers": {"a": {"command": "${extensionPath}${/}run"}}}
    bundle = {"name": "a", "author": {"url": URL}, "server": {"mcp_config": {"command": "${__dirname}/run"}}}
    for spec in (imported("gemini-extension.json", extension).spec, imported("manifest.json", bundle).spec):
        assert used(spec).command == used(exported_and_imported(spec)).command == (f"{tmp_path}/run",)


@pytest.mark.parametrize(
    ("file", "root", "program", "is_expanded"),
    [
        ("mcp.json", "servers", "ls", True),
        ("x.json", "mcpServers", "ls", True),
        ("x.json", "mcpServers", "ssh", False),
        (".mcp.json", "mcpServers", "ls", False),
        ("claude_desktop_config.json", "mcpServers", "ls", False),
    ],
)
def test_a_tilde_is_the_home_folder_unless_the_client_leaves_it(imported, file, root, program, is_expanded):
    candidate = imported(file, {root: {"a": {"command": program, "args": ["~/", "~", "a~/", "~b"]}}})
    home = os.path.expanduser("~") if is_expanded else "~"
    for spec in (candidate.spec, exported_and_imported(candidate.spec)):
        assert used(spec).command == (program, f"{home}/", home, "a~/", "~b")
    assert bool(candidate.notes) != is_expanded


def test_vs_code_appends_to_the_inherited_path_and_others_replace_it(imported):
    entries = {"a": {"command": "run", "env": {"PATH": "/opt/bin"}}}
    spec = imported("mcp.json", {"servers": entries}).spec
    assert (
        used(spec).env == used(exported_and_imported(spec)).env == {"PATH": os.environ["PATH"] + ":/opt/bin"}
    )
    assert used(imported("x.json", {"mcpServers": entries}).spec).env == {"PATH": "/opt/bin"}


def test_a_server_saved_with_the_standard_dialect_keeps_its_tilde_and_path():
    spec = ServerSpec(command=("run", "~/a"), env={"PATH": "/opt/bin"}, placeholders="standard")
    assert used(spec) == replace(spec, placeholders="")


@pytest.mark.parametrize("file", ["claude_desktop_config.json", ".mcp.json", "gemini.json", "x.json"])
def test_a_scripts_own_variables_are_left_to_the_shell(imported, file):
    entry = {"command": "sh", "args": ["-ec", "D=/srv; for n in 1; do echo ${D}/$n; done"]}
    written = imported(file, {"mcpServers": {"a": entry | {"env": {"A": "${/}"}}}}).spec
    spec = used(written)
    assert subprocess.check_output(spec.command, text=True) == "/srv/1\n"
    assert spec_of(portable(written)).command == spec.command


def test_a_scripts_other_variables_are_named_unless_the_client_has_no_placeholders(imported):
    entry = {"command": "sh", "args": ["-c", "ZONE=${ZONE} exec run ${AREA}"], "env": {"A": "${B}"}}
    document = {"mcpServers": {"a": entry}}
    assert [name for name, _ in missing(imported(".mcp.json", document).spec)] == ["ZONE", "AREA", "B"]
    desktop = imported("claude_desktop_config.json", document)
    assert (used(desktop.spec).command[1:], used(desktop.spec).env) == (tuple(entry["args"]), entry["env"])
    assert desktop.notes == ("${…} is passed on as written, as its client does",)


@pytest.mark.parametrize(
    ("file", "root", "oauth", "redirect"),
    [
        (".mcp.json", "mcpServers", {"callbackPort": 24600}, "http://localhost:24600/callback"),
        (".mcp.json", "mcpServers", {}, ""),
        ("opencode.json", "mcp", {}, "http://127.0.0.1:19876/mcp/oauth/callback"),
        ("opencode.json", "mcp", {"callbackPort": 81}, "http://127.0.0.1:81/mcp/oauth/callback"),
        ("opencode.json", "mcp", {"redirectUri": "http://localhost:9/x"}, "http://localhost:9/x"),
    ],
)
def test_the_redirect_is_the_one_that_the_clients_users_have_registered(
    imported, file, root, oauth, redirect
):
    spec = imported(file, {root: {"a": {"url": URL, "oauth": {"clientId": "app", **oauth}}}}).spec
    spec.oauth.check()
    assert spec.oauth.redirect_uri == redirect


def test_cocos_own_callback_port_keeps_its_redirect_through_an_export():
    spec = ServerSpec("a", url=URL, oauth=OAuthSettings("app", callback_port=81))
    assert exported_and_imported(spec) == spec


def test_a_collection_sends_no_placeholder_of_an_imported_server_unfilled(imported, tmp_path, monkeypatch):
    arguments = ["${input:zone}", "${env:AREA}", "${SIZE:-9}", "${workspaceFolder}", "~/a"]
    entry = {"command": "run", "args": arguments, "env": {"PATH": "/opt"}}
    spec = imported(".vscode/mcp.json", {"servers": {"a": entry}}).spec
    written = portable(spec)
    with pytest.raises(CocoError, match="COCO_INPUT_ZONE"):
        spec_of(written)
    monkeypatch.setenv("COCO_INPUT_ZONE", "north")
    monkeypatch.setenv("AREA", "west")
    assert spec_of(written).command == ("run", "north", "west", "9", str(tmp_path), os.path.expanduser("~/a"))
    assert spec_of(written).env == used(spec).env


def test_a_yaml_entry_with_nothing_to_start_is_named(tmp_path):
    (tmp_path / "config.yaml").write_text("mcpServers:\n  - name: a\n")
    [problem] = read_file(tmp_path / "config.yaml").problems
    assert (problem.name, "command" in problem.reason) == ("a", True)
