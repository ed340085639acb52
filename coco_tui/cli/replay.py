"""`replay`: sends a capture's requests to a live server."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from coco_tui.cli import completers, live, options, server_options
from coco_tui.cli.command import command
from coco_tui.cli.invocation import FAILURE, FINDING, FINE, Invocation
from coco_tui.client.connection import Connection
from coco_tui.client.failures import Failure, Step
from coco_tui.client.handshake import HandshakeResult
from coco_tui.client.tool_list import destructive_among
from coco_tui.config.secret_detection import masked
from coco_tui.errors import CocoError
from coco_tui.protocol import revisions
from coco_tui.secrets.masking import MASK
from coco_tui.util.jsonvalue import JsonObject, dumps
from coco_tui.util.text import format_duration, plural, sanitize

if TYPE_CHECKING:
    from coco_tui.capture.replay import ReplayedCall
    from coco_tui.capture.replay_script import ReplayScript

_MARKS = {"ok": "✓", "differ": "≠", "fail": "✕"}


@command(
    options.formats("text", "json"),
    [option for option in server_options.LIVE if "--timeout" not in option.opts],
    examples=[
        "replay session.jsonl --compare -- python server.py",
        "replay session.jsonl https://example.com/mcp --method tools/call",
    ],
)
@click.argument("file", required=False, metavar="FILE", type=click.Path(readable=False))
@click.argument("source", required=False, shell_complete=completers.live_source)
@click.option("--upstream", metavar="URL", help="The same as a URL for SOURCE.")
@click.option(
    "--compare", is_flag=True, help="Show how results differ from the recording; exit 1 if any does."
)
@click.option("--method", default="", metavar="NAME", help="Send only the requests with this method.")
@click.option(
    "--delay", metavar="TIME", callback=options.duration, help="Pause between requests: 0.5, 250ms, 2s."
)
@click.option(
    "--timeout",
    metavar="TIME",
    callback=options.duration,
    help="Wait this long for a reply or progress (60s).",
)
@click.option("--allow-destructive", is_flag=True, help="Call the tools that say they are destructive too.")
@click.option("--dry-run", is_flag=True, help="Say what would be called, and stop.")
def replay(
    invocation: Invocation,
    file: str | None,
    source: str | None,
    upstream: str | None,
    compare: bool,
    method: str,
    delay: float | None,
    timeout: float | None,
    allow_destructive: bool,
    dry_run: bool,
) -> int:
    """Send a capture's requests to a server. Its tools really run.

    SOURCE is a live server; a command after -- needs none. The recording answers what the server asks.
    A secret that the capture masks is read from the variable named after its argument, such as PASSWORD.
    """
    from coco_tui.capture.masked_values import MaskedValues
    from coco_tui.capture.replay_script import read_script

    if file is None and len(invocation.words) > 1:
        # As mcp-scope has it: the file comes last, after the command.
        file, invocation.words = invocation.words[-1], invocation.words[:-1]
    if file is None or (source and upstream) or not (source or upstream or invocation.words):
        raise click.UsageError("Give a capture and one server: a SOURCE, --upstream URL or -- COMMAND.")
    script, console = read_script(Path(file), method), invocation.console
    if not script.steps:
        raise CocoError(
            f"{file} holds no {method or 'client'} request to replay",
            "The handshake is not replayed. `stats` lists the methods.",
        )
    for title, count in script.outline():
        console.status("Will call", title if count == 1 else f"{title}, {count:,} times")
    secrets = MaskedValues(os.environ)
    secrets.fill(script)
    for variable in secrets.used:
        console.status("Will use", f"${variable} for a masked value")
    refusals = [
        *_refusals(invocation, script, compare, allow_destructive),
        *filter(None, [secrets.refusal()]),
    ]
    if dry_run:
        for refusal in refusals:
            console.warning(str(refusal))
        return FINE
    if refusals:
        for refusal in refusals:
            console.error(refusal)
        return FAILURE
    recorded = {"capabilities": script.capabilities, "roots": script.roots or None, "timeout": timeout}
    if "roots" in invocation.settings:
        del recorded["capabilities"]
    invocation.settings = {
        name: value for name, value in recorded.items() if value is not None
    } | invocation.settings
    connection = live.prepare(invocation, source or upstream or "stdio", record=False)
    invocation.mask_strictly()
    # The capture held these as secrets, however weak they look.
    connection.masker.add(secrets.used.values())
    return live.run(_replay(invocation, connection, script, compare, delay or 0, allow_destructive))


def _destructive_refusal(tools: list[str]) -> CocoError:
    them = "it" if len(tools) == 1 else "them"
    return CocoError(
        f"the server marks {', '.join(tools)} as destructive, so nothing is replayed",
        f"To call {them} anyway, add --allow-destructive.",
    )


def _refusals(
    invocation: Invocation, script: "ReplayScript", compares: bool, allows: bool
) -> Iterator[CocoError]:
    """Yield each reason not to replay that shows before a server is started."""
    if not allows and (tools := [name for name in script.tools if name in script.destructive]):
        yield _destructive_refusal(tools)
    roots = getattr(script.roots, "words", None)
    if "roots" not in invocation.settings and MASK in dumps(roots):
        yield CocoError(f"a recorded root holds {MASK}, which is never sent", "Give the roots with --root.")
    if compares and not any(step.reply for step in script.steps):
        yield CocoError("the capture holds no reply to compare with", "Replay it without --compare.")


async def _replay(
    invocation: Invocation,
    connection: Connection,
    script: "ReplayScript",
    compares: bool,
    delay: float,
    allows_destructive: bool,
) -> int:
    from coco_tui.capture.replay import RecordedAnswers, replay

    console, client_context = invocation.console, connection.client_context
    client_context.responder = RecordedAnswers(script, client_context.responder)
    counts: Counter[str] = Counter()
    results: list[JsonObject] = []
    try:
        await _connect(invocation, connection, script.revision)
        is_guarded = script.tools and not allows_destructive
        if is_guarded and (tools := await destructive_among(connection, script.tools)):
            raise _destructive_refusal(tools)
        if compares:
            _warn_of_other_terms(invocation, script, connection.live.handshake_result)
        async for replayed in replay(script, connection, compares=compares, delay=delay):
            counts[replayed.status] += 1
            if invocation.format == "json":
                results.append(replayed.to_json())
            else:
                console.text(_describe(replayed))
    finally:
        await connection.disconnect()
    if compares and (unanswered := sum(not step.reply for step in script.steps)):
        console.warning(f"{plural(unanswered, 'request')} had no recorded reply to compare with")
    totals = {
        "total": counts.total(),
        "ok": counts["ok"],
        "differ": counts["differ"],
        "failed": counts["fail"],
    }
    if invocation.format == "json":
        console.json({**totals, "results": results})
    else:
        console.text("{ok} of {total} ok, {differ} differ, {failed} failed".format(**totals))
    return FAILURE if counts["fail"] else FINDING if counts["differ"] else FINE


async def _connect(invocation: Invocation, connection: Connection, revision: str) -> None:
    """In the recording's revision where the server has it, since results differ between revisions."""
    spec = connection.spec
    invocation.console.status("Connecting", masked(spec).address)
    if revision not in ("", revisions.LEGACY[-1]) and "protocol" not in invocation.settings:
        connection.spec = replace(spec, protocol=revision)
        try:
            await connection.connect()
            return
        except Failure as failure:
            if failure.step in (Step.TIMEOUT, Step.SETTINGS):
                raise
            connection.spec = spec
    await connection.connect()


def _warn_of_other_terms(
    invocation: Invocation, script: "ReplayScript", handshake_result: HandshakeResult
) -> None:
    """A server may answer differently for these reasons alone."""
    declared = handshake_result.request["params"].get("capabilities")
    if script.revision not in ("", handshake_result.revision):
        invocation.console.warning(
            f"the recording speaks {script.revision}, and this connection {handshake_result.revision}"
        )
    elif script.declared not in (None, declared):
        invocation.console.warning(
            f"the recorded client declared {dumps(script.declared)}, and Coco {dumps(declared)}"
        )


def _describe(replayed: "ReplayedCall") -> str:
    from coco_tui.reports.differences import describe

    step, outcome = replayed.step, replayed.outcome
    call = f"{_MARKS[replayed.status]} line {step.number + 1:<5} {step.title:40}"
    head = f"{call} {format_duration(outcome.elapsed):>7}  {outcome.problem}"
    lines = describe(replayed.comparison) if replayed.comparison else ()
    return "\n".join(map(sanitize, [head.rstrip(), *(f"    {line}" for line in lines)]))
