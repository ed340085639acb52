"""Copies to the clipboard of the machine that the user sits at, through SSH and tmux."""

import asyncio
import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from coco_tui.tui.copying import deliver
from coco_tui.tui.dialogs.saving import offer_file
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.dialogs.basic import Menu, MenuItem
from coco_tui.util.text import format_size

if TYPE_CHECKING:
    from coco_tui.tui.app import CocoApp

# Terminals drop a longer OSC 52 sequence without a word: this is 100,000 bytes as base64.
TERMINAL_BYTES = 74_994


def open_copy_menu(app: "CocoApp", offers: Sequence[Copyable]) -> None:
    def choose(offer: Copyable) -> None:
        deliver(app, offer, lambda text: copy(app, text, offer.title))

    by_key = {offer.key: offer for offer in reversed(offers)}
    items = [
        MenuItem(offer.key, offer.title, partial(choose, offer))
        for offer in offers
        if by_key[offer.key] is offer
    ]
    app.open(Menu(app, "Copy", items))


def copy(app: "CocoApp", text: str, what: str) -> None:
    """Copies the text as it is: masking is the caller's choice."""
    data = text.encode(errors="backslashreplace")
    size = format_size(len(data))
    if len(data) > TERMINAL_BYTES:
        offer_file(app, "coco-copy.txt", lambda: [data], f"{size} is more than a terminal's clipboard takes.")
        return

    async def deliver() -> None:
        if not await asyncio.to_thread(_copy_through_tmux, data):
            app.copy_to_clipboard(data.decode())
        app.say(f"Copied: {what} ({size})", "ok")

    app.spawn(deliver())


def _copy_through_tmux(data: bytes) -> bool:
    """By default tmux drops a program's OSC 52, but passes on its own."""
    with suppress(OSError, subprocess.SubprocessError):
        if os.environ.get("TMUX"):
            subprocess.run(
                ["tmux", "load-buffer", "-w", "-"], input=data, capture_output=True, timeout=3, check=True
            )
            return True
    return False
