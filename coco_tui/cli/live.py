"""Connects a command to a live source, and sees that the server is gone when the command is."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, TypeVar

from coco_tui import files, posix, revisions
from coco_tui.auth.detection import inherited_secrets, masked
from coco_tui.auth.masking import Masker
from coco_tui.cli.console import Console
from coco_tui.cli.invocation import Invocation
from coco_tui.client import sources
from coco_tui.client.answers import ScriptedAnswers
from coco_tui.client.connection import Change, Connection, Surroundings
from coco_tui.jsonvalue import JsonObject, as_text
from coco_tui.server_spec import ServerSpec

T = TypeVar("T")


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
    memory = None
    if source.startswith(sources.SAVED_SERVER) or (invocation.database and record):
        from coco_tui.client.memory import Memory

        saved, spec = sources.resolve_saved(invocation.library, source, invocation.words, invocation.settings)
        if "oauth" in settings and saved.sealed.oauth:
            kept = invocation.library.servers.reveal(saved).oauth
            settings["oauth"] = kept and kept.overlaid(settings["oauth"])
        memory = Memory(invocation.library, saved) if record else None
    else:
        spec = sources.parse_address(source, invocation.words)
    spec = _without_unasked_roots(sources.override(spec, settings), settings)

    def on_change(connection: Connection, change: Change, text: str) -> None:
        if change in (Change.WARNING, Change.NOT_STORED):
            console.warning(text if change is Change.WARNING else f"not recorded: {text}")
        elif change is Change.LOG_MESSAGE and spec.log_level and not invocation.events:
            console.detail("Log", text)
        elif change is Change.STATE and invocation.events:
            console.detail("State", connection.state)

    surroundings = Surroundings(Masker(inherited_secrets(os.environ)), on_change=on_change)
    if spec.oauth and os.isatty(0) and os.isatty(2):
        from coco_tui.cli.login import PastedSignIn

        surroundings.sign_in = PastedSignIn(console)
    if invocation.answers:
        surroundings.responder = ScriptedAnswers(files.read_json(invocation.answers))
    sink = (lambda line: _print_event(console, line)) if invocation.events else None
    return Connection(spec, surroundings, sink, memory)


@asynccontextmanager
async def connected(invocation: Invocation, source: str, *, record: bool = True) -> AsyncIterator[Connection]:
    connection = prepare(invocation, source, record=record)
    console = invocation.console
    console.status("Connecting", masked(connection.spec).address)
    try:
        await connection.connect()
        agreement = connection.live.agreement
        revision = f"{agreement.revision} {revisions.era(agreement.revision)}"
        console.status(
            "Connected", connection.masker.text(f"{describe_server(agreement.server_info)} ({revision})")
        )
        yield connection
    finally:
        await connection.disconnect()
        await connection.stored()


def describe_server(info: JsonObject) -> str:
    return f"{as_text(info.get('name')) or 'a nameless server'} {as_text(info.get('version'))}".rstrip()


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
