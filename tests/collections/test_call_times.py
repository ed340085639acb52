"""Coco's work on one call of a collection must not count as the next call's time."""

import json
import subprocess
import sys

import pytest

from coco_tui.api.connections import connected
from coco_tui.api.context import OperationContext
from coco_tui.client.calls import CALL_TOOL
from coco_tui.collections.runner import run_collection
from coco_tui.store.collections import Collection, SavedCall
from tests.support.flow_server import SOURCE

ECHO = SavedCall("echo", CALL_TOOL, "echo", {"a": "x"}, {"source": SOURCE})
HOLDS = {"path": "$.structuredContent.a", "equals": "x"}


@pytest.mark.parametrize(
    ("first", "verdict", "overlaps"),
    [
        ({"expect": [HOLDS]}, "passed", True),
        ({"expect": [HOLDS | {"equals": "y"}]}, "mismatch", False),
        ({"expect": [HOLDS] * 9}, "passed", False),
        ({"expect": [{"path": HOLDS["path"], "matches": "x"}]}, "passed", False),
        ({"expect": [HOLDS | {"path": "$..a"}]}, "passed", False),
        ({"expect": [HOLDS | {"path": "$.structuredContent[?@ == 'x']"}]}, "passed", False),
        ({"expected": {"result": {"content": [], "structuredContent": {"a": "x"}}}}, "passed", False),
        ({"arguments": {"a": "x" * 5000}}, "ran", False),
        ({"target": "get"}, "failed", False),
    ],
)
async def test_only_a_quick_pass_is_reported_during_the_next_call(monkeypatch, first, verdict, overlaps):
    # On a busy machine, any call may be a slow one.
    monkeypatch.setattr("coco_tui.collections.runner._SLOW_CALL_SECONDS", 3600)
    seen = []

    async def connect(*_):
        return connection

    def note(result):
        seen.append((result.verdict, connection.calls.outputs.is_collecting))

    async with connected(OperationContext(), SOURCE) as connection:
        await run_collection(Collection("a", [ECHO._replace(**first), ECHO]), lambda _: 0, connect, note)
    assert seen == [(verdict, overlaps), ("ran", False)]


def test_earlier_verdicts_are_written_before_a_call_with_a_time_limit(tmp_path):
    file, output = tmp_path / "a.json", tmp_path / "output"
    written = [{"path": "$.structuredContent.text", "contains": "passed    first"}]
    calls = [
        {"name": "first", "tool": "echo", "arguments": {"a": "x"}, "expect": [HOLDS]},
        {"tool": "read", "arguments": {"path": str(output)}, "maxMs": 1e6, "expect": written},
    ]
    file.write_text(json.dumps({"cocoCollection": 1, "server": SOURCE, "calls": calls}))
    with output.open("w") as stdout:
        done = subprocess.run([sys.executable, "-m", "coco_tui", "--cli", "run", file], stdout=stdout)
    assert done.returncode == 0, output.read_text()
