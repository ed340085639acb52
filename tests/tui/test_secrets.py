import json

from coco_tui.contract.masks import MASK
from coco_tui.secrets.masking import Masker
from coco_tui.tui.screen.masking import masked_across_spans

KEY = "q7Zk2mWp9XvT4bLr8NcY"


def test_a_picture_masks_a_value_that_is_not_in_the_span_of_its_name():
    line = [("  password", "key"), (" ", "text"), ('"sword', "string"), ('fish"', "caret")]
    assert "".join(span[0] for span in masked_across_spans(line, Masker().strict)) == f'  password "{MASK}"'


async def test_a_response_masks_credentials_until_they_are_revealed_and_a_picture_masks_more(
    result_ui, monkeypatch, tmp_path
):
    monkeypatch.setenv("API_TOKEN", KEY)
    monkeypatch.chdir(tmp_path)
    ui = await result_ui({"content": [], "structuredContent": {"echo": KEY, "password": "swordfish"}})
    assert MASK in ui.text("response")
    assert "swordfish" in ui.text("response")
    assert KEY not in ui.text()
    await ui.press("ctrl+p", *"reveal", "enter")
    await ui.see(KEY, "response")
    await ui.press("ctrl+p", *"as svg", "enter")
    await ui.see("Save to a file")
    await ui.press("enter")
    await ui.see("Saved")
    picture = (tmp_path / "coco.svg").read_text()
    assert ("password" in picture, "swordfish" in picture, KEY in picture) == (True, False, False)
    await ui.press("ctrl+p", *"reveal", "enter")
    await ui.see(MASK, "response")


async def test_an_exported_log_holds_no_secret_of_a_long_reply(result_ui, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    ui = await result_ui({"content": [], "structuredContent": {"a": "b " * 2**20, "password": "swordfish"}})
    await ui.press("ctrl+p", *"wire log", "enter")
    await ui.see("Save to a file")
    await ui.press("enter")
    await ui.see("Saved")
    [path] = tmp_path.glob("*.jsonl")
    last = json.loads(path.read_text().splitlines()[-1])
    assert last["frame"]["result"]["structuredContent"] == {"a": "b " * 2**20, "password": MASK}
