"""Leads a person through an OAuth sign-in in a terminal."""

import asyncio
import os
import sys
from collections.abc import Callable

from coco_tui.cli.console import Console
from coco_tui.client.authorizer import DeviceCode, DeviceFlowChosen, SignInPage
from coco_tui.errors import CocoError
from coco_tui.util.text import format_duration, sanitize

SIGN_IN_SECONDS = 300.0
_LONGEST_PASTE = 2**16


class PastedSignIn:
    """Shows the address on a line of its own, on stderr unless `show` says otherwise, and reads stdin."""

    def __init__(
        self, console: Console, seconds: float = SIGN_IN_SECONDS, show: Callable[[str], None] | None = None
    ) -> None:
        self._console = console
        self._seconds = seconds
        self._show = show or (lambda url: print(sanitize(url), file=sys.stderr, flush=True))
        self._deadline = 0.0
        self._unread = b""

    async def obtain_redirect(self, page: SignInPage) -> str:
        if page.problem:
            self._console.warning(page.problem)
        else:
            self._deadline = asyncio.get_running_loop().time() + self._seconds
            soon = f" within {page.lifetime:g} s" if page.lifetime else ""
            self._console.status("Sign in", f"to {page.server} by opening this address in any browser{soon}:")
            self._show(page.url)
            self._console.status("Waiting", f"for the browser to reach {page.redirect_uri}")
            self._console.detail("Or paste", "the address that it ends at, even if that page fails to load")
            if page.has_device_flow:
                self._console.detail("Or type", "`device` for a short code, with nothing to paste (--device)")
        try:
            async with asyncio.timeout_at(self._deadline):
                line = await self._next_line()
        except TimeoutError:
            hint = "Paste the address that the browser ends at, or forward --callback-port with ssh -L."
            raise self._too_slow(hint) from None
        if page.has_device_flow and line.strip().strip("`").lower() == "device":
            raise DeviceFlowChosen
        return line

    async def show_device_code(self, code: DeviceCode) -> None:
        self._console.status("Sign in", f"to {code.server} by opening this address in any browser:")
        self._show(code.url)
        self._console.status("Enter", f"the code {code.user_code}")
        if code.complete_url != code.url:
            self._console.detail("Or open", code.complete_url)
        longest = format_duration(min(self._seconds, code.lifetime))
        self._console.status("Waiting", f"up to {longest} for approval")
        await asyncio.sleep(self._seconds)
        raise self._too_slow("Sign in again for a new code. `login --wait TIME` waits longer.")

    def _too_slow(self, hint: str) -> CocoError:
        return CocoError(f"the sign-in was not finished in {self._seconds:g} s", hint)

    async def _next_line(self) -> str:
        while True:
            line, newline, rest = self._unread.lstrip().partition(b"\n")
            if not newline and len(line) < _LONGEST_PASTE and (chunk := await _read_some()):
                self._unread = line + chunk
            elif line:
                self._unread = rest
                return line.decode("utf-8-sig", errors="replace")
            else:
                # The input has ended, but the browser may still reach the listener.
                await asyncio.Event().wait()


async def _read_some() -> bytes:
    """Read from stdin without a thread, which could not be cancelled and would keep taking keys."""
    if sys.stdin is None:
        return b""
    loop, is_ready = asyncio.get_running_loop(), asyncio.Event()
    try:
        loop.add_reader(0, is_ready.set)
    except OSError:
        # A file cannot be watched, and never blocks.
        loop.call_soon(is_ready.set)
    try:
        await is_ready.wait()
        return os.read(0, _LONGEST_PASTE)
    except OSError:
        return b""
    finally:
        loop.remove_reader(0)
