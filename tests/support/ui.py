"""Drives the real application through Textual's pilot, and reads its screen."""

import asyncio

from textual import events
from textual.keys import _character_to_key

from tests.support.scripted import until


class Ui:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def server(self):
        return self.app.navigator.server_workspace.server

    @property
    def focus(self):
        return self.app.focused_pane

    def text(self, pane=None):
        """The whole screen, or the part of it that a pane or bar takes."""
        strips = self.app.screen._compositor.render_strips()
        if pane:
            x, y, width, height = self.app.query_one(f"#{pane}").region
            strips = [strip.crop(x, x + width) for strip in strips[y : y + height]]
        return "\n".join(strip.text.rstrip() for strip in strips)

    def cursor_line(self):
        return next(
            line
            for line in self.text("dialog" if self.app.dialogs else self.focus).splitlines()
            if "▌" in line
        )

    async def settle(self):
        await until(lambda: self.app.is_settled)
        await self.pilot.pause(0)

    async def _post(self, *messages):
        handled = asyncio.Event()
        for message in messages:
            self.app.post_message(message)
        self.app.call_later(handled.set)
        await handled.wait()
        await self.pilot.pause(0)

    async def press(self, *keys):
        """All at once, as keys arrive over a slow link."""
        await self._post(*(_key_event(key) for key in keys))

    async def type(self, text):
        await self.press(*text)

    async def paste(self, text):
        await self._post(events.Paste(text))

    async def see(self, text, pane=None):
        await self._wait(lambda: text in self.text(pane), f"{text!r} never appeared")

    async def lose(self, text, pane=None):
        await self._wait(lambda: text not in self.text(pane), f"{text!r} never left")

    async def _wait(self, condition, complaint):
        try:
            await until(condition)
        except TimeoutError:
            raise AssertionError(f"{complaint}:\n{self.text()}") from None

    async def select(self, name):
        """Filter the list down to an entry, and leave the focus on it."""
        self.app.focus_pane("list")
        await self.press("/", "ctrl+u", *name, "enter")
        await self._wait(lambda: self.app.navigator.workspace.view.entries.count, f"nothing matches {name!r}")

    async def run(self, name, expected):
        await self.select(name)
        await self.press("ctrl+r")
        await self.see(expected)

    async def command(self, title):
        await self.press("ctrl+p", *title, "enter")

    async def copied(self, *keys):
        self.app._clipboard = ""
        await self.press(*keys)
        return await until(lambda: self.app.clipboard)


def _key_event(key):
    if key == "space":
        key = " "
    return events.Key(_character_to_key(key), key) if len(key) == 1 else events.Key(key, None)
