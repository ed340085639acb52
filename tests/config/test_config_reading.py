import json
from dataclasses import replace
from pathlib import Path

import pytest

from coco_tui.config.importers import locations
from coco_tui.config.importers.reading import discover, read_file, read_text
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError

URL = "https://example.com/mcp"
ENTRY = '{"command": "run", "args": ["a//b", "/*c*/"]}'


def write(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(document if isinstance(document, str) else json.dumps(document))
    return path


@pytest.mark.parametrize(
    "text",
    [
        f'\ufeff// top\r\n{{"mcpServers": {{/* "old": {{}}, */ "a": {ENTRY},}},}} // end',
        f'{{"servers": {{"a": {ENTRY}}}}}',
        f'{{"mcp": {{"servers": {{"a": {ENTRY}}}}}}}',
        f'{{"mcp.servers": {{"a": {ENTRY}}}}}',
        f'{{"a": {ENTRY}}}',
        f'// from a README\n"a": {ENTRY}, // done',
        f'"mcpServers": {{"a": {ENTRY}}}',
        f'Add this:\n```json\n{{"a": {ENTRY}}}\n```\n',
        '{"name": "a", ' + ENTRY[1:],
        '{"a": {"command": "run a//b /*c*/"}}',
        '{"context_servers": {"a": {"command": {"path": "run", "args": ["a//b", "/*c*/"]}}}}',
        '{"mcp": {"a": {"type": "local", "command": ["run", "a//b", "/*c*/"]}}}',
        '[mcp_servers.a]\ncommand = "run"\nargs = ["a//b", "/*c*/"]',
    ],
)
def test_every_shape_gives_the_same_server(text):
    findings = read_text(text)
    assert [each.spec for each in findings.candidates] == [ServerSpec("a", ("run", "a//b", "/*c*/"))]
    assert not findings.problems


@pytest.mark.parametrize(
    ("file", "root", "entry", "expected"),
    [
        (".mcp.json", "mcpServers", {"url": URL, "timeout": 500}, {"timeout": 0.5}),
        (
            "cline_mcp_settings.json",
            "mcpServers",
            {"url": URL, "timeout": 3600},
            {"transport": "sse", "timeout": 3600, "max_time": 3600},
        ),
        (
            "x.json",
            "mcpServers",
            {"url": URL, "type": "streamableHttp", "disabled": True},
            {"transport": "http", "enabled": False},
        ),
        ("x.json", "mcpServers", {"serverUrl": URL, "timeout": "30.5"}, {"timeout": 30.5}),
        (
            "x.json",
            "mcpServers",
            {"url": URL, "type": "sse", "timeout": 30000},
            {"timeout": 30, "transport": "sse"},
        ),
        (
            "x.json",
            "mcpServers",
            {"url": URL, "connectionTimeout": 500, "protocolEra": "modern"},
            {"startup_timeout": 0.5, "protocol": "modern"},
        ),
        (
            ".gemini/settings.json",
            "mcpServers",
            {"httpUrl": URL, "timeout": 900},
            {"transport": "http", "timeout": 0.9},
        ),
        (
            "x.json",
            "context_servers",
            {"url": URL, "timeout": 9, "enabled": False},
            {"transport": "http", "timeout": 9, "enabled": False},
        ),
        ("x.json", "mcp", {"type": "remote", "url": URL, "timeout": 800, "oauth": False}, {"timeout": 0.8}),
        (
            "x.json",
            "servers",
            {"url": URL, "headers": {"authorization": "bearer t", "N": 1}},
            {"bearer_token": "t", "headers": {"N": "1"}},
        ),
        (
            "x.json",
            "mcpServers",
            {"url": URL, "auth": {"CLIENT_ID": "i", "CLIENT_SECRET": "s", "scopes": ["a", "b"]}},
            {"oauth": OAuthSettings("i", "s", scopes="a b")},
        ),
        (
            "x.json",
            "mcpServers",
            {"url": URL, "oauth": {"clientId": "i", "callbackPort": 81}},
            {"oauth": OAuthSettings("i", callback_port=81, redirect_uri="http://localhost:81/callback")},
        ),
    ],
)
def test_each_clients_keys_and_units_are_understood(tmp_path, file, root, entry, expected):
    path = write(tmp_path / file, {root: {"a": entry}})
    [candidate] = read_file(path).candidates
    assert candidate.spec == ServerSpec("a", url=URL, origin=str(path), **expected)


def test_codex_variable_names_become_placeholders():
    [candidate] = read_text(f"""
        mcp_oauth_callback_port = 5555
        [mcp_servers."a.b"]
        url = "{URL}"
        bearer_token_env_var = "T"
        env_http_headers = {{ X-Team = "TEAM" }}
        scopes = ["read"]
        tool_timeout_sec = 1.5
        startup_timeout_ms = 2000
    """).candidates
    assert replace(candidate.spec, oauth=None) == ServerSpec(
        "a.b",
        url=URL,
        transport="http",
        bearer_token="${T}",
        headers={"X-Team": "${TEAM}"},
        timeout=1.5,
        startup_timeout=2,
        placeholders="codex",
    )
    assert candidate.spec.oauth == OAuthSettings(scopes="read", callback_port=5555)


def test_a_projects_file_keeps_its_workspace_questions_and_env_file(tmp_path):
    entry = {"command": "run", "env": {"K": "${input:k}", "N": 1, "GONE": None}, "envFile": ".env"}
    inputs = [{"id": "k", "description": "Key", "password": True}, {"id": "unused"}]
    [candidate] = read_file(
        write(tmp_path / ".vscode/mcp.json", {"servers": {"a": entry}, "inputs": inputs})
    ).candidates
    spec = candidate.spec
    assert (spec.default_cwd, spec.env_file, spec.env) == (
        str(tmp_path),
        ".env",
        {"K": "${input:k}", "N": "1"},
    )
    assert spec.questions == {"k": {"description": "Key", "password": True}}


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("hush", "not an object"),
        ({}, "neither"),
        ({"settings": {"key": "hush"}}, "extension"),
        ({"type": "ws", "url": "wss://x/hush"}, "'ws'"),
        ({"url": "unix:///hush"}, "unix:"),
        ({"url": "hush"}, "URL"),
        ({"command": "a", "url": URL}, "both"),
        ({"command": "a", "args": "--token hush"}, "list"),
        ({"command": {"args": []}}, "empty"),
        ({"command": "a", "env": ["A=hush"]}, "env"),
        ({"command": "a", "disabled": "hush"}, "true or false"),
        ({"command": "a", "coco": {"timeout": "hush"}}, "coco.timeout"),
        ({"url": URL, "headers": {"A": "hush\n"}}, "line break"),
    ],
)
def test_a_bad_entry_is_reported_without_its_values_while_the_rest_are_read(entry, words):
    findings = read_text(json.dumps({"mcpServers": {"bad": entry, "good": {"url": URL}}}))
    [problem] = findings.problems
    assert ([each.name for each in findings.candidates], problem.name) == (["good"], "bad")
    assert words in problem.reason
    assert "hush" not in str(problem)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no MCP server"),
        ('{"theme": {"dark": true}}', "no MCP server"),
        ('{"a": {\n"command": "hush"\n"args": []}}', "line 3"),
        ('{"a": {"command": "hush"', "never closed"),
        ('{"a":\n{"command": "C:\\hush"}}', "backslash on line 2"),
        ("[mcp_servers.a]\ncommand = hush", "TOML.*line 2"),
        ("[" * 2000, "deep"),
    ],
)
def test_unreadable_text_is_explained_and_not_quoted(text, words):
    with pytest.raises(CocoError, match=words) as caught:
        read_text(text)
    assert "hush" not in str(caught.value)


