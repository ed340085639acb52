"""The `call`, `read`, `prompt` and `send` commands, which each send one request to a live server."""

from collections.abc import Callable

import click

from coco_tui.api.early_start import server_started_early
from coco_tui.cli import completers, inputs, options, server_options
from coco_tui.cli.calling import run_call
from coco_tui.cli.command import command
from coco_tui.cli.invocation import Invocation


def _set_query(invocation: Invocation, text: str) -> None:
    from coco_tui.util.json_paths import parse_path

    invocation.query = parse_path(text)


_QUERY = options.SharedOption(
    "Options", "--query", _set_query, metavar="PATH", help="Print only what this JSONPath selects."
)
_SHARED = ([*options.formats("json", "text", "table", "csv"), _QUERY], server_options.LIVE)
_args_option = click.option(
    "--args",
    "text",
    metavar="JSON",
    shell_complete=completers.at_file,
    help="An object, @FILE, or - for stdin.",
)
_pairs_option = click.option(
    "-a",
    "--arg",
    "pairs",
    multiple=True,
    metavar="NAME=VALUE",
    shell_complete=completers.tool_argument,
    help="One argument, typed by the schema. NAME may be a path: a.b[0].c. Repeatable.",
)
_files_option = click.option(
    "--arg-file",
    "files",
    multiple=True,
    metavar="NAME=PATH",
    shell_complete=completers.argument_file,
    help="A file as one argument: text, or base64 if the schema says so. Repeatable.",
)
no_validate_option = click.option(
    "--no-validate", is_flag=True, help="Send arguments that break the tool's schema."
)


def argument_options(function: Callable[..., int]) -> Callable[..., int]:
    """Declare `--args`, `-a` and `--arg-file`."""
    return _args_option(_pairs_option(_files_option(function)))


@command(
    *_SHARED,
    examples=[
        """call stdio:./server add --args '{"a": 2, "b": 3}'""",
        "call stdio add -a a=2 -a b=3 -- node index.js",
        "call stdio:./server attach -a 'issue.labels[0].name=bug' --arg-file data=shot.png",
        "call stdio:./server report --query '$..rows[?@.age > 30]' --format table",
    ],
)
@options.SOURCE
@click.argument("tool", shell_complete=completers.tool_name)
@argument_options
@no_validate_option
@click.option("--task", is_flag=True, help="Ask a 2025-11-25 server to run the tool as a task.")
def call(
    invocation: Invocation,
    source: str,
    tool: str,
    text: str | None,
    pairs: tuple[str, ...],
    files: tuple[str, ...],
    no_validate: bool,
    task: bool,
) -> int:
    """Call a tool. Its arguments are checked against its schema first."""
    return run_call(invocation, source, tool, text, pairs, files, no_validate, task)


@command(*_SHARED, examples=["read stdio:./server file:///notes.md --text"])
@options.SOURCE
@click.argument("uri")
def read(invocation: Invocation, source: str, uri: str) -> int:
    """Read a resource."""
    with server_started_early(invocation, source):
        from coco_tui.cli.sending import read_resource

        return read_resource(invocation, source, uri)


@command(*_SHARED, examples=["""prompt stdio:./server greet --args '{"name": "Ada"}'"""])
@options.SOURCE
@click.argument("name")
@argument_options
def prompt(
    invocation: Invocation,
    source: str,
    name: str,
    text: str | None,
    pairs: tuple[str, ...],
    files: tuple[str, ...],
) -> int:
    """Get a prompt. Its arguments are sent as strings."""
    from coco_tui.schema.arguments import prompt_arguments

    texts = {key: file.value("text") for key, file in inputs.read_files(files, text).items()}
    arguments = prompt_arguments(inputs.read_arguments(text) | inputs.read_pairs(pairs) | texts)
    with server_started_early(invocation, source):
        from coco_tui.cli.sending import get_prompt

        return get_prompt(invocation, source, name, arguments)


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
    params = None if text is None else inputs.read_json_option("--params", text)
    raw = None if frame is None else inputs.read_text_option(frame)
    with server_started_early(invocation, source):
        from coco_tui.cli.sending import send_message

        return send_message(invocation, source, method, params, notify, raw)
