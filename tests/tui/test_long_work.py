"""An export, a lint and a large copy show their progress, and the cancel key stops them."""

import threading

import pytest

from coco_tui.errors import CocoError
from coco_tui.tui.dialogs.saving import offer_file
from coco_tui.tui.toolkit import copyable
from coco_tui.tui.views import lint
from coco_tui.util import files
from tests.support.scripted import until


@pytest.fixture
def hold(launch, monkeypatch):
    """Makes a function wait in its thread, until the returned event is set."""
    released = threading.Event()

    def patch(module, name):
        function = getattr(module, name)

        def held(*arguments, **options):
            assert released.wait(30)
            return function(*arguments, **options)

        monkeypatch.setattr(module, name, held)
        return released

    yield patch
    released.set()


@pytest.mark.parametrize(("old", "rest"), [({}, [b"more"]), ({"out.txt": "old"}, [])])
async def test_a_cancelled_export_leaves_the_folder_as_it_was(scripted, open_on, tmp_path, old, rest):
    (folder := tmp_path / "exports").mkdir()
    for name, text in old.items():
        (folder / name).write_text(text)
    released = threading.Event()

    def content():
        yield b"x" * 500
        released.wait(30)
        yield from rest

    ui = await open_on(scripted, size=(80, 24))
    offer_file(ui.app, str(folder / "out.txt"), content)
    await ui.press("enter")
    if old:
        await ui.see("Replace the file?")
        await ui.press("y")
    await ui.see("Saving the file… · 500 B", "footer")
    assert "Cancel" in ui.text("footer")
    await ui.press("ctrl+c")
    await ui.see("Cancelled: Saving the file")
    released.set()
    await until(lambda: not list(folder.glob(".coco-*")))
    assert {path.name: path.read_text() for path in folder.iterdir()} == old
    assert not ui.app.running


async def test_an_export_that_is_all_written_is_not_called_cancelled(scripted, open_on, tmp_path, hold):
    ui = await open_on(scripted)
    released = hold(files.os, "fsync")
    offer_file(ui.app, str(tmp_path / "out.txt"), lambda: [b"new"])
    await ui.press("enter")
    await until(lambda: ui.app.running[0]._is_finishing)
    await ui.press("ctrl+c")
    await ui.see("Too late to cancel")
    released.set()
    await ui.see("Saved")
    assert (tmp_path / "out.txt").read_text() == "new"


async def test_a_cancelled_lint_can_be_started_again(scripted, open_on, hold):
    ui = await open_on(scripted)
    released = hold(lint, "lint")
    await ui.command("Lint")
    await ui.see("Linting… · the definitions", "footer")
    assert "Linting…" in ui.text("request")
    await ui.press("ctrl+c")
    await ui.see("The lint was cancelled", "request")
    released.set()
    await ui.press("ctrl+r")
    await ui.see("size of", "request")
    await ui.lose("Linting")


async def test_a_cancelled_copy_copies_nothing(result_ui, hold):
    ui = await result_ui({"content": [], "structuredContent": {"zeros": [0] * 12_000}})
    released = hold(copyable, "dumps")
    await ui.press("y", "o")
    await ui.see("Preparing the text…", "footer")
    await ui.press("ctrl+c")
    await ui.see("Cancelled: Preparing the text")
    released.set()
    await until(lambda: not ui.app.is_working)
    assert not ui.app.clipboard
    assert not ui.app.dialogs
    assert "0,0" in (await ui.copied("y", "o")).replace(" ", "")


async def test_a_cancelled_copy_stops_computing(result_ui, monkeypatch):
    ui = await result_ui({"content": [], "structuredContent": {"zeros": [0] * 12_000}})
    threads, is_over = [], False

    def endless(*_arguments, **_options):
        threads.append(threading.current_thread())
        while not is_over:
            pass

    monkeypatch.setattr(copyable, "dumps", endless)
    try:
        await ui.press("y", "o")
        (thread,) = await until(lambda: threads)
        await ui.press("ctrl+c")
        await until(lambda: not thread.is_alive())
    finally:
        is_over = True


async def test_a_large_copy_that_fails_says_why(result_ui, monkeypatch):
    ui = await result_ui({"content": [], "structuredContent": {"zeros": [0] * 12_000}})

    def refuse(*_arguments, **_options):
        raise CocoError("too sparse")

    monkeypatch.setattr(copyable, "dumps", refuse)
    await ui.press("y", "o")
    await ui.see("Too sparse")
