import itertools
import json
import subprocess

import pytest

from coco_tui.store.calls import CallRecord
from tests.support.scripted import text_result, until


@pytest.fixture
async def ui(tool_ui, scripted):
    """In History, after the calls `a=first` and `a=second`, whose results are numbered."""
    numbers = itertools.count(1)
    scripted.on["tools/call"] = lambda asked: text_result(json.dumps({"run": next(numbers), "same": True}))
    ui = await tool_ui(a={"type": "string"})
    for number, word in enumerate(("first", "second"), 1):
        await ui.press("ctrl+u", *word, "ctrl+r")
        await ui.see(f"run {number}", "response")
    await ui.press("escape", "4")
    await ui.see("History 2", "list")
    return ui


async def test_calls_are_there_after_a_restart_and_one_word_finds_one(ui, open_on, scripted):
    await ui.quit()
    ui = await open_on(scripted)
    await ui.press("4")
    await ui.see('a "second"', "request")
    await ui.press("/", *"FIRS")
    await ui.see("History 1", "list")
    await ui.see("run 1", "response")


async def test_a_replay_is_a_new_call_shown_against_the_old(ui, scripted):
    await ui.press("down", "ctrl+r")
    await ui.see("$.content[0].json.run 1 → 3", "response")
    assert "History 3" in ui.text("list")
    assert scripted.got("tools/call")[-1].params["arguments"] == {"a": "first"}
    await ui.press("G")
    assert "run 1" in ui.text("response")


async def test_a_call_goes_back_into_its_form(ui):
    await ui.press("down", "o")
    assert "first" in ui.cursor_line()
    assert "Tools" in ui.text("list")


async def test_two_results_are_compared(ui):
    await ui.press("m", "down", "m")
    await ui.see("1 difference", "dialog")
    assert "1 → 2" in ui.text("dialog")


async def test_one_call_is_deleted_and_all_are_cleared_after_a_confirmation(ui):
    await ui.press("d", "y")
    await ui.see("History 1", "list")
    assert "first" in ui.text("request")
    await ui.press("X", "escape")
    assert "History 1" in ui.text("list")
    await ui.press("X", "y")
    await ui.see("No calls yet", "list")


async def test_a_masked_secret_is_replayed_from_the_secret_store_and_never_as_its_mask(tool_ui, scripted):
    ui = await tool_ui(a={"type": "string"})
    ui.app.masker.add(["swordfish-1234"])
    await ui.press(*"swordfish-1234", "ctrl+r")
    await ui.see("done", "response")
    await ui.press("escape", "4")
    await ui.see("[REDACTED]", "request")
    await ui.press("ctrl+r")
    await ui.see("History 2", "list")
    assert [each.params["arguments"] for each in scripted.got("tools/call")] == [{"a": "swordfish-1234"}] * 2
    ui.app.manager.store.secrets.file.unlink()
    await ui.press("ctrl+r")
    await ui.see("held a secret")
    await ui.press("escape", "4", "o")
    await ui.see("Form", "request")
    await ui.press("ctrl+r")
    await ui.see("stands for a secret", "footer")
    assert len(scripted.got("tools/call")) == 2


async def test_a_long_history_reads_only_the_rows_in_view(scripted, open_on, monkeypatch):
    ui = await open_on(scripted)
    calls, read = ui.app.manager.store.calls, []
    for n in range(2000):
        calls.add(ui.server.saved.id, CallRecord(0, "tools/call", f"t{n}", "cancelled", 0, "", "{}", b""))
    summary = calls.summary
    monkeypatch.setattr(calls, "summary", lambda call_id: read.append(call_id) or summary(call_id))
    await ui.press("4")
    await ui.see("t1999", "list")
    await ui.press("G")
    assert "t0 " in ui.cursor_line()
    assert len(read) < 80


async def test_calls_are_collected_run_exported_and_imported(ui, tmp_path):
    file = tmp_path / "smoke.json"
    await ui.press("a", *"smoke", "enter", *"later", "enter")
    await ui.see("≡ smoke", "list")
    await ui.press("G", "a", "enter", *"earlier", "enter")
    await ui.see("Added earlier")
    await ui.settle()
    await ui.press("g", "enter", "down", "K")
    await until(lambda: ui.app.manager.store.collections.call_names("smoke") == ["earlier", "later"])
    await until(lambda: not ui.app.is_working)
    await ui.press("ctrl+r")
    await ui.see("2 mismatch", "request")
    assert "1 → 3" in ui.text("response")
    await ui.press("E", "ctrl+u", *str(file), "enter")
    await ui.see("Saved /", "footer")
    await ui.press("escape", "d", "y")
    await ui.lose("smoke", "list")
    await ui.command("Import a collection")
    await ui.press(*str(file), "enter")
    await ui.see("earlier", "request")


async def test_the_last_call_is_run_again_from_anywhere_and_its_change_is_shown(ui):
    await ui.press("5", ".")
    await ui.see("≠ 1 difference from the run before", "response")
    assert "2 → 3" in ui.text("response")


async def test_the_copied_curl_line_makes_the_same_call(weather):
    await weather.select("echo")
    await weather.press("enter", *"it's $HOME", "escape")
    line = await weather.copied("y", "c")
    output = subprocess.run(line, shell=True, capture_output=True, text=True, check=True).stdout
    assert '"structuredContent":{"message":"it\'s $HOME"}' in output
    assert (await weather.copied("y", "m")).startswith("coco-mcp --cli call http")
    assert json.loads(await weather.copied("y", "i"))["type"] == "object"


async def test_a_replay_connects_first(scripted, open_on):
    ui = await open_on(scripted)
    await ui.run("work", "done")
    await ui.server.stop()
    await ui.press("4")
    await ui.see("tools/call", "request")
    await ui.press("ctrl+r")
    await ui.see("The same result", "response")
    assert len(scripted.got("tools/call")) == 2


async def test_a_call_that_ends_while_the_history_is_open_joins_it(scripted, open_on):
    scripted.on["tools/call"] = lambda asked: None
    ui = await open_on(scripted)
    await ui.press("ctrl+r", "4")
    await ui.see("No calls yet", "list")
    (await scripted.first("tools/call")).reply({"content": []})
    await ui.see("✓ work", "list")
