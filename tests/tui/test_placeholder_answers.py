"""A value that the inspector asks for is kept as a secret, and can be changed."""

import json

import pytest

from coco_tui.util import paths
from tests.capture.commands import expect
from tests.support.scripted import until

ANSWER = "blue-team-7x"


@pytest.fixture
async def asking(launch, serve, tmp_path):
    server = await serve("http")
    entry = {"name": "a", "url": server.url, "headers": {"X-Team": "${input:team}"}}
    (tmp_path / "a.json").write_text(json.dumps(entry))
    expect(0, "import-config", str(tmp_path / "a.json"))
    ui = await launch("server:a", connected=False)
    await ui.see("needs a value", "dialog")
    return server, ui


async def answer(ui, text):
    await ui.type(text)
    await ui.press("enter")
    await ui.see("● a", "tabs")


async def test_an_answer_is_not_asked_again_and_only_the_secret_store_has_it(asking, launch, monkeypatch):
    server, ui = asking
    await answer(ui, ANSWER)
    await ui.quit()
    ui = await launch("server:a")
    assert server.requests[-1].headers["x-team"] == ANSWER
    await ui.quit()
    files = [path for path in paths.data_dir().rglob("*") if path.is_file()]
    assert [path.name for path in files if ANSWER.encode() in path.read_bytes()] == ["secrets.json"]
    assert ANSWER not in str((expect(0, "export-config"), expect(0, "servers", "--json")))
    monkeypatch.setenv("COCO_INPUT_TEAM", "red")
    await launch("server:a")
    assert server.requests[-1].headers["x-team"] == "red"


async def test_an_empty_answer_is_asked_again_at_the_next_launch(asking, launch):
    _, ui = asking
    await answer(ui, "")
    await ui.quit()
    await (await launch("server:a", connected=False)).see("needs a value", "dialog")


async def test_the_settings_change_a_wrong_answer(asking):
    server, ui = asking
    await answer(ui, "wrong")
    await ui.press("5")
    await ui.select("Settings")
    await ui.press("enter")
    await ui.see("input:team=‹secret:1›")
    assert "wrong" not in ui.text()
    for _ in range(40):
        if "input:team=" not in ui.cursor_line():
            await ui.press("down")
    await ui.press("end", *["backspace"] * len("‹secret:1›"), *"right")
    await ui.press("ctrl+r")
    await until(lambda: server.requests[-1].headers["x-team"] == "right")
