"""The client configs in docs/clients.md start a server, and record what is said to it."""

import json
import re
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from tests.capture.commands import expect, report

PAGE = Path(__file__).parents[1] / "docs/clients.md"
CONFIGS = re.findall(r"(?s)```(json|toml)\n(.*?)```", PAGE.read_text())


@pytest.mark.parametrize(("syntax", "text"), CONFIGS, ids=["mcpServers", "VS Code", "Codex"])
def test_a_clients_config_records_a_call(syntax, text, tmp_path):
    scripts = Path(sys.executable).parent
    for folder in (".local", ".venv"):
        (tmp_path / folder).symlink_to(scripts.parent)
    (tmp_path / "server.py").write_text("import runpy\nrunpy.run_module('coco_mock', run_name='__main__')\n")
    loads = json.loads if syntax == "json" else tomllib.loads
    [servers] = loads(text.replace("/home/you", str(tmp_path))).values()
    command = shlex.join([servers["weather"]["command"], *servers["weather"]["args"]])

    assert "Oslo" in expect(0, "call", f"stdio:{command}", "summary").stdout
    assert [each["tool"] for each in report("stats", tmp_path / "session.jsonl")["tools"]] == ["summary"]
