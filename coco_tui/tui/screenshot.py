"""Runs the real interface without a terminal, to take a picture of it."""

import asyncio
import os
import re
import shlex
from collections.abc import Callable
from contextlib import ExitStack

from textual import events

from coco_tui.client.connection import State
from coco_tui.client.manager import ManagedServer
from coco_tui.config.launch_options import LaunchOptions, ScreenshotOptions
from coco_tui.errors import CocoError
from coco_tui.protocol.primitives import PRIMITIVES
from coco_tui.tui.app import CocoApp
from coco_tui.tui.screen.masking import REVEALING
from coco_tui.tui.start import capture_in, open_store, prepare
from coco_tui.tui.system.key_config import key_named
from coco_tui.tui.toolkit.theme import THEMES


class _NothingToOpen(CocoError):
    """The view or the entry that was asked for is not there."""


async def take_screenshot(launch: LaunchOptions, screenshot_options: ScreenshotOptions) -> str:
    """Return the SVG. A server that fails to connect is an error, unless there are keys to press."""
    # It is meant for this terminal, not for a picture.
    os.environ.pop("NO_COLOR", None)
    theme = _theme_named(screenshot_options.theme)
    with ExitStack() as cleanup:
        manager, server = prepare(open_store(launch, cleanup), launch)
        try:
            app = CocoApp(manager, server, capture_in(launch), is_remembering=False)
            app.masker = REVEALING if screenshot_options.shows_secrets else app.masker.strict
            app.theme = theme
            async with app.run_test(size=screenshot_options.size) as pilot:
                if server:
                    await _until(lambda: server.state is State.FAILED or server.is_connected)
                    await _until(lambda: not server.is_connected or _has_all_lists(server))
                    await server.stored()
                if not (server and server.failure and not screenshot_options.keys):
                    try:
                        await _apply_options(app, screenshot_options)
                    except _NothingToOpen:
                        # A failure is the reason why there is nothing.
                        if not (server and server.failure):
                            raise
                    else:
                        await pilot.pause()
                        return app.export_screenshot()
                failure = server.failure
            raise failure
        finally:
            await manager.close()


def _theme_named(name: str) -> str:
    if found := next((each for each in (name, f"coco-{name}") if each in THEMES), ""):
        return found
    names = ", ".join(each.removeprefix("coco-") for each in THEMES)
    raise CocoError(f"there is no theme named {name!r}", f"The themes are {names}.")


def _has_all_lists(server: ManagedServer) -> bool:
    capabilities = server.live.handshake_result.capabilities
    return all(
        name in server.live.lists for name, each in PRIMITIVES.items() if each.applies_to(capabilities)
    )


async def _apply_options(app: CocoApp, screenshot_options: ScreenshotOptions) -> None:
    await _until(lambda: app.is_settled)
    if screenshot_options.view:
        if all(tab.number != screenshot_options.view for tab in app.navigator.workspace.tabs()):
            raise _NothingToOpen(
                "this source has no such view",
                "An extension's view needs a server that declares it, and usually --protocol auto.",
            )
        await _press(app, [str(screenshot_options.view)])
    if screenshot_options.select:
        if (view := app.navigator.workspace.view) is None:
            raise CocoError("a capture has no list to select from", "Use --keys.")
        entries = view.entries
        entries.query.replace(screenshot_options.select)
        await _until(lambda: not app.is_working)
        if not entries.count:
            raise _NothingToOpen(f"nothing in {view.title} matches {screenshot_options.select!r}")
        entries.query.replace("")
        app.repaint()
    await _press(app, _keys(screenshot_options.keys))
    await _until(lambda: app.is_settled)


def _keys(script: str) -> list[str]:
    """Split a script into keys. A key's name is pressed, and any other word is typed."""
    try:
        words = shlex.split(script) if re.search(r"\s", script) else script.split(",")
    except ValueError as error:
        raise CocoError(f"cannot split the keys: {str(error).lower()}") from None
    named = (key_named(word) or list(word) for word in words)
    keys = (key for each in named for key in ([each] if isinstance(each, str) else each))
    return [" " if key == "space" else key for key in keys]


async def _press(app: CocoApp, keys: list[str]) -> None:
    for key in keys:
        await app.on_event(events.Key(key, key if len(key) == 1 else None))
        await _until(lambda: not app.is_working or bool(app.navigator.request_queue.waiting))


async def _until(condition: Callable[[], bool]) -> None:
    while not condition():
        await asyncio.sleep(0.005)
