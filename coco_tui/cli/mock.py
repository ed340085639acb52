"""The `mock` command, which serves a capture, a snapshot or a collection as an MCP server."""

import gc
import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from coco_tui.cli import completers, listening, options
from coco_tui.cli.command import command
from coco_tui.cli.invocation import FINE, Invocation
from coco_tui.protocol import frames
from coco_tui.protocol.primitives import PRIMITIVES
from coco_tui.util.text import plural

if TYPE_CHECKING:
    from coco_tui.mock.service import MockService


def _delays(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> list[object]:
    parts = (text.rpartition("=") for text in texts)
    return [(tool or "*", options.duration(context, option, duration)) for tool, _, duration in parts]


def _errors(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> list[object]:
    matches = [re.fullmatch(r"([^=]+)(?:=(-?[0-9]{1,10}))?", text) for text in texts]
    if not all(matches):
        raise click.BadParameter("write TOOL, or TOOL=CODE with a whole number such as -32602.")
    return [(match[1], int(match[2] or frames.INTERNAL_ERROR)) for match in matches if match]


@command(
    examples=[
        "mock session.jsonl",
        "mock contract.json --transport http --port 8765",
        "mock session.jsonl --delay search=2s --drop 'create_*' --times 1",
    ]
)
@click.argument(
    "file", type=options.FILE, callback=options.log_path, shell_complete=completers.session_or_file
)
@listening.TRANSPORT
@listening.PORT
@listening.token_option("Require the bearer token in this variable.")
@click.option(
    "--delay", "delays", multiple=True, callback=_delays, metavar="[TOOL=]TIME", help="Answer this late."
)
@click.option(
    "--error",
    "errors",
    multiple=True,
    callback=_errors,
    metavar="TOOL[=CODE]",
    help=f"Answer with a JSON-RPC error. Default code: {frames.INTERNAL_ERROR}.",
)
@click.option("--tool-error", "tool_errors", multiple=True, metavar="TOOL", help="Answer with `isError`.")
@click.option("--drop", "drops", multiple=True, metavar="TOOL", help="Drop the connection, with no answer.")
@click.option(
    "--times",
    type=options.WholeNumber(1),
    metavar="N",
    help="Do those only to the first N calls of each tool.",
)
def mock(
    invocation: Invocation,
    file: Path,
    transport: str,
    port: int | None,
    token_env: str | None,
    delays: list[tuple[str, float]],
    errors: list[tuple[str, int]],
    tool_errors: tuple[str, ...],
    drops: tuple[str, ...],
    times: int | None,
) -> int:
    """Serve a capture, a snapshot or a collection as a server.

    Recorded calls get their recorded answers, and a snapshot's tools get values that fit their schemas.
    The options that take a TOOL are repeatable, and TOOL may be a pattern such as 'create_*'.
    """
    from coco_tui.mock.faults import Faults
    from coco_tui.mock.reading import read_recording
    from coco_tui.mock.service import MockService

    if invocation.words:
        raise click.UsageError("`mock` starts no server, so it takes no command.")
    listening.check_options(transport, port, token_env)
    if times and not (delays or errors or tool_errors or drops):
        raise click.UsageError("--times needs --delay, --error, --tool-error or --drop.")
    token, console = listening.take_token(token_env) if token_env else "", invocation.console
    # A warning quotes the calls in the file.
    invocation.mask_strictly()
    # The recording lives as long as the process, so collecting it again and again is wasted.
    gc.disable()
    recording = read_recording(file)
    gc.freeze()
    gc.enable()
    faults = Faults(console.status, delays, errors, tool_errors, drops, times)
    service = MockService(recording, faults, console.warning)
    for warning in recording.warnings:
        console.warning(warning)
    counts = [plural(len(each), PRIMITIVES[name].noun) for name, each in service.entries.items() if each]
    if recording.kind != "snapshot":
        counts.append(plural(recording.calls.count, "call"))
    summary = f"a {recording.kind} ({', '.join(counts) or 'empty'})"
    listening.run_until_stopped(_serve(invocation, service, summary, transport, port, token))
    return FINE


async def _serve(
    invocation: Invocation, service: "MockService", summary: str, transport: str, port: int | None, token: str
) -> None:
    server, place = listening.open_server(transport, port, token)
    invocation.console.status("Serving", f"{summary} on {place}")
    if transport == "http" and not token:
        invocation.console.warning(
            "every user of this machine can read what the mock serves\n"
            "To require a token, give --token-env VAR."
        )
    try:
        await server.serve(service)
    finally:
        service.close()
