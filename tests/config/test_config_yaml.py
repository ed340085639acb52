"""Goose's and Continue's YAML, and mcporter's config, give the servers that those clients start."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given

from coco_tui.client.placeholders import UnresolvedPlaceholders, expand
from coco_tui.config.importers.reading import discover, read_file, read_text
from coco_tui.config.importers.writing import export
from coco_tui.config.secret_detection import masked
from coco_tui.errors import CocoError
from coco_tui.secrets.masking import Masker
from tests.support.strategies import damaged_text

GOOSE = """GOOSE_PROVIDER: ollama
extensions:
  developer: {type: builtin, name: developer, enabled: true}
  notes:
    type: stdio
    cmd: uvx
    args: [notes-mcp, --port, 010, 1.10, no, 80:20, 2026-01-02]
    envs: {DEBUG: on}
    env_keys: [NOTES_LICENCE]
    enabled: false
    timeout: 1200
  remote:
    type: streamable_http
    uri: https://example.com/$TEAM/mcp
    envs: {TEAM: blue, API_KEY: hunter2-hunter2}
    env_keys: [REMOTE_TOKEN]
    headers: {Authorization: "Bearer ${REMOTE_TOKEN}", X-Who: $API_KEY, X-Price: $US}
  old: {type: sse, uri: "https://example.com/sse"}
  script: {type: inline_python, code: "print()"}
"""
CONTINUE = """%YAML 1.1
---
name: Assistant
prompts:
  - prompt: |
      ```json
      {}
      ```
shared: &shared
  command: npx
  connectionTimeout: 5000
mcpServers:
  - name: My notes
    <<: *shared
    args:
      - notes-mcp
    env:
      LICENCE: ${{ secrets.LICENCE }}
  - name: remote
    type: streamable-http
    url: https://example.com/mcp
    apiKey: hunter2-hunter2
    requestOptions:
      headers: {X-Team: blue}
      caBundlePath: [/etc/ca.pem]
      verifySsl: False
  - uses: someone/memory-mcp
