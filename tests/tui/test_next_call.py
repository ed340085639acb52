"""One call's result feeds the next."""

import json
import re

import pytest

from coco_tui.client.calls import CALL_TOOL, Call, Outcome
from coco_tui.tui.form.next_page import next_page_arguments
from tests.support.scripted import until

TEXT, INTEGER = {"type": "string"}, {"type": "integer"}


def tool(name, **properties):
    return {"name": name, "inputSchema": {"type": "object", "properties": properties}}


def as_text(value):
    return {"content": [{"type": "text", "text": json.dumps(value)}]}


@pytest.fixture
def issues(scripted, open_on):
    """Coco after a call of `create_issue` that gave this result, with the focus still in its form."""

    async def start(result, *keys):
        scripted.tools = [
            tool("create_issue", title=TEXT, password=TEXT, pin=TEXT | {"writeOnly": True}),
            tool("get_issue", issue_id=TEXT, title=TEXT, pin=TEXT, password=TEXT, note=TEXT),
            tool("get_user", user_id=INTEGER),
            tool("close_all", why=TEXT, issueIds={"type": "array", "items": TEXT}),
        ]
        scripted.on["tools/call"] = lambda asked: as_text(result)
        ui = await open_on(scripted, size=(80, 24))
        await ui.press("enter", *keys, "ctrl+r")
        await ui.see("✓", "response")
        return ui

    return start


async def run(ui, scripted, *keys):
    before = len(scripted.got("tools/call"))
    await ui.press(*keys)
    await until(lambda: len(scripted.got("tools/call")) > before and not ui.app.running)
    params = scripted.got("tools/call")[-1].params
    return params["name"], params["arguments"]


async def test_a_new_id_is_fetched_in_five_keys(issues, scripted):
    ui = await issues({"title": "Login", "owner": {"user_id": 5}, "id": "ISS-7"})
    sent = await run(ui, scripted, "escape", "down", "enter", "right", "ctrl+r")
    assert sent == ("get_issue", {"issue_id": "ISS-7"})


async def test_a_suggestion_is_not_sent_until_it_is_taken_and_the_others_are_listed(issues, scripted):
    ui = await issues([{"id": "A-1"}, {"id": "B-2"}])
    await ui.press("escape", "down", "enter")
    assert "→ A-1" in ui.cursor_line()
    assert await run(ui, scripted, "ctrl+r") == ("get_issue", {})
    await ui.press("B")
    assert "→ B-2" in ui.cursor_line()
    assert (await run(ui, scripted, "ctrl+@", "enter", "ctrl+r"))[1] == {"issue_id": "A-1"}


async def test_no_secret_and_no_mask_is_suggested_now_or_after_a_relaunch(issues, scripted, open_on):
    result = {"note": "you said zebra", "id": "[REDACTED]", "password": "hunter2"}
    ui = await issues(result, *"Login", "tab", *"hunter2", "tab", *"zebra")
    await ui.press("escape", "down")
    for _ in range(2):
        await ui.press("enter")
        offered = []
        for _ in range(5):
            offered += re.findall(r"→ (\S+)", ui.cursor_line())
            await ui.press("down")
        assert offered == ["Login"]
        await ui.quit()
        ui = await open_on(scripted)


async def test_a_cell_goes_to_the_fitting_field_and_is_added_to_an_array(issues, scripted):
    ui = await issues([{"id": "A-1", "n": 1}, {"id": "B-2", "n": 2}])
    sent = await run(ui, scripted, "ctrl+o", "down", "|", "enter", "ctrl+r")
    assert sent == ("get_issue", {"issue_id": "B-2"})
    await ui.press("ctrl+o", "|", *"clids", "enter", "up", *"old")
    await run(ui, scripted, "ctrl+r")
    sent = await run(ui, scripted, "ctrl+o", "down", "|", *"clids", "enter", "ctrl+r")
    assert sent == ("close_all", {"why": "old", "issueIds": ["A-1", "B-2"]})


async def test_digits_become_a_number_and_a_mask_goes_nowhere(issues, scripted):
    ui = await issues({"userId": "42", "id": "[REDACTED]"})
    await ui.press("ctrl+o", "down", "|")
    await ui.see("stands for a secret")
    assert await run(ui, scripted, "up", "|", "enter", "ctrl+r") == ("get_user", {"user_id": 42})


