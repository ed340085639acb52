from coco_tui.store.collections import Collection, SavedCall
from tests.support.scripted import text_result


async def test_a_run_on_screen_judges_each_call_as_the_command_does(scripted, open_on):
    ui = await open_on(scripted)
    await ui.see("work", "list")
    named = {"source": f"server:{ui.server.saved.name}"}

    def call(name, server=named, arguments=None, expected=None):
        return SavedCall(name, "tools/call", "work", arguments, server, expected)

    calls = [
        call("unset", arguments={"a": "${COCO_TEST_UNSET}"}),
        call("lost", {"source": "server:nobody"}),
        call("unchecked"),
        call("same", expected={"result": text_result("do[REDACTED]")}),
        call("other", expected={"result": text_result("undone")}),
    ]
    store = ui.app.manager.store
    await store.write(store.collections.put, Collection("smoke", calls))
    await ui.press("4")
    await ui.see("≡ smoke", "list")
    await ui.press("g", "ctrl+r")
    await ui.see("≠ other")
    for row in ("✕ unset", "✕ lost", "○ unchecked", "✓ same"):
        assert row in ui.text()
    assert len(scripted.got("tools/call")) == 3


async def test_a_flow_on_screen_shows_what_was_not_met_and_why_a_call_was_skipped(scripted, open_on):
    ui = await open_on(scripted)
    await ui.see("work", "list")
    expect = [{"path": "$.content[0].text", "equals": "undone"}]
    calls = [
        SavedCall("first", "tools/call", "work", None, {}, capture={"id": "$.id"}, expect=expect),
        SavedCall("second", "tools/call", "work", {"id": "${id}"}, {}),
    ]
    store = ui.app.manager.store
    await store.write(store.collections.put, Collection("flow", calls))
    await ui.press("4")
    await ui.see("≡ flow", "list")
    await ui.press("g", "ctrl+r")
    await ui.see("↷ second")
    await ui.see('$.content[0].text: expected "undone", got "done"')
    await ui.press("enter", "down")
    await ui.see("needs ${id}, which was not captured")
