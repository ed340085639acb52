"""Follows docs/tutorial.md as it is written.

In its tables, the code spans of the first column are pressed or typed, and the bold words of the second
must then be on screen. Its commands then run in the same folder.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.scripted import until

PAGE = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
KEY = re.compile(r"ctrl\+\w|enter|space|up|down|right")


async def test_the_tutorial_leads_from_the_first_call_to_a_test_in_ci(launch, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ui = await launch(demo=True, size=(80, 24))
    assert "rpc_error" not in ui.text("list")
    watch_id = ""
    for keys, outcome in re.findall(r"(?m)^\| (`.*?) \| (.*) \|$", PAGE):
        for word in re.findall(r"`(.+?)`", keys):
            await ui.press(*([word] if KEY.fullmatch(word) else watch_id if word == "ID" else word))
            await ui.settle()
        for text in re.findall(r"\*\*(.+?)\*\*", outcome):
            await ui.see(text)
        await until(lambda: not ui.app.is_working or ui.app.dialogs)
        watch_id = watch_id or "".join(re.findall(r"W-\w+", ui.text("response"))[:1])
    await ui.quit()

    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    printed = ""
    for line in re.findall(r"(?m)^ *((?:coco-mcp --cli|pytest) .*)", PAGE):
        done = subprocess.run(line, shell=True, capture_output=True, text=True)
        assert done.returncode == (1 if "# exits with 1" in line else 0), (line, done.stdout, done.stderr)
        printed += done.stdout
    assert "2 passed" in printed
    [shown] = re.findall(r"(?s)```text\n(.*?)```", PAGE)
    assert shown in printed
