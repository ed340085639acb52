"""Finds the servers in a config file or in pasted text. Nothing is saved, run or changed."""

import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from coco_tui.config import placeholder_syntax
from coco_tui.config.importers import clients, locations, manifests, syntax
from coco_tui.config.importers.entries import EntryReader
from coco_tui.config.secret_detection import mask_url, masked
from coco_tui.config.server_spec import MaskedSpec, ServerSpec
from coco_tui.errors import CocoError
from coco_tui.util import files
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object

_NEEDS_A_FOLDER = ("workspace", "CLAUDE_P")


@dataclass(frozen=True)
class Candidate:
    """A server that was found in a config and can be imported."""

    # With its real secrets: show `name` and `address` instead.
    spec: ServerSpec
    # The file, or "" for pasted text.
    source: str
    notes: tuple[str, ...] = ()
    lacks_token: bool = False
    # The project that it is for, in a file that serves many.
    project: str = ""

    @cached_property
    def _masked(self) -> MaskedSpec:
        return masked(self.spec)

    @property
    def name(self) -> str:
        return self._masked.name or self.address

    @property
    def address(self) -> str:
        return self._masked.address


@dataclass(frozen=True)
class Problem:
    """A file or an entry that cannot be imported, and the reason."""

    source: str
    # Empty where the whole file could not be read.
    name: str
    reason: str

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.source, self.name, self.reason)))


@dataclass
class ImportScan:
    """The servers and the problems that were found."""

    candidates: list[Candidate] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def extend(self, other: "ImportScan") -> None:
        self.candidates += other.candidates
        self.problems += other.problems


def read_text(text: str) -> ImportScan:
    """Find the servers in pasted text. Raise a CocoError if it cannot be parsed or has none."""
    return _require_any(_read(syntax.parse(text), None, is_named=True), "the text")


def read_file(path: Path) -> ImportScan:
    """Find the servers in a file. Raise a CocoError if it cannot be read or has none."""
    path = Path(os.path.abspath(os.path.expanduser(path)))
    if path.suffix in (".mcpb", ".dxt"):
        raise CocoError(
            f"{path} is a packed bundle", "Unzip it where it can stay, and give its manifest.json."
        )
    text = files.read_text(path)
    try:
        document = syntax.parse(text, path.suffix)
    except CocoError as error:
        raise CocoError(f"{path}: {error.message}", error.hint) from None
    findings = _read(document, path, is_named=True)
    for other in manifests.plugin_files(as_object(document), path):
        findings.extend(_read_plugin_file(other, as_object(document), path))
    return _require_any(findings, str(path))


def _read_plugin_file(file: Path, manifest: JsonObject, manifest_path: Path) -> ImportScan:
    """Read a file that a plugin's manifest refers to, as if the manifest held its servers."""
    try:
        # Reading a pipe or a device could wait for ever.
        if not os.path.isfile(file) or file.suffix != ".json":
            raise CocoError("the plugin names it, but it is no JSON file")
        document = as_object(syntax.parse(files.read_text(file)))
    except CocoError as error:
        return ImportScan(problems=[Problem(str(file), "", error.message)])
    return _read(
        manifest | {"mcpServers": document.get("mcpServers", document)}, manifest_path, is_named=False
    )


def discover() -> ImportScan:
    """Find the servers in all known locations. Of two with one name, its client's choice comes first."""
    findings = ImportScan()
    for path in filter(os.path.isfile, locations.known_files()):
        try:
            document = syntax.parse(files.read_text(path), path.suffix)
        except CocoError as error:
            findings.problems.append(Problem(str(path), "", error.message))
            continue
        is_named = path.name == ".mcp.json" or path.parent.name == "mcpServers"
        findings.extend(_read(document, path, is_named=is_named))
    _sort_by_project(findings.candidates)
    return findings


def _require_any(findings: ImportScan, what: str) -> ImportScan:
    if findings.candidates or findings.problems:
        return findings
    raise CocoError(
        f"{what} names no MCP server", 'Give {"mcpServers": {"NAME": {"command": …}}} or the like.'
    )


def _sort_by_project(candidates: list[Candidate]) -> None:
    here = os.getcwd()
    candidates.sort(key=lambda each: 0 if each.project == here else 2 if each.project else 1)


def _read(document: Json, path: Path | None, *, is_named: bool) -> ImportScan:
    """Read a parsed config. Servers under no root key count only if `is_named`: other settings look alike."""
    source, findings = str(path or ""), ImportScan()
    sections = list(clients.sections(as_object(document), path))
    if not sections and is_named:
        sections = clients.rootless_sections(as_object(document), path)
    for section in sections:
        findings.problems += [Problem(source, mask_url(name), reason) for name, reason in section.unusable]
        for name, entry in section.entries.items():
            try:
                reader = EntryReader(entry, section.conventions)
                spec = _with_workspace(reader.read(name.strip()), path)
            except CocoError as error:
                findings.problems.append(Problem(source, mask_url(name), mask_url(error.message)))
                continue
            if name in as_list(section.disabled):
                spec = replace(spec, enabled=False)
            findings.candidates.append(
                Candidate(spec, source, (*section.notes, *reader.notes), reader.lacks_token, section.project)
            )
    _sort_by_project(findings.candidates)
    return findings


def _with_workspace(spec: ServerSpec, path: Path | None) -> ServerSpec:
    """Use the file's own folder as the workspace, if the file is in no client's usual place."""
    if spec.default_cwd or not path or not spec.placeholders:
        return spec
    needs_folder = any(
        each.name.startswith(_NEEDS_A_FOLDER) for each in placeholder_syntax.placeholders_in(spec)
    )
    if (needs_folder or spec.env_file) and path not in locations.user_files():
        return replace(spec, default_cwd=str(locations.plugin_root(path)))
    return spec
