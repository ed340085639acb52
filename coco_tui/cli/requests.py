"""`call`, `read`, `prompt` and `send`: one request to a live server."""

from collections.abc import Awaitable, Callable
from importlib import import_module

import click

from coco_tui.cli import completers, live, options, server_options
from coco_tui.cli.command import command
from coco_tui.cli.invocation import FAILURE, FINE, Invocation
from coco_tui.cli.outcomes import perform, report
from coco_tui.client import tool_validation
from coco_tui.client.calls import CALL_TOOL, GET_PROMPT, READ_RESOURCE, Call, Outcome
from coco_tui.client.connection import Connection
from coco_tui.client.tool_list import list_tools_before
from coco_tui.config.server_spec import parse_variable
from coco_tui.errors import CocoError
from coco_tui.schema.arguments import prompt_arguments
from coco_tui.schema.validation import UnusableSchema
from coco_tui.util.jsonvalue import Json, JsonObject

# What a pipe is sure to take without waiting for its reader.
_PIPE_BYTES = 2**12
_SHARED = (options.formats("json", "text"), server_options.LIVE)
args_option = click.option(
    "--args",
    "text",
    metavar="JSON",
    shell_complete=completers.at_file,
    help="An object, @FILE, or - for stdin.",
)
pairs_option = click.option(
    "-a",
    "--arg",
    "pairs",
    multiple=True,
    metavar="NAME=VALUE",
    help="One argument, typed by the schema. Repeatable.",
)
no_validate_option = click.option(
    "--no-validate", is_flag=True, help="Send arguments that break the tool's schema."
)


class ToolArguments:
    """What was typed for a tool. It is read before any server starts, and checked once one has."""

    def __init__(self, text: str | None, pairs: tuple[str, ...], no_validate: bool) -> None:
        self._given = _read_arguments(text, must_be_object=not no_validate or bool(pairs))
        self._named = _read_pairs(pairs)
        self._is_checked = not no_validate

    def load_libraries(self) -> None:
        """What `fit` needs, which costs nothing if it loads while the server starts."""
        if self._named:
            import_module("coco_tui.schema.typed_arguments")
        if self._is_checked:
            import_module("coco_tui.schema.fast_validation")

    async def fit(self, invocation: Invocation, connection: Connection, tool: str) -> Json:
        session, named = connection.live, self._named
        await list_tools_before(connection, CALL_TOOL, always=self._is_checked or bool(named))
        if "tools" in session.lists:
            _warn_if_unlisted(invocation, connection, tool)
        definition = session.tool(tool)
        values = self._given | _typed(definition, named) if named else self._given
        if self._is_checked:
            _validate(invocation, connection, definition, values)
        return values


@command(
    *_SHARED,
    examples=[
        """call stdio:./server add --args '{"a": 2, "b": 3}'""",
        "call stdio add -a a=2 -a b=3 -- node index.js",
    ],
)
@options.SOURCE
@click.argument("tool")
@args_option
@pairs_option
@no_validate_option
@click.option("--task", is_flag=True, help="Ask a 2025-11-25 server to run the tool as a task.")
def call(
    invocation: Invocation,
    source: str,
    tool: str,
    text: str | None,
    pairs: tuple[str, ...],
    no_validate: bool,
    task: bool,
) -> int:
    """Call a tool. Its arguments are checked against its schema first."""
    arguments = ToolArguments(text, pairs, no_validate)

    async def exchange(connection: Connection) -> Outcome:
        session = connection.live
        values = await arguments.fit(invocation, connection, tool)
        definition = session.tool(tool)
        request = Call(CALL_TOOL, tool, values, as_task=task, sends_null=values is None)
        outcome = await perform(invocation, connection, "Calling", request)
        if outcome.result is not None and not no_validate:
            for problem in tool_validation.output_problems(definition, outcome.result):
                invocation.console.warning(f"the result breaks the output schema: {problem}")
        return outcome

    return _exchange(invocation, source, exchange, arguments.load_libraries)


@command(*_SHARED, examples=["read stdio:./server file:///notes.md --text"])
@options.SOURCE
@click.argument("uri")
def read(invocation: Invocation, source: str, uri: str) -> int:
    """Read a resource."""
    request = Call(READ_RESOURCE, uri)
    return _exchange(
        invocation, source, lambda connection: perform(invocation, connection, "Reading", request)
    )


