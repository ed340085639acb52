"""Runs a request with its progress on stderr, and prints its outcome."""

import time

from coco_tui.cli.invocation import FAILURE, FINDING, FINE, Invocation
from coco_tui.client.call_output import STDERR, masked_output
from coco_tui.client.calls import RAW_FRAME, Call, Outcome, Progress, Status
from coco_tui.client.connection import Connection
from coco_tui.client.content import parts_of, plain_text
from coco_tui.secrets.masking import Masker
from coco_tui.util.text import format_duration, format_size, milliseconds

_PROGRESS_INTERVAL = 0.1
_STDERR_LINES = 20
_WHOLE = "--events prints all that the server says."


async def perform(invocation: Invocation, connection: Connection, verb: str, call: Call) -> Outcome:
    last_shown, last_words = 0.0, ""

    def show(progress: Progress) -> None:
        nonlocal last_shown, last_words
        is_due = time.monotonic() - last_shown >= _PROGRESS_INTERVAL or progress.done == progress.total
        if is_due and str(progress) != last_words:
            last_shown, last_words = time.monotonic(), str(progress)
            invocation.console.detail("Progress", last_words)

    invocation.console.status(verb, call.name or call.method)
    return await connection.run(call, show)


def _report_output(invocation: Invocation, outcome: Outcome) -> None:
    """Print the end of the stderr of a call that went wrong, unless the error itself will say it."""
    if outcome.status is Status.OK or STDERR not in outcome.output:
        return
    from coco_tui.util.tracebacks.finding import find_crash

    console = invocation.console
    text = masked_output(outcome.output, console.masker or Masker())[STDERR]
    if not (outcome.failure.evidence if outcome.failure else find_crash(text)):
        for line in text.expandtabs().split("\n")[-_STDERR_LINES:]:
            console.detail("Stderr", line)


def report(invocation: Invocation, outcome: Outcome) -> int:
    """Print the outcome, and return the command's exit code."""
    console = invocation.console
    outcome = outcome.masked(console.masker) if console.masker else outcome
    if outcome.output:
        _report_output(invocation, outcome)
    if outcome.failure and not outcome.reply:
        raise outcome.failure
    if not outcome.reply:
        console.status("Finished", "with no reply")
        return FINE
    body = {"error": outcome.reply["error"]} if outcome.status is Status.RPC_ERROR else outcome.result
    query, is_found = invocation.query, True
    if outcome.call.method == RAW_FRAME:
        console.json(
            outcome.reply if "jsonrpc" in outcome.reply else outcome.reply.get("result", outcome.reply)
        )
    elif query or invocation.format in ("table", "csv"):
        from coco_tui.cli.selection import print_selection

        # An error's words are no table, and a script that reads rows must not take them for one.
        if outcome.status is Status.OK or invocation.format in ("json", "text"):
            is_found = print_selection(console, body, query, invocation.format)
    elif invocation.format == "text":
        if outcome.status is not Status.RPC_ERROR:
            is_one_text = [part.kind for part in parts_of(outcome.result)] == ["text"]
            console.content(plain_text(outcome.result), is_whole=is_one_text)
    else:
        console.json(
            {
                **(body if isinstance(body, dict) else {"result": body}),
                "_elapsedMs": milliseconds(outcome.elapsed),
            }
        )
    if outcome.is_masked:
        console.warning("the reply held a known secret, which is masked; --show-secrets shows it")
    if outcome.status is not Status.OK:
        from coco_tui.client.crashes import crash_of

        crash = crash_of(outcome, console.masker or Masker())
        console.error(f"{outcome.problem}\n{crash}\n{_WHOLE}" if crash else outcome.problem)
        return FAILURE
    if query and not is_found:
        console.error(f"the result has nothing at {query.text}\nRun it without --query to see what it has.")
        return FINDING
    console.status("Finished", f"in {format_duration(outcome.elapsed)}, {format_size(len(outcome.raw))}")
    return FINE
