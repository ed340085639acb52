"""The `tools` command, which lists a server's tools or explains one."""

import textwrap
from collections.abc import Iterator

import click

from coco_tui.api import contracts
from coco_tui.cli import completers, options, server_options
from coco_tui.cli.command import command
from coco_tui.cli.invocation import FINE, Invocation
from coco_tui.cli.reporting import show
from coco_tui.client import shell_quoting, sources
from coco_tui.config.server_spec import ServerSpec
from coco_tui.contract import apps
from coco_tui.contract.hints import is_destructive, is_read_only
from coco_tui.errors import CocoError
from coco_tui.reports.model import Report
from coco_tui.schema.argument_list import argument_list, example_arguments, without_repeated_members
from coco_tui.schema.field_labels import is_reworded_name
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, as_text, dumps
from coco_tui.util.text import clip, did_you_mean

_WIDEST_NAME = 40
_WIDTH = 100


@command(
    options.formats("text", "json"),
    server_options.LIVE,
    examples=["tools stdio:./server", "tools session:web browser_click", "tools saved:weather --json"],
)
@click.argument("source", shell_complete=completers.any_source)
@click.argument("tool", required=False, shell_complete=completers.tool_name)
def tools(invocation: Invocation, source: str, tool: str | None) -> int:
    """List the tools, or show one tool's arguments with a command to copy.

    SOURCE is a live server, a snapshot, a capture, saved:NAME or @LABEL.
    """
    listed, app = (
        contracts.tools_and_app(invocation, source, tool)
        if tool
        else (contracts.tools(invocation, source), None)
    )
    listed = invocation.masked_definitions(listed)
    width = invocation.console.width()
    if tool is None:
        if not listed:
            invocation.status("Listed", "no tools")
        show(invocation, Report(lambda: listed, lambda: _overview(list(map(as_object, listed)), width)))
    else:
        found = _find(list(map(as_object, listed)), tool)
        facts = {**apps.tool_facts(found), **(app.facts() if app else {})} if apps.app_mark(found) else {}
        show(
            invocation,
            Report(
                lambda: found, lambda: _details(found, facts, _call_line(invocation, source, found), width)
            ),
        )
        for fault in app.faults if app else ():
            invocation.warn(f"{fault.rule}: {fault.fact}")
    return FINE


def _find(listed: list[JsonObject], name: str) -> JsonObject:
    if found := next((each for each in listed if each.get("name") == name), None):
        return found
    hint = (
        did_you_mean(name, [as_text(each.get("name")) for each in listed])
        or "Leave the name out to list them."
    )
    raise CocoError(f"the server lists no tool named {name}", hint)


def _mark(tool: JsonObject) -> str:
    if is_destructive(tool):
        return "destructive"
    return "read-only" if is_read_only(tool) else ""


def _overview(listed: list[JsonObject], width: int | None) -> Iterator[str]:
    names = [" ".join(as_text(tool.get("name")).splitlines()) or "(no name)" for tool in listed]
    name_width = min(max(map(len, names), default=0), _WIDEST_NAME)
    for name, tool in zip(names, listed, strict=True):
        about = (as_text(tool.get("description")) or as_text(tool.get("title"))).strip().partition("\n\n")[0]
        mark = "[destructive] " if is_destructive(tool) else ""
        mark += f"[{word}] " if (word := apps.app_mark(tool)) else ""
        line = f"{name:{name_width}}  {mark}{clip(' '.join(about.split()), 2 * _WIDTH)}".rstrip()
        yield clip(line, max(width, len(name))) if width else line


def _details(
    tool: JsonObject, app_facts: dict[str, str], call_line: str, columns: int | None
) -> Iterator[str]:
    width = min(columns or _WIDTH, _WIDTH)
    title = as_text(tool.get("title")) or as_text(as_object(tool.get("annotations")).get("title"))
    title = "" if is_reworded_name(title, tool["name"]) else title
    yield "  ".join(filter(None, (tool["name"], title, _mark(tool) and f"[{_mark(tool)}]")))
    yield from _wrapped(textwrap.dedent(as_text(tool.get("description"))).strip(), 2, width)
    yield from ("", "Arguments")
    described: set[tuple[str, str]] = set()
    yield from list(_arguments(tool.get("inputSchema"), width, described)) or ["  none"]
    if result := list(_arguments(tool.get("outputSchema"), width, described)):
        yield from ("", "Result", *result)
    if app_facts:
        yield from ("", "App", *(f"  {name:12} {text}" for name, text in app_facts.items()))
    yield from ("", call_line)


def _arguments(schema: Json, width: int, described: set[tuple[str, str]]) -> Iterator[str]:
    """List the arguments. A description, or a list of members, that has been given is not repeated."""
    for argument, twin in without_repeated_members(argument_list(schema)):
        indent = 2 + 2 * argument.depth
        name = f"as {argument.name}" if argument.is_alternative else argument.name
        yield from _wrapped(f"{name}  {argument.summary}", indent, width, hanging=4)
        if (argument.name, argument.description) not in described:
            described.add((argument.name, argument.description))
            yield from _wrapped(argument.description, indent + 4, width)
        if twin:
            yield from _wrapped(f"(the same members as {twin})", indent + 2, width)


def _wrapped(text: str, indent: int, width: int, hanging: int = 0) -> Iterator[str]:
    first, later = " " * indent, " " * (indent + hanging)
    for line in text.splitlines():
        yield from textwrap.wrap(
            line,
            width,
            initial_indent=first,
            subsequent_indent=later,
            break_long_words=False,
            break_on_hyphens=False,
        ) or [""]


def _call_line(invocation: Invocation, source: str, tool: JsonObject) -> str:
    """Return a `call` command with the required arguments."""
    schema = tool.get("inputSchema")
    values = example_arguments(schema)
    texts = {name: value if isinstance(value, str) else dumps(value) for name, value in values.items()}
    words = [word for name, text in texts.items() for word in ("-a", f"{name}={text}")]
    if not all(name.isidentifier() for name in texts) or not _reads_back(schema, texts, values):
        words = ["--args", dumps(values)]
    database = ["--db", str(invocation.database)] if invocation.database else []
    words += ["--answers", str(invocation.answers)] if invocation.answers else []
    words = _with_source(invocation, source, [tool["name"], *words])
    return shell_quoting.line(["coco-mcp", "--cli", "call", *database, *words])


def _with_source(invocation: Invocation, source: str, words: list[str]) -> list[str]:
    """Put the source and this run's connection options around the words, with variables for secrets."""
    if sources.is_address(source):
        name, spec = (
            "",
            sources.override(sources.parse_address(source, invocation.words), invocation.settings),
        )
    else:
        saved = sources.parse_saved_snapshot(source)
        name = sources.SAVED_SERVER + saved[0] if saved else source if sources.is_live(source) else "SOURCE"
        if not invocation.settings:
            return [name, *words]
        spec = ServerSpec(**invocation.settings)
    from coco_tui.client.request_snippets import source_words
    from coco_tui.client.secret_variables import secrets_to_variables

    if not invocation.shows_secrets:
        spec = secrets_to_variables(spec, shell_quoting.variable)
    return source_words(spec, words, name, () if spec.address else invocation.settings)


def _reads_back(schema: Json, texts: dict[str, str], values: JsonObject) -> bool:
    """Return whether `-a` would give these texts the values that they were written from."""
    from coco_tui.schema.typed_arguments import typed_values

    try:
        return typed_values(schema, texts) == values
    except CocoError:
        return False
