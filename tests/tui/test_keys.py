from pathlib import Path

import pytest

from coco_tui.errors import CocoError
from coco_tui.tui.system.key_config import read_keys
from coco_tui.tui.toolkit.keys import ACTIONS
from coco_tui.util import paths


def configure(text):
    path = paths.config_file()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


async def test_a_remapped_key_replaces_the_usual_one_everywhere(scripted, open_on):
    configure('[keys]\nrun = "f9"\n')
    ui = await open_on(scripted)
    assert "f9 Run" in ui.text("footer")
    assert "f9 sends the request" in ui.text("response")
    await ui.press("ctrl+r", "f9")
    await ui.see("done", "response")
    assert len(scripted.got("tools/call")) == 1


async def test_a_key_leaves_the_action_that_had_it(tool_ui):
    configure('[keys]\ndown = ["down", "ctrl+n"]\nright = ["right", "L"]\n')
    ui = await tool_ui(first={"type": "string"}, second={"type": "string"})
    await ui.press("ctrl+n", *"ac", "left", "left", "right", "b")
    assert "second  [abc" in ui.cursor_line()


async def test_an_action_without_a_key_is_named_by_its_place_in_the_palette(scripted, open_on):
    configure("[keys]\nrun = []\n")
    ui = await open_on(scripted)
    assert "“Run” in the palette sends the request" in ui.text("response")
    await ui.command("Run")
    await ui.see("done", "response")


def test_a_file_saved_on_windows_reads_the_same():
    path = configure('\ufeff# mine\r\n\r\n[keys]\r\nrun = "Ctrl+E F5"\r\nback = ["esc", "Q"]\r\n')
    assert read_keys(path) == {"run": ["ctrl+e", "f5"], "back": ["escape", "Q"]}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[keys]\nrnu = 'f9'", "Did you mean run?"),
        ("[keys]\nrun = 'hyper+x'", "'hyper\\+x' is not a key"),
        ("[keys]\nrun = 'ctrl+m'", "sends ctrl\\+m as enter"),
        ("[keys]\nrun = 5", "needs a key or a list"),
        ("run = 'f9'", "Under \\[keys\\]"),
        ("keys = 3", "Under \\[keys\\]"),
        ("[keys]\nrun = f9", "line 2"),
    ],
)
def test_a_mistake_is_named_with_the_file(text, complaint):
    path = configure(text)
    with pytest.raises(CocoError, match=complaint) as raised:
        read_keys(path)
    assert str(path) in raised.value.message


def test_the_manual_lists_every_action_with_its_keys_and_its_example_reads():
    def keys_of(action):
        return action.keys.replace("ctrl+@", "ctrl+space").replace("|", r"\|").split()

    page = (Path(__file__).parents[2] / "docs" / "keys.md").read_text()
    rows = {
        f"| `{action.id}` | {' '.join(f'`{key}`' for key in keys_of(action))} | {action.title} |"
        for action in ACTIONS.values()
    }
    assert {line for line in page.splitlines() if line.startswith("| `")} == rows
    assert read_keys(configure(page.split("```")[1].removeprefix("toml")))["send_raw"] == ["S"]
