"""Finds the groups of servers in a parsed config, and tells which client's conventions each follows."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from coco_tui.config import placeholder_syntax
from coco_tui.config.importers import locations, manifests, registry, translations
from coco_tui.config.importers.entries import (
    URL_KEYS,
    ClientConventions,
    DeclaredServer,
    declared_input,
    default_text,
)
from coco_tui.errors import CocoError
from coco_tui.util import files
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text, dumps
from coco_tui.util.lazy_pattern import lazy_pattern

_GEMINI_KEYS = {"httpUrl", "trust", "includeTools", "excludeTools"}
_CLINE_KEYS = {"autoApprove", "alwaysAllow", "transportType"}
_CLAUDE_FILES = (".claude.json", ".mcp.json", "managed-mcp.json", "plugin.json")
_MCP_TYPE = lazy_pattern(r"(?i)stdio|local|remote|http|sse|ws|streamable[_-]?http")
_MCP_ADDRESS = lazy_pattern(r"(?i)[/.-]mcp[.-][^/]*\.\w+(?:[:/]|$)|/(?:mcp|sse)(?:[/?]|$)")
_REMOTE_KEYS = {
    *URL_KEYS,
    "name",
    "description",
    "headers",
    "oauth",
    "auth",
    "timeout",
    "disabled",
    "enabled",
}
_OPENCODE_PLACEHOLDER = lazy_pattern(r"(?<!\$)\{(?:env|file):")


class ServerGroup(NamedTuple):
    """A group of server entries, by name, that follow the same conventions."""

    entries: JsonObject
    conventions: ClientConventions
    disabled: Json = None
    project: str = ""
    notes: tuple[str, ...] = ()
    # A name and a reason for each declared server that has no entry.
    unusable: tuple[tuple[str, str], ...] = ()


def sections(document: JsonObject, path: Path | None) -> Iterator[ServerGroup]:
    """Yield the groups of servers under the root keys that clients use."""
    base = _base_conventions(document, path)
    mcp = as_object(document.get("mcp"))
    if entries := as_object(document.get("mcpServers")):
        yield _shared_group(entries, document, base, path)
    # A plugin's manifest may have a list of files under the same key.
    if not (path and path.name == "plugin.json"):
        for each in translations.continue_servers(document.get("mcpServers")):
            yield _group_of(each, replace(base, per_second=1))
    for each in translations.goose_servers(document.get("extensions")):
        yield _group_of(each, replace(base, per_second=1))
    for folder, project in as_object(document.get("projects")).items():
        if entries := as_object(as_object(project).get("mcpServers")):
            conventions = replace(_claude_code(base), workspace=folder)
            yield ServerGroup(entries, conventions, project.get("disabledMcpServers"), folder)
    # An AsyncAPI description has `servers` too.
    own_servers = None if "asyncapi" in document else document.get("servers")
    for servers in map(as_object, (own_servers, document.get("mcp.servers"), mcp.get("servers"))):
        if not servers or _is_entry(servers):
            continue
        if _is_opencode(servers):
            yield ServerGroup(servers, replace(_opencode(base), timeouts=as_object(mcp.get("timeout"))))
        else:
            yield ServerGroup(servers, replace(base, dialect=placeholder_syntax.VSCODE))
    # VS Code and Gemini keep settings of their own under `mcp`.
    if entries := {
        name: each for name, each in mcp.items() if _is_entry(each) or "enabled" in as_object(each)
    }:
        yield ServerGroup(entries, _opencode(base))
    if entries := as_object(document.get("context_servers")):
        yield ServerGroup(
            entries, replace(base, dialect=placeholder_syntax.STANDARD, per_second=1, untyped_url="http")
        )
    if entries := as_object(document.get("mcp_servers")):
        redirect = {
            "callback_port": document.get("mcp_oauth_callback_port"),
            "redirect_uri": document.get("mcp_oauth_callback_url"),
        }
        oauth = {key: value for key, value in redirect.items() if value}
        yield ServerGroup(
            entries,
            replace(base, dialect=placeholder_syntax.CODEX, untyped_url="http", oauth=oauth, redirect=""),
        )


def rootless_sections(document: JsonObject, path: Path | None) -> list[ServerGroup]:
    """Return the servers of a registry's server.json, a bundle's manifest, one entry or a bare map."""
    base = _base_conventions(document, path)
    if declared := registry.declared_servers(document):
        return [_group_of(each, base) for each in declared]
    name = as_text(document.get("name"))
    if bundled := manifests.bundle_entry(document):
        return [ServerGroup({name: bundled}, replace(base, dialect=placeholder_syntax.STANDARD))]
    entries = {name: document} if _looks_like_a_server(document) else _bare_map(document)
    return [ServerGroup(entries, _guess_client(entries, base, path))]


def _shared_group(
    entries: JsonObject, document: JsonObject, base: ClientConventions, path: Path | None
) -> ServerGroup:
    """Return the servers of an `mcpServers` map, which most clients use."""
    keys = {key for entry in entries.values() for key in as_object(entry)}
    # Other clients have `baseUrl` too, so only the file's name says where its servers start.
    folder = str(path.parent) if path and "mcporter" in path.name else ""
    if folder or "imports" in document or keys & translations.MCPORTER_KEYS:
        entries = {name: translations.mcporter_entry(each) for name, each in entries.items()}
    if folder:
        return ServerGroup(entries, replace(base, dialect=placeholder_syntax.STANDARD, workspace=folder))
    if path and path.name == "gemini-extension.json":
        entries, questions = manifests.with_gemini_settings(entries, document)
        base = replace(base, questions=questions)
    excluded = as_object(document.get("mcp")).get("excluded")
    return ServerGroup(entries, _guess_client(entries, base, path), excluded)


def _group_of(server: DeclaredServer, base: ClientConventions) -> ServerGroup:
    if server.problem:
        return ServerGroup({}, base, unusable=((server.name, server.problem),))
    conventions = replace(base, dialect=server.dialect, questions=server.questions)
    return ServerGroup({server.name: server.entry}, conventions, notes=tuple(server.notes))


def _bare_map(document: JsonObject) -> JsonObject:
    members = {name: each for name, each in document.items() if name not in ("$schema", "$comment", "inputs")}
    if all(isinstance(each, dict) for each in members.values()):
        return members if any(map(_looks_like_a_server, members.values())) else {}
    # Among other data, such as a package's name and version, an address alone proves nothing.
    return {
        name: each
        for name, each in members.items()
        if _is_entry(each) and (_has_mcp_type(each) or each.keys() >= {"command", "args"})
    }


def _is_entry(value: Json) -> bool:
    entry = as_object(value)
    command = entry.get("command")
    has_command = isinstance(command, str | list) or "path" in as_object(command)
    return has_command or any(isinstance(entry.get(key), str) for key in URL_KEYS)


def _has_mcp_type(entry: JsonObject) -> bool:
    return any(_MCP_TYPE.fullmatch(as_text(entry.get(key))) for key in ("type", "transport", "transportType"))


def _looks_like_a_server(entry: JsonObject) -> bool:
    """Return whether something besides a `url`, which much JSON has, marks the entry as an MCP server."""
    if not _is_entry(entry):
        return False
    if _has_mcp_type(entry) or entry.keys() & {"command", "httpUrl", "serverUrl", *_CLINE_KEYS}:
        return True
    has_settings = bool(entry.keys() & {"headers", "oauth", "auth"})
    is_mcp_address = bool(_MCP_ADDRESS.search(as_text(entry.get("url"))[:500]))
    return entry.keys() <= _REMOTE_KEYS and (has_settings or is_mcp_address)


def _base_conventions(document: JsonObject, path: Path | None) -> ClientConventions:
    declared = (
        document.get("inputs") or document.get("mcp.inputs") or as_object(document.get("mcp")).get("inputs")
    )
    questions = {as_text(each.get("id")): declared_input(each) for each in map(as_object, as_list(declared))}
    questions |= {name: _user_option(as_object(each)) for name, each in _user_options(document, path).items()}
    workspace = locations.workspace_of(path) if path else None
    return ClientConventions(origin=str(path or ""), workspace=str(workspace or ""), questions=questions)


def _user_options(document: JsonObject, path: Path | None) -> JsonObject:
    """Return the options behind `${user_config.KEY}`, from a bundle's or a Claude Code plugin's manifest."""
    if (
        path
        and path.name == ".mcp.json"
        and (manifest := path.parent / ".claude-plugin/plugin.json").is_file()
    ):
        # Without the manifest the values are still asked for, only with no description or default.
        with suppress(CocoError):
            document = as_object(files.read_json(manifest))
    return as_object(document.get("userConfig") or document.get("user_config"))


def _user_option(option: JsonObject) -> JsonObject:
    return declared_input(
        {
            "description": option.get("title") or option.get("description"),
            "default": default_text(option.get("default")),
            "password": option.get("sensitive"),
            "optional": option.get("required") is False and not as_list(option.get("default")),
        }
    )


def _guess_client(entries: JsonObject, base: ClientConventions, path: Path | None) -> ClientConventions:
    """Guess which client wrote an `mcpServers` block, from the file's name and the entries' keys."""
    name, folder = (path.name.lower(), path.parent.name) if path else ("", "")
    keys = {key for entry in entries.values() for key in as_object(entry)}
    types = [as_object(entry).get("type") for entry in entries.values()]
    cline = replace(base, dialect=placeholder_syntax.STANDARD, per_second=1)
    if name in _CLAUDE_FILES:
        return _claude_code(base)
    if re.match("claude.desktop", name):
        return replace(base, dialect=placeholder_syntax.BLANKS)
    if "cline" in name or path in locations.cline_files():
        return replace(cline, untyped_url="sse")
    if "gemini" in name or folder == ".gemini" or keys & _GEMINI_KEYS:
        return replace(base, dialect=placeholder_syntax.GEMINI, per_second=1000)
    if _is_opencode(entries):
        return _opencode(base)
    return cline if keys & _CLINE_KEYS or "streamableHttp" in types else base


def _is_opencode(entries: JsonObject) -> bool:
    """Recognise OpenCode's entries. Copilot's CLI has the type `local` too, but with `args` or `env`."""
    for entry in map(as_object, entries.values()):
        if entry.get("type") in ("local", "remote") and not entry.keys() & {"args", "env"}:
            return True
        if _OPENCODE_PLACEHOLDER.search(
            dumps(list(map(entry.get, ("command", "environment", "url", "headers"))))
        ):
            return True
    return False


def _claude_code(base: ClientConventions) -> ClientConventions:
    return replace(base, dialect=placeholder_syntax.STANDARD, per_second=1000)


def _opencode(base: ClientConventions) -> ClientConventions:
    redirect = "http://127.0.0.1:{port}/mcp/oauth/callback"
    return replace(
        base, dialect=placeholder_syntax.OPENCODE, per_second=1000, redirect=redirect, default_port=19876
    )