"""


def specs(scan):
    return {each.name: each.spec for each in scan.candidates}


def used(spec, **answers):
    return expand(replace(spec, answers=answers), {}, Masker())


def asked(spec):
    with pytest.raises(UnresolvedPlaceholders) as caught:
        used(spec)
    return [(each.key, each.is_secret) for each in caught.value.missing]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def test_goose_extensions_keep_their_words_and_ask_for_keyring_values():
    scan = read_text(GOOSE)
    notes, remote, old = specs(scan).values()
    assert [each.name for each in scan.problems] == ["script"]
    assert notes.command == ("uvx", "notes-mcp", "--port", "010", "1.10", "no", "80:20", "2026-01-02")
    assert (notes.enabled, notes.timeout, old.transport, remote.transport) == (False, 1200, "sse", "http")
    assert (asked(notes), asked(remote)) == ([("NOTES_LICENCE", True)], [("REMOTE_TOKEN", True)])
    assert used(notes, NOTES_LICENCE="x").env == {"DEBUG": "on", "NOTES_LICENCE": "x"}
    sent = used(remote, REMOTE_TOKEN="t")
    assert (sent.url, sent.bearer_token) == ("https://example.com/blue/mcp", "t")
    assert sent.headers == {"X-Who": "hunter2-hunter2", "X-Price": "$US"}
    assert "hunter2" not in repr(masked(remote)) + json.dumps(export([remote]))


def test_a_goose_recipe_lists_its_extensions_and_expands_nothing_in_a_command():
    [spec] = specs(
        read_text("extensions:\t# a tab\n- {type: stdio, name: a, cmd: x, args: ['${D}']}")
    ).values()
    assert (spec.name, used(spec).command) == ("a", ("x", "${D}"))


@pytest.mark.parametrize(
    "saved", [CONTINUE, "\ufeff" + CONTINUE.replace("\n", "\r\n"), f"# A comment\n\n{CONTINUE}...\n"]
)
def test_continue_servers_with_secrets_anchors_and_request_options(saved, tmp_path):
    scan = read_file(write(tmp_path / "config.yaml", saved))
    notes, remote = specs(scan).values()
    assert (notes.name, notes.command, notes.startup_timeout) == ("My notes", ("npx", "notes-mcp"), 5)
    assert asked(notes) == [("input:LICENCE", True)]
    assert (remote.bearer_token, remote.headers) == ("hunter2-hunter2", {"X-Team": "blue"})
    assert (remote.ca_file, remote.verify_tls) == ("/etc/ca.pem", False)
    assert "safety check" in scan.candidates[1].notes[0]
    assert [each.name for each in scan.problems] == ["someone/memory-mcp"]
    assert list(specs(read_text(saved))) == ["My notes", "remote"]


def test_yaml_in_a_readme_block_is_read():
    pasted = "Add this:\n```yaml\nmcpServers:\n  - name: a\n    command: x\n```\n"
    assert specs(read_text(pasted))["a"].command == ("x",)


def test_mcporter_entries(tmp_path, monkeypatch):
    monkeypatch.setenv("TEAM", "blue")
    servers = {
        "a": {"base_url": "https://example.com/mcp", "bearerTokenEnv": "TEAM", "headers": {"X": "$env:TEAM"}},
        "b": {"baseUrl": "https://example.com/mcp", "auth": "oauth", "oauthScope": "read"},
        "c": {"executable": "node server.js", "args": []},
    }
    path = write(tmp_path / "config/mcporter.json", json.dumps({"mcpServers": servers, "imports": []}))
    a, b, c = map(used, specs(read_file(path)).values())
    assert (a.bearer_token, a.headers, a.oauth, b.oauth.scopes) == ("blue", {"X": "blue"}, None, "read")
    assert (c.command, c.default_cwd) == (("node", "server.js"), str(path.parent))


def test_their_files_are_discovered(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    home, block = Path.home(), "mcpServers:\n- {name: NAME, command: x}"
    write(home / ".config/goose/config.yaml", "extensions:\n  goose: {type: stdio, cmd: x}")
    write(home / ".continue/config.yaml", block.replace("NAME", "user"))
    write(home / ".mcporter/mcporter.jsonc", '{"mcpServers": {"mcporter": {"command": "x"}}} // mine')
    write(tmp_path / ".continue/mcpServers/a.yaml", block.replace("NAME", "project"))
    write(tmp_path / ".continue/mcpServers/b.json", '{"name": "json", "command": "x"}')
    folders = {name: spec.default_cwd for name, spec in specs(discover()).items()}
    assert folders == {
        "project": str(tmp_path),
        "json": str(tmp_path),
        "mcporter": str(home / ".mcporter"),
        "user": "",
        "goose": "",
    }


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\nb: !!python/object/apply:print [hunter2]", "an unknown tag at line 2"),
        ("a:\n\tb: hunter2", "a tab at line 2"),
        ("a: 1\nb: 'hunter2\nc: 1\n", "a fault at line 2"),
        ("a: *hunter2", "a fault at line 1"),
        ("a: 1\na: hunter2", "a repeated key at line 2"),
        ("a: 1\n---\nb: 2", "a second document at line 2"),
        ("a: 1\nb: \x00", "a control character at line 2"),
        ('a: "\\UFFFFFFFF"', "a fault at line 1"),
        ("a:\xa0hunter2\nb: 1", "a no-break space at line 1"),
        ("a: {{ hunter2 }}", "a key that is not text"),
        ("a: &a [*a]", "holds itself"),
        pytest.param("- " * 20_000, "more than 100 levels", id="deep"),
        pytest.param(LAUGHS, "too large", id="aliases"),
        pytest.param("a: b\n" * 200_001, "more than 1 MB", id="long"),
        ("extensions:\n  todo: {type: platform}", "names no MCP server"),
        ("", "names no MCP server"),
    ],
)
def test_bad_yaml_is_refused_with_its_cause_and_never_quoted(text, cause, tmp_path):
    with pytest.raises(CocoError, match=cause) as caught:
        read_file(write(tmp_path / "a.yml", text))
    assert "hunter2" not in str(caught.value)


@given(damaged_text(GOOSE) | damaged_text(CONTINUE))
def test_damaged_yaml_gives_servers_that_export_or_an_error(text):
    with suppress(CocoError):
        found = [each.spec for each in read_text(text).candidates]
        assert len(export(found)["mcpServers"]) <= len(found)
