"""The `call`, `read`, `prompt` and `send` commands, which each send one request to a live server."""

from collections.abc import Awaitable, Callable

import click

from coco_tui.api import connections
from coco_tui.api.calls import ToolCall
from coco_tui.cli import completers, options, server_options
from coco_tui.cli.command import command
from coco_tui.cli.invocation import Invocation
from coco_tui.cli.outcomes import perform, report
from coco_tui.client.calls import CALL_TOOL, GET_PROMPT, READ_RESOURCE, Call, Outcome
from coco_tui.client.connection import Connection
from coco_tui.client.tool_list import list_tools_before
from coco_tui.config.server_spec import parse_variable
from coco_tui.errors import CocoError
from coco_tui.schema.arguments import prompt_arguments
from coco_tui.util.jsonvalue import Json

# What a pipe is sure to take without waiting for its reader.
_PIPE_BYTES = 2**12


def _set_query(invocation: Invocation, text: str) -> None:
    from coco_tui.util.json_paths import parse_path

    invocation.query = parse_path(text)


_QUERY = options.SharedOption(
    "Options", "--query", _set_query, metavar="PATH", help="Print only what this JSONPath selects."
)
_SHARED = ([*options.formats("json", "text", "table", "csv"), _QUERY], server_options.LIVE)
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


def read_tool_call(
    tool: str, text: str | None, pairs: tuple[str, ...], no_validate: bool, as_task: bool = False
) -> ToolCall:
    """Read a call's options, before any server is started."""
    arguments = _read_arguments(text, must_be_object=not no_validate or bool(pairs))
    return ToolCall(tool, arguments, _read_pairs(pairs), validate=not no_validate, as_task=as_task)


@command(
    *_SHARED,
    examples=[
        """call stdio:./server add --args '{"a": 2, "b": 3}'""",
        "call stdio add -a a=2 -a b=3 -- node index.js",
        "call stdio:./server report --query '$..rows[?@.age > 30]' --format table",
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
    tool_call = read_tool_call(tool, text, pairs, no_validate, task)

    async def exchange(connection: Connection) -> Outcome:
        request = await tool_call.prepare(connection, invocation.warn)
        definition = connection.live.tool(tool)
        outcome = await perform(invocation, connection, "Calling", request)
        tool_call.check_result(definition, outcome, invocation.warn)
        return outcome

    return _exchange(invocation, source, exchange, tool_call.load_libraries)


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
        return report(invocation, outcome)

    async def work() -> int | Outcome:
        async with connections.connected(invocation, source, meanwhile=meanwhile) as connection:
            outcome = await exchange(connection)
            # A pager can hold up a long result for ever, and signals with it, so the server goes first.
            return outcome if len(outcome.raw) > _PIPE_BYTES else conclude(outcome)

    ending = invocation.run(work())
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
