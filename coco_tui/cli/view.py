"""The `view` command, which prints a capture with one line for each record."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coco_tui.cli import completers, options
from coco_tui.cli.command import command
from coco_tui.cli.console import Console
from coco_tui.cli.invocation import FINE, Invocation
from coco_tui.errors import CocoError
from coco_tui.util import session_folders

if TYPE_CHECKING:
    from coco_tui.wire.logfile import LogFile


_KINDS = ["req", "resp", "res", "err", "notif", "ntf"]


def _moment(_context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    from coco_tui.store.call_filter import period_of

    first, last = period_of(text)
    try:
        return datetime.fromtimestamp(last if option.name == "until" else first, UTC)
    except (ValueError, OverflowError):
        raise click.BadParameter("give a time in the years 1 to 9999.") from None


@command(
    examples=[
        "view session.jsonl",
        "view session:web --follow",
        "view --kind req --method tools/call session.jsonl",
        """view --grep '"isError":true' -v session.jsonl""",
    ]
)
@click.argument(
    "file", type=options.LOG_FILE, callback=options.log_path, shell_complete=completers.session_or_file
)
@click.option("--method", default="", metavar="NAME", help="Only this method, and the replies to it.")
@click.option("--id", default="", metavar="ID", help="Only requests and replies with this id.")
@click.option(
    "--dir", type=click.Choice(["c2s", "s2c"]), help="Only frames from the client, or from the server."
)
@click.option("--kind", type=click.Choice(_KINDS), metavar="KIND", help="Only req, resp, err or notif.")
@click.option("--session", default="", metavar="ID", help="Only this session, or this run of a stdio server.")
@click.option("--grep", metavar="REGEX", help="Only frames and events that match. (?i) ignores case.")
@click.option(
    "--since", metavar="TIME", callback=_moment, help="Not before today, 2h, 2027-01-31 or the like."
)
@click.option(
    "--until", metavar="TIME", callback=_moment, help="Not after this time, or the end of this day."
)
@click.option("--events-only", is_flag=True, help="Leave out frames.")
@click.option("--frames-only", is_flag=True, help="Leave out events.")
@click.option("-v", "--verbose", is_flag=True, help="Print each whole frame too.")
@click.option("-f", "--follow", is_flag=True, help="Keep printing as the file grows.")
def view(
    invocation: Invocation,
    file: Path,
    grep: str | None,
    events_only: bool,
    frames_only: bool,
    verbose: bool,
    follow: bool,
    **terms: Any,
) -> int:
    """Print the frames and events of a capture.

    A record must match every filter. FILE may be - for stdin, or session:NAME for a session's log.
    """
    from coco_tui.capture.record_formatter import RecordFormatter
    from coco_tui.wire.filter import LogFilter, compile_pattern
    from coco_tui.wire.logfile import LogFile

    if events_only and frames_only:
        raise click.UsageError("--events-only and --frames-only exclude each other.")
    try:
        pattern = compile_pattern(grep) if grep else None
    except CocoError as error:
        raise CocoError(f"--grep is {error.message}", error.hint) from None
    terms["only"] = "events" if events_only else "frames" if frames_only else ""
    chosen = LogFilter(pattern, is_exact=True, **{name: term for name, term in terms.items() if term})
    console, log, listing = invocation.console, LogFile(file, follow=follow), RecordFormatter(chosen, verbose)
    session = None
    if follow and str(file.parent.parent) == session_folders.root():
        from coco_tui.client.kept.registry import SessionFolder

        session = SessionFolder(file.parent.name)
        log.may_grow = session.is_running
    try:
        for lines, first in log:
            text, damaged = listing.render(lines, first)
            if text:
                console.write_bytes(text.encode())
            if console.is_closed:
                return FINE
            warn_of_damage(console, log, damaged)
        if session:
            console.status("Ended", f"session:{session.name}")
    except KeyboardInterrupt:
        if not follow:
            raise
    warn_if_torn(console, log)
    return FINE


def warn_of_damage(console: Console, log: "LogFile", numbers: list[int]) -> None:
    for number in numbers:
        console.warning(f"line {number + 1} of {log.path} is damaged, and was skipped")


def warn_if_torn(console: Console, log: "LogFile") -> None:
    if log.partial_line is not None:
        console.warning(f"line {log.partial_line + 1} of {log.path}, the last, is cut short, and was skipped")
