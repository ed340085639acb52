"""Finds the servers in a config file or in pasted text. Nothing is saved, run or changed."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from coco_tui import files
from coco_tui.auth import dialects
from coco_tui.auth.detection import mask_url, masked
from coco_tui.errors import CocoError
from coco_tui.exchange.configs import locations, syntax
from coco_tui.exchange.configs.entries import URL_KEYS, Conventions, EntryReader, question
from coco_tui.jsonvalue import Json, JsonObject, as_list, as_object, as_text
from coco_tui.server_spec import ServerSpec
from coco_tui.store.servers import saved_name

_GEMINI_KEYS = {"httpUrl", "trust", "includeTools", "excludeTools"}
_CLINE_KEYS = {"autoApprove", "alwaysAllow", "transportType"}
_CLAUDE_FILES = (".claude.json", ".mcp.json", "managed-mcp.json")
_NEEDS_A_FOLDER = ("workspace", "CLAUDE_P")


@dataclass(frozen=True)
class Candidate:
    # With its real secrets: show `name` and `address` instead.
    spec: ServerSpec
    # The file, or "" for pasted text.
    source: str
    notes: tuple[str, ...] = ()
    lacks_token: bool = False
    # The project that it is for, in a file that serves many.
    project: str = ""

    @cached_property
    def name(self) -> str:
        return saved_name(self.spec)

    @property
    def address(self) -> str:
        return masked(self.spec).address


@dataclass(frozen=True)
class Problem:
    source: str
    # Empty where the whole file could not be read.
    name: str
    reason: str

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.source, self.name, self.reason)))


@dataclass
class Findings:
    candidates: list[Candidate] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


class _Section(NamedTuple):
    entries: JsonObject
    conventions: Conventions
    disabled: Json = None
    project: str = ""


def read_text(text: str) -> Findings:
    """Raises a CocoError if the text cannot be parsed or names no server."""
    return _some(_read(syntax.parse(text), None, is_named=True), "the text")


def read_file(path: Path) -> Findings:
    """Raises a CocoError if the file cannot be read or names no server."""
    path = Path(os.path.abspath(os.path.expanduser(path)))
    text = files.read_text(path)
    try:
        document = syntax.parse(text, is_toml=path.suffix == ".toml")
    except CocoError as error:
        raise CocoError(f"{path}: {error.message}", error.hint) from None
    return _some(_read(document, path, is_named=True), str(path))


def discover() -> Findings:
    """Everything in the known locations. Of two with one name, the one that its client prefers is first."""
    findings = Findings()
    for path in filter(os.path.isfile, locations.known_files()):
        try:
            document = syntax.parse(files.read_text(path), is_toml=path.suffix == ".toml")
        except CocoError as error:
            findings.problems.append(Problem(str(path), "", error.message))
            continue
        found = _read(document, path, is_named=path.name == ".mcp.json")
        findings.candidates += found.candidates
        findings.problems += found.problems
    _sort_by_project(findings.candidates)
    return findings


def _some(findings: Findings, what: str) -> Findings:
    if findings.candidates or findings.problems:
        return findings
    raise CocoError(
        f"{what} names no MCP server", 'Give {"mcpServers": {"NAME": {"command": …}}} or the like.'
    )


def _sort_by_project(candidates: list[Candidate]) -> None:
    here = os.getcwd()
    candidates.sort(key=lambda each: 0 if each.project == here else 2 if each.project else 1)


def _read(document: Json, path: Path | None, *, is_named: bool) -> Findings:
    """Only in what the user named may servers stand under no root key: other settings can look alike."""
    source, findings = str(path or ""), Findings()
    sections = list(_sections(as_object(document), path))
    if not sections and is_named:
        sections = [_rootless(as_object(document), path)]
    for section in sections:
        for name, entry in section.entries.items():
            try:
                reader = EntryReader(entry, section.conventions)
                spec = _anchored(reader.read(name.strip()), path)
            except CocoError as error:
                findings.problems.append(Problem(source, mask_url(name), mask_url(error.message)))
                continue
            if name in as_list(section.disabled):
                spec = replace(spec, enabled=False)
            findings.candidates.append(
                Candidate(spec, source, tuple(reader.notes), reader.lacks_token, section.project)
            )
    _sort_by_project(findings.candidates)
    return findings


def _anchored(spec: ServerSpec, path: Path | None) -> ServerSpec:
    """A file that is in no client's usual place is taken to lie in its workspace."""
    if spec.default_cwd or not path or not spec.placeholders:
        return spec
    needs_folder = any(each.name.startswith(_NEEDS_A_FOLDER) for each in dialects.placeholders_in(spec))
    if (needs_folder or spec.env_file) and path not in locations.user_files():
        return replace(spec, default_cwd=str(path.parent))
    return spec


