"""The `skills` command, which lists a server's skills, reads their files and verifies them."""

import base64
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from coco_tui.api import contracts
from coco_tui.api.early_start import server_started_early
from coco_tui.cli import completers, options, server_options
from coco_tui.cli.command import command
from coco_tui.cli.invocation import FINDING, FINE, Invocation
from coco_tui.cli.reporting import show
from coco_tui.client import sources
from coco_tui.errors import CocoError
from coco_tui.protocol.primitives import SKILLS
from coco_tui.reports.model import Item, Report, Section
from coco_tui.util.jsonvalue import JsonObject, dumps
from coco_tui.util.text import clip, plural

if TYPE_CHECKING:
    from coco_tui.client.skills import FileRead
    from coco_tui.contract.skills import Skill, SkillFile

_WIDEST_DESCRIPTION = 200


@command(
    options.formats("text", "json"),
    server_options.LIVE,
    examples=[
        "skills stdio:./server",
        "skills stdio:./server skill://refunds/SKILL.md",
        "skills stdio:./server refunds/examples/email.md",
        "skills server:docs --verify",
    ],
)
@click.argument("source", shell_complete=completers.any_source)
@click.argument("uri", required=False)
@click.option("--verify", is_flag=True, help="Read and verify every file of the skill, or of all skills.")
def skills(invocation: Invocation, source: str, uri: str | None, verify: bool) -> int:
    """List the skills, or read and verify one.

    URI is a skill's or a file's, or else NAME or NAME/PATH. To list, SOURCE may also be a snapshot, a
    capture, saved:NAME or @LABEL. Exits 1, and prints no content, if a file fails verification.
    """
    if (uri or verify) and not sources.is_live(source):
        raise CocoError("only a live server has a skill's files", "To serve a file as one, use `mock`.")
    with server_started_early(invocation, source):
        if verify:
            return _verify(invocation, source, uri)
        return _read(invocation, source, uri) if uri else _list(invocation, source)


def _list(invocation: Invocation, source: str) -> int:
    from coco_tui.contract.skills import Skill

    entries = invocation.masked_definitions(contracts.extension_entries(invocation, source, SKILLS))

    def lines() -> Iterator[str]:
        for skill in map(Skill, entries):
            yield _title(skill)
            yield f"  {clip(' '.join(skill.description.split()), _WIDEST_DESCRIPTION)}"

    invocation.status("Listed", plural(len(entries), "skill"))
    show(invocation, Report(lambda: entries, lines))
    return FINE


def _title(skill: "Skill") -> str:
    return f"{skill.name or '(no name)'}  {skill.uri}  [{skill.summary}]"


def _read(invocation: Invocation, source: str, wanted: str) -> int:
    from coco_tui.api import skills as operations

    console = invocation.console
    skill, found, files = invocation.run(operations.read(invocation, source, wanted))
    if invocation.format == "json":
        console.json({"skill": skill.entry, **_file_json(found), **({} if found.faults else _content(found))})
    elif files:
        show(invocation, Report(dict, lambda: _page(skill, found, files)))
    elif not found.faults:
        _print_file(invocation, found)
    if found.faults:
        facts = "\n".join(f"{fault.rule}: {fault.fact}" for fault in found.faults)
        console.error(f"{found.file.uri} fails verification\n{facts}\n`read` shows it unverified.")
        return FINDING
    console.status("Checked", skill.verified_parts(found.file.uri))
    return FINE


def _content(found: "FileRead") -> JsonObject:
    try:
        return {"text": found.data.decode()}
    except UnicodeDecodeError:
        return {"blob": base64.b64encode(found.data).decode()}


def _print_file(invocation: Invocation, found: "FileRead") -> None:
    console = invocation.console
    if (text := _content(found).get("text")) is not None:
        shown = console.masker.text(text) if console.masker else text
        console.content(shown, is_whole=True)
        if shown != text:
            console.warning("the file held a known secret, which is masked; --show-secrets shows it")
    elif sys.stdout.isatty():
        console.warning("the file is not text; redirect the output to save it")
    else:
        console.write_bytes(found.data)


def _page(skill: "Skill", main: "FileRead", files: list["SkillFile"]) -> Iterator[str]:
    from coco_tui.contract.frontmatter import body_of

    yield _title(skill)
    for name, value in skill.frontmatter.items():
        if name != "name":
            yield f"  {name}: {' '.join(value.split()) if isinstance(value, str) else dumps(value)}"
    yield from ("", "Files")
    width = max(len(each.path) for each in files)
    yield from (f"  {each.path:{width}}  {each.size_text}".rstrip() for each in files)
    yield from ("", *body_of(main.data.decode()).expandtabs(4).splitlines())


def _file_json(found: "FileRead") -> JsonObject:
    return {
        "uri": found.file.uri,
        "findings": [{"rule": each.rule, "fact": each.fact} for each in found.faults],
    }


def _verify(invocation: Invocation, source: str, wanted: str | None) -> int:
    from coco_tui.api import skills as operations

    verified = invocation.run(operations.verify(invocation, source, wanted))
    reads = [(skill, each) for skill, found in verified for each in found]
    failures = [
        Item(each.file.uri, fault.fact, "failure", fault.rule) for _, each in reads for fault in each.faults
    ]
    passed = [
        Item(each.file.uri, skill.verified_parts(each.file.uri)) for skill, each in reads if not each.faults
    ]
    skipped = [
        Item(file.uri, "not read, since SKILL.md failed", "skipped")
        for skill, found in verified
        for file in skill.files[len(found) :]
    ]
    data = [
        {"uri": skill.uri, "dynamic": skill.is_dynamic, "files": list(map(_file_json, found))}
        for skill, found in verified
    ]
    counts = f"{plural(len(verified), 'skill')}, {plural(len(reads), 'file')} read"
    summary = f"{counts}, {len(reads) - len(passed):,} failed"
    sections = [Section("Failed", failures), Section("Not read", skipped), Section("Passed", passed)]
    show(invocation, Report(lambda: data, None, "Skills", summary, lambda: sections))
    return FINDING if failures else FINE
