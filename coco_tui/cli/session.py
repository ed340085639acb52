"""The `session` command, which starts, lists and stops kept sessions."""

from collections.abc import Iterator

import click

from coco_tui.cli import completers, options, server_options
from coco_tui.cli.command import command
from coco_tui.cli.invocation import FINE, Invocation
from coco_tui.cli.reporting import show
from coco_tui.client import sources
from coco_tui.client.kept import registry
from coco_tui.client.kept.registry import SessionFolder
from coco_tui.errors import CocoError
from coco_tui.reports.model import Report
from coco_tui.util.jsonvalue import JsonObject
from coco_tui.util.text import format_local, format_utc

_OPERANDS = {"list": (), "start": ("NAME", "SOURCE"), "stop": ("NAME",)}
_IDLE_SECONDS = 3600


def _suggest_operand(context: click.Context, parameter: click.Parameter, typed: str) -> completers.Items:
    place = context.params.get("action"), len(context.params.get("operands") or ())
    suggest = {("stop", 0): completers.session_name, ("start", 1): completers.live_source}.get(place)  # type: ignore[arg-type]
    return suggest(context, parameter, typed) if suggest else []


@command(
    options.formats("text", "json"),
    server_options.SERVER,
    examples=[
        "session start web 'stdio:npx @playwright/mcp'",
        "call session:web browser_navigate -a url=https://example.com",
        "session",
        "session stop web",
    ],
)
@click.argument("action", type=click.Choice(list(_OPERANDS)), default="list")
@click.argument("operands", nargs=-1, metavar="[NAME [SOURCE]]", shell_complete=_suggest_operand)
@click.option(
    "--idle",
    metavar="TIME",
    callback=options.duration,
    help="End the session after this long unused, such as 90s or 8h. Default: 1h; 0 is never.",
)
def session(invocation: Invocation, action: str, operands: tuple[str, ...], idle: float | None) -> int:
    """Keep a server connected between commands.

    `start NAME SOURCE` connects in the background, with the options given. Every command, and the
    inspector, then takes session:NAME. `stop NAME` ends it with all its server's processes.
    """
    if len(operands) != len(_OPERANDS[action]):
        raise click.UsageError(f"Write `session {' '.join((action, *_OPERANDS[action]))}`.")
    if action == "start":
        return _start(
            invocation, SessionFolder(operands[0]), operands[1], _IDLE_SECONDS if idle is None else idle
        )
    if idle is not None or invocation.settings:
        raise click.UsageError("--idle and the server's options go with `session start`.")
    if action == "stop":
        _stop(invocation, SessionFolder(operands[0]))
    else:
        _list(invocation)
    return FINE


def _start(invocation: Invocation, folder: SessionFolder, source: str, idle: float) -> int:
    from coco_tui.cli import session_process

    if sources.is_session(source):
        raise CocoError(f"{source} is a session already", "Give the server's own source.")
    if invocation.answers or invocation.events:
        raise click.UsageError("Give --answers and --events to the commands that use the session.")
    if not source.startswith(sources.SAVED_SERVER):
        # A mistake leaves an ended session of this name, and its log, as they were.
        sources.override(sources.parse_address(source, invocation.words), invocation.settings)
    _warn_if_failed(invocation, folder)
    return session_process.start(invocation, folder, source, idle)


def _warn_if_failed(invocation: Invocation, folder: SessionFolder) -> None:
    if folder.status() == registry.FAILED:
        ending = "\n".join(folder.ending()).rstrip()
        invocation.warn(f"the session {folder.name} had ended: {ending}")


def _stop(invocation: Invocation, folder: SessionFolder) -> None:
    if not folder.path.exists():
        raise folder.absence()
    _warn_if_failed(invocation, folder)
    folder.stop()
    invocation.status("Stopped", f"session:{folder.name}")


def _describe(folder: SessionFolder) -> JsonObject:
    status, state = folder.status(), folder.state()
    has_ended = status in (registry.FAILED, registry.EXPIRED)
    described = {
        "name": folder.name,
        "status": status,
        "source": state.get("source", ""),
        "server": state.get("server", ""),
        "started": format_utc(state.get("started", 0)),
        "idleSeconds": state.get("idle"),
        "pid": None if has_ended else state.get("pid"),
        "log": str(folder.log),
    }
    return (
        described | dict(zip(("reason", "stderr"), folder.ending(), strict=True)) if has_ended else described
    )


def _list(invocation: Invocation) -> None:
    from datetime import datetime

    sessions = [_describe(folder) for folder in registry.all_sessions()]

    def lines() -> Iterator[str]:
        if not sessions:
            invocation.status("Nothing", "is running; use `session start NAME SOURCE`")
        width = max((len(each["name"]) for each in sessions), default=0)
        for each in sessions:
            started = format_local(datetime.fromisoformat(each["started"]).timestamp())
            yield f"{each['name']:{width}}  {each['status']:8}  {started}  {each['source']}"
            if "reason" in each:
                yield f"{'':{width}}  {each['reason']}"

    show(invocation, Report(lambda: sessions, lines))