async def test_one_key_fetches_each_next_page(scripted, open_on):
    scripted.tools = [tool("search", q=TEXT, cursor=TEXT)]
    pages = iter([{"next_cursor": "b"}, {"next_cursor": "c"}, {"next_cursor": None}])
    scripted.on["tools/call"] = lambda asked: as_text(next(pages))
    ui = await open_on(scripted)
    await run(ui, scripted, "enter", "x", "ctrl+r", "ctrl+o")
    await ui.see("] Next page", "footer")
    assert (await run(ui, scripted, "]"))[1] == {"q": "x", "cursor": "b"}
    assert (await run(ui, scripted, "]"))[1] == {"q": "x", "cursor": "c"}
    await ui.press("]")
    await ui.see("no further page")


@pytest.mark.parametrize(
    ("argument", "result", "expected"),
    [
        ("pageToken", {"nextPageToken": "b"}, "b"),
        ("after", {"pageInfo": {"startCursor": "a", "endCursor": "b", "hasNextPage": True}}, "b"),
        ("after", {"pageInfo": {"endCursor": "b", "hasNextPage": False}}, None),
        ("start_cursor", {"next_cursor": "b", "has_more": True}, "b"),
        ("cursor", {"cursor": "a", "next_cursor": None}, None),
        ("cursor", {"prev_cursor": "a"}, None),
        ("page", {"page": 1, "next_page": 2}, "2"),
        ("page", {"page": 1}, None),
        ("token", {"next_cursor": "b"}, None),
        ("page_size", {"next_page": 2}, None),
    ],
)
def test_cursors_are_found_by_their_usual_names(argument, result, expected):
    outcome = Outcome(Call(CALL_TOOL, "list", {}), 0, {"result": {"structuredContent": result}})
    found = next_page_arguments({"properties": {argument: TEXT}}, outcome)
    assert found == (expected and {argument: expected})


async def test_paste_undo_and_redo(issues, scripted):
    ui = await issues({"id": "ISS-7"})
    await ui.copied("ctrl+o", "y", "y")
    await ui.press("escape", "ctrl+v", "!", "tab", "up", "ctrl+z", "ctrl+z", "ctrl+y")
    assert (await run(ui, scripted, "ctrl+r"))[1] == {"title": "ISS-7"}


async def test_a_field_takes_a_file_whose_path_is_completed(tool_ui, scripted, tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "a.bin").write_bytes(b"\xff\0")
    ui = await tool_ui(text=TEXT, data=TEXT | {"contentEncoding": "base64"})
    path = [*f"{tmp_path}/fol", "tab", "enter"]
    await ui.press("ctrl+f", "f", *path)
    await ui.see("is not UTF-8 text")
    while ui.app.dialogs:
        await ui.press("escape")
    assert (await run(ui, scripted, "tab", "ctrl+f", "f", *path, "ctrl+r"))[1] == {"data": "/wA="}


async def test_the_palette_finds_a_tool_by_scattered_letters_and_keeps_its_draft(issues, scripted):
    ui = await issues({}, *"Login")
    await ui.command("gtusr")
    assert (await run(ui, scripted, "ctrl+r"))[0] == "get_user"
    await ui.command("crtiss")
    assert await run(ui, scripted, "ctrl+r") == ("create_issue", {"title": "Login"})


async def test_a_relaunch_brings_back_the_selection_the_response_and_the_last_call(issues, scripted, open_on):
    ui = await issues({"id": "ISS-7"})
    await ui.press("escape", "down", "enter", "down", "down", "down", *"hunter2")
    sent = await run(ui, scripted, "ctrl+r")
    for _ in range(2):
        await ui.quit()
        ui = await open_on(scripted)
        await ui.see("ISS-7", "response")
        assert "get_issue" in ui.text("request")
    assert await run(ui, scripted, ".") == sent == ("get_issue", {"password": "hunter2"})
    await ui.press("3")
    await ui.quit()
    assert "Prompts" in (await open_on(scripted)).text("list")
