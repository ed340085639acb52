"""Connects a command to a live source, and sees that the server is gone when the command is."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, TypeVar

from coco_tui.cli.console import Console, describe_server
from coco_tui.cli.invocation import Invocation
from coco_tui.client import sources
from coco_tui.client.answers import ScriptedAnswers
from coco_tui.client.connection import ClientContext, Connection, ConnectionEvent
from coco_tui.config.secret_detection import masked
from coco_tui.config.server_spec import ServerSpec
from coco_tui.contract.snapshot import Snapshot
from coco_tui.protocol import revisions
from coco_tui.util import files, posix
from coco_tui.util.jsonvalue import JsonObject

T = TypeVar("T")
# What a server declared, and what it did that lint has rules for.
Observed = tuple[Snapshot, dict[str, str]]


def run(work: Coroutine[Any, Any, T]) -> T:
    """Run to the end. A signal cancels the work, lets it clean up, and exits as shells expect."""
    signals: list[int] = []

    async def interruptible() -> T:
        task = asyncio.ensure_future(work)

        def interrupt(number: int) -> None:
            signals.append(number)
            task.cancel()

        for number in posix.QUIT_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, interrupt, number)
        return await task

    try:
        return asyncio.run(interruptible())
    except asyncio.CancelledError:
        sys.exit(128 + signals[0])


def prepare(invocation: Invocation, source: str, *, record: bool = True) -> Connection:
    """A connection that is not yet open. It records only with `--db` or a `server:` source."""
    console = invocation.console
    settings = dict(invocation.settings)
    if "timeout" in settings:
        settings.setdefault("startup_timeout", settings["timeout"])
    history_recorder = None
    if source.startswith(sources.SAVED_SERVER) or (invocation.database and record):
        from coco_tui.client.history_recorder import HistoryRecorder

        saved, spec = sources.resolve_saved(invocation.store, source, invocation.words, invocation.settings)
        history_recorder = HistoryRecorder(invocation.store, saved) if record else None
    else:
        spec = sources.parse_address(source, invocation.words)
    spec = _without_unasked_roots(sources.override(spec, settings), settings)

    def on_change(connection: Connection, change: ConnectionEvent, text: str) -> None:
        if change in (ConnectionEvent.WARNING, ConnectionEvent.NOT_STORED):
            console.warning(text if change is ConnectionEvent.WARNING else f"not recorded: {text}")
        elif change is ConnectionEvent.LOG_MESSAGE and not invocation.events:
            console.detail("Log", text)
        elif change is ConnectionEvent.STATE and invocation.events:
            console.detail("State", connection.state)

    client_context = ClientContext(
        invocation.masker, on_change=on_change, shows_secrets=invocation.shows_secrets
    )
    if spec.oauth and os.isatty(0) and os.isatty(2):
        from coco_tui.cli.login import PastedSignIn

        client_context.sign_in = PastedSignIn(console)
    if invocation.answers:
        client_context.responder = ScriptedAnswers(files.read_json(invocation.answers))
    sink = (lambda line: _print_event(console, line)) if invocation.events else None
    return Connection(spec, client_context, sink, history_recorder)


@asynccontextmanager
async def connected(
    invocation: Invocation, source: str, *, record: bool = True, meanwhile: Callable[[], object] | None = None
) -> AsyncIterator[Connection]:
    """`meanwhile` is work that can be done while a stdio server starts."""
    connection = prepare(invocation, source, record=record)
    console = invocation.console
    console.status("Connecting", masked(connection.spec).address)
    try:
        await connection.connect(meanwhile=meanwhile)
        handshake_result = connection.live.handshake_result
        revision = f"{handshake_result.revision} {revisions.era(handshake_result.revision)}"
        console.status("Connected", f"{describe_server(handshake_result.server_info)} ({revision})")
        yield connection
    finally:
        await connection.disconnect()
        await connection.stored()


def read_contracts(invocation: Invocation, sides: Sequence[str]) -> list[Observed]:
    """The servers are read side by side."""

    async def read(source: str) -> Observed:
        async with connected(invocation, source) as connection:
            session = connection.live
            await connection.load_lists()
        # Some faults show only while disconnecting.
        return connection.contract(session), connection.observations

    async def read_all() -> list[Observed]:
        tasks = [asyncio.ensure_future(read(side)) for side in sides]
        try:
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                if not task.cancelling():
                    task.cancel()
            # Each stops its server before it ends.
            await asyncio.gather(*tasks, return_exceptions=True)

    return run(read_all())


def _without_unasked_roots(spec: ServerSpec, settings: JsonObject) -> ServerSpec:
    if "roots" in settings or "capabilities" in settings:
        return spec
    return replace(spec, capabilities=tuple(name for name in spec.capabilities if name != "roots"))


def _print_event(console: Console, line: bytes) -> None:
    from coco_tui.wire.records import parse
    from coco_tui.wire.summary import summarize

    record = parse(line)
    if record.frame:
        console.detail("Sent" if record.direction == "c2s" else "Received", bytes(record.frame).decode())
    else:
        summary = summarize(record)
        console.detail("Event", f"{summary.title}  {summary.detail}")