@pytest.fixture
def project(tmp_path, monkeypatch, private_home):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(locations, "MANAGED_FOLDERS", [private_home / "managed"])
    for name in (
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "OPENCODE_CONFIG",
        "MCP_CATALOG_PATH",
        "CLINE_MCP_SETTINGS_PATH",
    ):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("APPDATA", str(private_home / "roaming"))
    monkeypatch.setenv("LOCALAPPDATA", str(private_home / "local"))
    return Path.cwd()


def test_every_known_location_is_searched_and_named(project, private_home):
    in_home = [
        "Library/Application Support/Claude/claude_desktop_config.json",
        "roaming/Claude/claude_desktop_config.json",
        "local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json",
        *".config/Claude/claude_desktop_config.json .claude.json managed/managed-mcp.json".split(),
        *".cursor/mcp.json .codeium/windsurf/mcp_config.json".split(),
        *".config/Code/User/mcp.json roaming/Code/User/settings.json".split(),
        *".gemini/settings.json config/zed/settings.json .config/opencode/opencode.jsonc".split(),
        *".cline/data/settings/cline_mcp_settings.json .mcp-inspector/mcp.json .codex/config.toml".split(),
        ".config/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
    ]
    here = (
        ".mcp.json .cursor/mcp.json .vscode/mcp.json .gemini/settings.json .zed/settings.json opencode.json"
    )
    paths = [private_home / name for name in in_home] + [project / name for name in here.split()]
    for path in paths:
        write(
            path,
            '[mcp_servers.a]\ncommand="x"'
            if path.suffix == ".toml"
            else {"mcpServers": {"a": {"command": "x"}}},
        )
    broken = write(project / ".codex/config.toml", "[")
    write(project / ".vscode/settings.json", {"linter": {"command": "not a server"}})
    findings = discover()
    assert sorted(each.source for each in findings.candidates) == sorted(map(str, paths))
    assert [each.source for each in findings.problems] == [str(broken)]


def test_claude_codes_scopes_come_in_its_own_order(project, private_home):
    def scope(command):
        return {"mcpServers": {"a": {"command": command}}}

    projects = {"/other": scope("other") | {"disabledMcpServers": ["a"]}, str(project): scope("local")}
    write(private_home / ".claude.json", scope("user") | {"projects": projects})
    write(project / ".mcp.json", scope("project"))
    found = [(each.address, each.spec.enabled) for each in discover().candidates]
    assert found == [("local", True), ("project", True), ("user", True), ("other", False)]
