"""Pins the private parts of Textual that Coco relies on, so that a release that changes one fails here."""

import ast
from pathlib import Path

import pytest
from rich.text import Text
from textual._context import active_app
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.drivers import linux_driver
from textual.screen import Screen

from coco_tui import tui

PINNED = {
    "_clear_arrangement_cache",
    # test_svg.py and test_theme.py check what these two do.
    "_compositor",
    "_driver",
    "_context",
    "_exception",
    "_fatal_error",
    "_handle_exception",
    # test_terminal_input.py checks what this one does.
    "_sequence_to_key_events",
}


def test_every_private_member_in_use_is_pinned():
    members = {*dir(App()), *dir(Screen()), *dir(XTermParser())}
    private = {name for name in members if name.startswith("_") and not name.startswith("__")}
    used = set()
    for path in Path(tui.__file__).parent.rglob("*.py"):
        for owner in ast.walk(ast.parse(path.read_text())):
            bases = map(ast.unparse, owner.bases) if isinstance(owner, ast.ClassDef) else ()
            if any(base.startswith(("App[", "Screen[", "XTermParser")) or "Widget" in base for base in bases):
                used |= {getattr(node, "attr", getattr(node, "name", "")) for node in ast.walk(owner)}
    assert used & private == PINNED


def test_the_context_makes_the_app_the_active_one():
    app, other = App(), App()
    with other._context():
        with app._context():
            assert active_app.get() is app
        assert active_app.get() is other


async def test_an_unhandled_exception_is_kept_and_goes_to_the_fatal_error_hook():
    error, reported = ValueError("boom"), []

    class Reporting(App):
        def _fatal_error(self):
            reported.append(self._exception)
            self.panic(Text("crashed"))

    app = Reporting()
    with pytest.raises(ValueError, match="boom"):
        async with app.run_test():
            app._handle_exception(error)
    assert (reported, app.return_code) == ([error], 1)


async def test_clearing_the_arrangement_cache_lays_a_screen_out_again():
    async with App().run_test() as pilot:
        screen = pilot.app.screen
        first = screen.arrange(screen.size)
        assert screen.arrange(screen.size) is first
        screen._clear_arrangement_cache()
        assert screen.arrange(screen.size) is not first


@pytest.mark.parametrize(
    "name", ["XTermParser", "KITTY_REPORT_ALL_KEYS", "KITTY_REPORT_ASSOCIATED_TEXT", "getincrementaldecoder"]
)
def test_the_terminal_driver_reads_the_globals_that_coco_replaces(name):
    methods = (member for member in vars(linux_driver.LinuxDriver).values() if hasattr(member, "__code__"))
    assert name in vars(linux_driver)
    assert any(name in method.__code__.co_names for method in methods)
