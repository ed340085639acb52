"""Runs a request with its progress on stderr, and prints its outcome."""

import time

from coco_tui.cli.invocation import Invocation
from coco_tui.client.calls import RAW_FRAME, Call, Outcome, Progress, Status
from coco_tui.client.connection import Connection
from coco_tui.client.content import parts_of, plain_text
from coco_tui.util.text import format_duration, format_size, milliseconds

_PROGRESS_INTERVAL = 0.1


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


def report(invocation: Invocation, outcome: Outcome) -> bool:
    """Print the outcome, and return whether the request succeeded."""
    console = invocation.console
    outcome = outcome.masked(console.masker) if console.masker else outcome
    if outcome.failure and not outcome.reply:
        raise outcome.failure
    if not outcome.reply:
        console.status("Finished", "with no reply")
        return True
    if outcome.call.method == RAW_FRAME:
        console.json(
            outcome.reply if "jsonrpc" in outcome.reply else outcome.reply.get("result", outcome.reply)
        )
    elif invocation.format == "text":
        if outcome.status is not Status.RPC_ERROR:
            is_one_text = [part.kind for part in parts_of(outcome.result)] == ["text"]
            console.content(plain_text(outcome.result), is_whole=is_one_text)
    else:
        body = {"error": outcome.reply["error"]} if outcome.status is Status.RPC_ERROR else outcome.result
        console.json(
            {
                **(body if isinstance(body, dict) else {"result": body}),
                "_elapsedMs": milliseconds(outcome.elapsed),
            }
        )
    if outcome.is_masked:
        console.warning("the reply held a known secret, which is masked; --show-secrets shows it")
    if outcome.status is not Status.OK:
        console.error(outcome.problem)
        return False
    console.status("Finished", f"in {format_duration(outcome.elapsed)}, {format_size(len(outcome.raw))}")
    return True