def _sections(document: JsonObject, path: Path | None) -> Iterator[_Section]:
    base = _base(document, path)
    mcp = as_object(document.get("mcp"))
    if entries := as_object(document.get("mcpServers")):
        yield _Section(entries, _guess_client(entries, base, path), mcp.get("excluded"))
    for folder, project in as_object(document.get("projects")).items():
        if entries := as_object(as_object(project).get("mcpServers")):
            conventions = replace(base, per_second=1000, workspace=folder)
            yield _Section(entries, conventions, project.get("disabledMcpServers"), folder)
    for servers in (document.get("servers"), document.get("mcp.servers"), mcp.get("servers")):
        if as_object(servers) and not _is_entry(servers):
            yield _Section(as_object(servers), base)
    # VS Code and Gemini keep settings of their own under `mcp`.
    if entries := {
        name: each for name, each in mcp.items() if _is_entry(each) or "enabled" in as_object(each)
    }:
        yield _Section(entries, replace(base, dialect=dialects.OPENCODE, per_second=1000))
    if entries := as_object(document.get("context_servers")):
        yield _Section(entries, replace(base, per_second=1, untyped_url="http"))
    if entries := as_object(document.get("mcp_servers")):
        redirect = {
            "callback_port": document.get("mcp_oauth_callback_port"),
            "redirect_uri": document.get("mcp_oauth_callback_url"),
        }
        oauth = {key: value for key, value in redirect.items() if value}
        yield _Section(entries, replace(base, dialect=dialects.CODEX, untyped_url="http", oauth=oauth))


def _rootless(document: JsonObject, path: Path | None) -> _Section:
    if _is_entry(document):
        entries = {as_text(document.get("name")): document}
    elif any(map(_is_entry, document.values())):
        entries = {name: each for name, each in document.items() if name not in ("$schema", "inputs")}
    else:
        entries = {}
    return _Section(entries, _guess_client(entries, _base(document, path), path))


def _is_entry(value: Json) -> bool:
    entry = as_object(value)
    command = entry.get("command")
    has_command = isinstance(command, str | list) or "path" in as_object(command)
    return has_command or any(isinstance(entry.get(key), str) for key in URL_KEYS)


def _base(document: JsonObject, path: Path | None) -> Conventions:
    declared = (
        document.get("inputs") or document.get("mcp.inputs") or as_object(document.get("mcp")).get("inputs")
    )
    questions = {as_text(each.get("id")): question(each) for each in map(as_object, as_list(declared))}
    workspace = locations.workspace_of(path) if path else None
    return Conventions(origin=str(path or ""), workspace=str(workspace or ""), questions=questions)


def _guess_client(entries: JsonObject, base: Conventions, path: Path | None) -> Conventions:
    """Many clients share `mcpServers`, and only the file's name or their own keys tell them apart."""
    name, folder = (path.name.lower(), path.parent.name) if path else ("", "")
    keys = {key for entry in entries.values() for key in as_object(entry)}
    types = [as_object(entry).get("type") for entry in entries.values()]
    if name in _CLAUDE_FILES:
        return replace(base, per_second=1000)
    if "cline" in name or path in locations.cline_files():
        return replace(base, per_second=1, untyped_url="sse")
    if "gemini" in name or folder == ".gemini" or keys & _GEMINI_KEYS:
        return replace(base, dialect=dialects.GEMINI, per_second=1000)
    if "local" in types or "remote" in types:
        return replace(base, dialect=dialects.OPENCODE, per_second=1000)
    return replace(base, per_second=1) if keys & _CLINE_KEYS or "streamableHttp" in types else base
