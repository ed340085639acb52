"""The GitHub Action's script, in a shallow clone such as `actions/checkout` makes."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ACTION = Path(__file__).parents[2] / ".github/actions/contract"

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def git(folder, *words):
    command = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com", *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def contract(*names):
    return json.dumps({"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names]})


@pytest.fixture
def gate(tmp_path):
    def run(base, head, server, **variables):
        origin, clone = tmp_path / "origin", tmp_path / "clone"
        git(tmp_path, "init", "origin")
        for content in (base, head):
            if content:
                (origin / "contract.json").write_text(content)
            git(origin, "add", "--all")
            git(origin, "commit", "--allow-empty", "-m", "change")
        git(tmp_path, "clone", "--depth=1", origin.as_uri(), "clone")
        (clone / "server.json").write_text(server)
        (summary := tmp_path / "summary").touch()
        given = dict.fromkeys(re.findall(r"(COCO\w*): ", (ACTION / "action.yml").read_text()), "") | {
            "COCO": str(Path(sys.executable).with_name("coco-mcp")),
            "COCO_BASE": git(origin, "rev-parse", "HEAD~"),
            "COCO_SERVER": "server.json",
            "COCO_CONTRACT": "contract.json",
            "COCO_FAIL_ON": "breaking",
            "COCO_LINT_FAIL_ON": "error",
            "RUNNER_TEMP": str(tmp_path),
            "GITHUB_STEP_SUMMARY": str(summary),
            "GITHUB_OUTPUT": str(tmp_path / "output"),
        }
        environment = {**os.environ, **given, **variables}
        done = subprocess.run(
            ["bash", ACTION / "gate.sh"], cwd=clone, env=environment, capture_output=True, text=True
        )
        return done.returncode, summary.read_text() or done.stdout

    return run


def test_rewriting_the_snapshot_does_not_hide_a_break(gate, tmp_path):
    code, report = gate(contract("a", "b"), contract("a"), contract("a"))
    assert (code, "`tools.b`: tool removed" in report, "# Lint" in report) == (1, True, True)
    assert Path((tmp_path / "output").read_text().strip().removeprefix("report=")).read_text() == report


def test_an_accepted_break_passes_and_stays_in_the_report(gate):
    code, report = gate(contract("a", "b"), contract("a"), contract("a"), COCO_ACCEPT="# why\n tools.b\r\n\n")
    assert (code, "## Accepted" in report) == (0, True)


@pytest.mark.parametrize(("server", "expected"), [(contract("a"), 0), (contract(), 1)])
def test_the_change_that_first_adds_the_snapshot_is_compared_with_it(gate, server, expected):
    code, report = gate(None, contract("a"), server)
    assert (code, "no snapshot yet" in report) == (expected, True)


def test_a_push_is_compared_with_its_own_snapshot(gate):
    assert gate(contract("a", "b"), contract("a"), contract("a"), COCO_BASE="")[0] == 0


@pytest.mark.parametrize(
    ("snapshot", "variables", "cause"),
    [
        (None, {}, "There is no contract.json"),
        (contract("a"), {"COCO_BASE": "1" * 40}, "fetch-depth"),
        (contract("a"), {"COCO_SERVER": "stdio:./absent"}, "diff could not finish"),
    ],
)
def test_a_gate_that_compared_nothing_fails_and_says_why(gate, snapshot, variables, cause):
    code, report = gate(snapshot, snapshot, contract("a"), **variables)
    assert (code, cause in report) == (2, True)
