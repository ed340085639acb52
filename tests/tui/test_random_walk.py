"""Keys at random against a faulty server. COCO_WALKS=200 takes a longer walk."""

import asyncio
import os
import random

import pytest

from coco_tui.client.calls import OPERATIONS
from coco_tui.tui.toolkit.keys import ACTIONS
from coco_tui.tui.views.settings import SettingsDetail
from tests.support.mock import mock_command
from tests.support.scripted import until

FAULTS = ("stdout-noise", "malformed-tool", "failing-list", "stuck-cursor", "duplicate-replies")
KEYS = sorted({key for action in ACTIONS.values() for key in action.keys.split()} - {"ctrl+q"})
COMMON = ["down", "down", "enter", "enter", "tab", "escape", "ctrl+r", "ctrl+r", "ctrl+o", "ctrl+p", "1"]
TEXTS = [
    "Oslo",
    "-0.5",
    "3",
    "[/]",
    "[bold",
    "\x1b[2J",
    "天气🌦",
    '{"a": [1, {"b": null}]}',
    "(",
    "a\nb",
    "\ud800",
    '{"half": "\\ud800"}',
]
SIZES = [(80, 24), (120, 40), (160, 45), (40, 10), (12, 4)]


@pytest.mark.parametrize("seed", range(int(os.environ.get("COCO_WALKS", 3))))
async def test_no_key_causes_a_fault_or_loses_a_call(seed, launch, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("PAGER", "EDITOR", "VISUAL", "BROWSER"):
        monkeypatch.setenv(name, "true")
    # Whatever the walk types into a server's settings must never be run or dialled.
    monkeypatch.setattr(SettingsDetail, "_store", lambda *_: asyncio.sleep(0))
    chance = random.Random(seed)
    flags = [word for fault in chance.sample(FAULTS, 2) for word in ("--fault", fault)]
    ui = await launch(
        "stdio", mock_command(*flags), settings={"protocol": chance.choice(["legacy", "modern"])}
    )
    app, outcomes = ui.app, []
    note_outcome = app.note_outcome
    monkeypatch.setattr(app, "note_outcome", lambda *facts: (outcomes.append(facts), note_outcome(*facts)))
    calls = app.manager.store.calls
    for name in ("delete", "clear"):
        monkeypatch.setattr(calls, name, lambda _id: None)
    monkeypatch.setattr(
        "coco_tui.tui.dialogs.saving.files.write_atomically", lambda _path, chunks: list(chunks)
    )
    monkeypatch.setattr(app, "action_quit", lambda: None)
    server = ui.server

    for _ in range(500):
        roll = chance.random()
        if roll < 0.02:
            await ui.pilot.resize_terminal(*chance.choice(SIZES))
        elif roll < 0.05:
            await ui.pilot.click(offset=(chance.randrange(app.size.width), chance.randrange(app.size.height)))
        elif roll < 0.13:
            await ui.paste(chance.choice(TEXTS))
        else:
            await ui.press(chance.choice(COMMON if roll < 0.55 else KEYS))
        assert not app.faults, app.faults[0]
        assert app.is_running

    if server in app.manager.servers:
        await server.stop()
        await until(lambda: not app.running)
        await server.stored()
        made = [outcome.call for _, called, outcome in outcomes if called is server and outcome.reply]
        assert len(calls.ids(server.saved.id)) >= sum(
            bool(call.name and call.method in OPERATIONS) for call in made
        )