@command(*_SHARED, examples=["""prompt stdio:./server greet --args '{"name": "Ada"}'"""])
@options.SOURCE
@click.argument("name")
@args_option
@pairs_option
def prompt(invocation: Invocation, source: str, name: str, text: str | None, pairs: tuple[str, ...]) -> int:
    """Get a prompt. Its arguments are sent as strings."""
    request = Call(GET_PROMPT, name, prompt_arguments(_read_arguments(text) | _read_pairs(pairs)))
    return _exchange(
        invocation, source, lambda connection: perform(invocation, connection, "Getting", request)
    )


@command(
    server_options.LIVE,
    examples=[
        """send stdio:./server tools/list --params '{"cursor": "2"}'""",
        """send stdio:./server --frame '{"jsonrpc": "2.0", "id": "x", "method": "ping"}'""",
    ],
)
@options.SOURCE
@click.argument("method", required=False)
@click.option(
    "--params",
    "--args",
    "text",
    metavar="JSON",
    shell_complete=completers.at_file,
    help="Any JSON, @FILE, or - for stdin.",
)
@click.option("--notify", is_flag=True, help="Send a notification. Methods under notifications/ always are.")
@click.option(
    "--frame",
    "--raw",
    "frame",
    metavar="TEXT",
    shell_complete=completers.at_file,
    help="Send this as it is, valid or not: text, @FILE or -.",
)
def send(
    invocation: Invocation, source: str, method: str | None, text: str | None, notify: bool, frame: str | None
) -> int:
    """Send any method with any params, or one raw frame, after the handshake."""
    if (method is None) == (frame is None) or (frame is not None and (text is not None or notify)):
        raise click.UsageError("Give either a METHOD, with any --params, or one --frame.")
    params = None if text is None else options.read_json_option("--params", text)
    raw = None if frame is None else options.read_text_option(frame)

    async def exchange(connection: Connection) -> Outcome:
        if CALL_TOOL in (raw or method or ""):
            await list_tools_before(connection, CALL_TOOL, is_verbatim=True)
        if raw is not None:
            invocation.console.status("Sending", "one frame")
            return await connection.send_frame(raw)
        assert method is not None
        if notify or method.startswith("notifications/"):
            invocation.console.status("Sending", method)
            return await connection.send_notification(method, params)
        return await perform(invocation, connection, "Sending", Call(method, arguments=params))

    return _exchange(invocation, source, exchange)


def _exchange(
    invocation: Invocation,
    source: str,
    exchange: Callable[[Connection], Awaitable[Outcome]],
    meanwhile: Callable[[], None] | None = None,
) -> int:
    def conclude(outcome: Outcome) -> int:
        return FINE if report(invocation, outcome) else FAILURE

    async def work() -> int | Outcome:
        async with live.connected(invocation, source, meanwhile=meanwhile) as connection:
            outcome = await exchange(connection)
            # A pager can hold up a long result for ever, and signals with it, so the server goes first.
            return outcome if len(outcome.raw) > _PIPE_BYTES else conclude(outcome)

    ending = live.run(work())
    return conclude(ending) if isinstance(ending, Outcome) else ending


def _read_pairs(pairs: tuple[str, ...]) -> dict[str, str]:
    try:
        return dict(map(parse_variable, pairs))
    except CocoError:
        raise CocoError("-a needs a name and a value", "Write -a NAME=VALUE.") from None


def _read_arguments(text: str | None, must_be_object: bool = True) -> Json:
    arguments = {} if text is None else options.read_json_option("--args", text)
    if must_be_object and not isinstance(arguments, dict):
        raise CocoError("--args must be a JSON object", """Write '{"name": value}'.""")
    return arguments


def _warn_if_unlisted(invocation: Invocation, connection: Connection, tool: str) -> None:
    listing = connection.live.lists["tools"]
    if listing.find(tool):
        return
    if listing.failure:
        invocation.console.warning(f"the arguments are not checked: {listing.failure.headline}")
        return
    from difflib import get_close_matches

    similar = get_close_matches(tool, [item.key for item in listing.items])
    guess = f"; did you mean {' or '.join(similar)}?" if similar else ""
    invocation.console.warning(f"the server lists no tool named {tool}{guess}")


def _typed(definition: JsonObject, texts: dict[str, str]) -> JsonObject:
    from coco_tui.schema.typed_arguments import typed_values

    return typed_values(definition.get("inputSchema"), texts)


def _validate(
    invocation: Invocation, connection: Connection, definition: JsonObject, arguments: Json
) -> None:
    try:
        found = tool_validation.argument_violations(definition, arguments)
    except UnusableSchema as error:
        invocation.console.warning(f"the arguments are not checked: {error.message}")
        return
    if found:
        lines = connection.masker.text("\n".join(map(tool_validation.describe, found)))
        raise CocoError(
            f"the arguments break the tool's schema\n{lines}", "To send them anyway, add --no-validate."
        )
