"""Copies to the clipboard of the machine that the user sits at, through SSH and tmux."""

import asyncio
import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from coco_tui.tui.copyables import deliver
from coco_tui.tui.dialogs.saving import offer_file
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.dialogs.basic import Menu, MenuItem
from coco_tui.util.text import format_size

# Terminals drop a longer OSC 52 sequence without a word: this is 100,000 bytes as base64.
TERMINAL_BYTES = 74_994


def open_copy_menu(host: Host, offers: Sequence[Copyable]) -> None:
    def choose(offer: Copyable) -> None:
        deliver(host, offer, lambda text: copy(host, text, offer.title))

    by_key = {offer.key: offer for offer in reversed(offers)}
    items = [
        MenuItem(offer.key, offer.title, partial(choose, offer))
        for offer in offers
        if by_key[offer.key] is offer
    ]
    host.open(Menu(host, "Copy", items))


def copy(host: Host, text: str, what: str) -> None:
    """Copy the text as it is. The caller decides whether to mask it."""
    host.copied = text
    data = text.encode(errors="backslashreplace")
    size = format_size(len(data))
    if len(data) > TERMINAL_BYTES:
        offer_file(
            host, "coco-copy.txt", lambda: [data], f"{size} is more than a terminal's clipboard takes."
        )
        return

    async def send() -> None:
        if not await asyncio.to_thread(_copy_through_tmux, data):
            host.copy_to_clipboard(data.decode())
        host.say(f"Copied: {what} ({size})", "ok")

    host.spawn(send())


def _copy_through_tmux(data: bytes) -> bool:
    """Copy with tmux's own command, since by default tmux drops a program's OSC 52."""
    with suppress(OSError, subprocess.SubprocessError):
        if os.environ.get("TMUX"):
            subprocess.run(
                ["tmux", "load-buffer", "-w", "-"], input=data, capture_output=True, timeout=3, check=True
            )
            return True
    return False
