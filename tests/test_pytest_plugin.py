"""The pytest plugin, in projects of its own."""

import json
import os
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support import flow_server
from tests.support.flow_server import SOURCE

PLUGIN = "coco_tui.pytest_plugin"
CREATE = {"tool": "create", "arguments": {"title": "Login"}, "capture": {"id": "$.structuredContent.id"}}
GET = {"tool": "get", "arguments": {"id": "${id}"}, "expect": [{"path": "$..title", "equals": "Login"}]}


@pytest.fixture
def project(tmp_path):
    (tmp_path / "pytest.ini").write_text(f"[pytest]\ncoco_source = {SOURCE}\n")
    log = tmp_path / "log"

    class Project:
        def write(self, *calls, **members):
            document = {"cocoCollection": 1, "calls": calls, **members}
            (tmp_path / "test_a.coco.json").write_text(json.dumps(document))

        def run(self, *words):
            log.write_text("")
            done = subprocess.run(
                [sys.executable, "-m", "pytest", "-p", PLUGIN, "-rs", f"--basetemp={tmp_path}/temp", *words],
                cwd=tmp_path,
                env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "FLOW_LOG": str(log)},
                capture_output=True,
                text=True,
            )
            lines = [line.split() for line in log.read_text().splitlines()]
            for process, _ in lines:
                with pytest.raises(ProcessLookupError):
                    os.kill(int(process), 0)
            self.calls, self.processes = [name for _, name in lines], {process for process, _ in lines}
            return done.stdout + done.stderr

    return Project()


def test_installing_coco_installs_the_plugin():
    settings = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    assert settings["project"]["entry-points"]["pytest11"] == {"coco": PLUGIN}


def test_a_project_that_does_not_use_it_loads_nothing_else(project, tmp_path):
    (tmp_path / "test_a.py").write_text(
        "import sys\ndef test_a():\n"
        f"    assert [name for name in sys.modules if name.startswith('coco_tui.')] == ['{PLUGIN}']"
    )
    assert "1 passed" in project.run()


def test_a_selected_call_runs_after_those_before_it(project):
    project.write(CREATE, GET, {"tool": "poll"}, server="stdio:/no/such/server")
    assert "1 passed, 2 deselected" in project.run("-k", "get", "--coco-source", SOURCE)
    assert project.calls == ["create", "get"]


def test_the_last_failure_reruns_with_its_capture(project):
    project.write(CREATE, {**GET, "expect": [{"path": "$..title", "equals": "Other"}]})
    assert '$.structuredContent.title: expected "Other", got "Login"' in project.run()
    project.write(CREATE, GET)
    assert "1 passed" in project.run("--lf")
    assert project.calls == ["create", "get"]


def test_a_skip_never_hides_a_failure_that_was_not_selected(project):
    project.write({**CREATE, "arguments": {}}, GET)
    output = project.run()
    for part in ("1 failed, 1 skipped", "Traceback of create", "needs ${id}, which was not captured"):
        assert part in output
    output = project.run("-k", "get")
    assert ("1 failed, 1 deselected" in output, "Traceback of create" in output) == (True, True)


def test_a_mistake_is_an_error_of_collection(project):
    project.write({"tool": "poll", "expects": []})
    assert "test_a.coco.json:1: $.calls[0] has the unknown member 'expects'" in project.run()


@pytest.mark.parametrize("mode", ["load", "worksteal", "loadscope", "loadfile", "loadgroup", "each"])
def test_under_xdist_the_calls_run_once_and_in_order(project, mode):
    project.write(CREATE, *[GET] * 5)
    runs = 2 if mode == "each" else 1
    assert f"{6 * runs} passed" in project.run("-p", "xdist.plugin", "-n2", "--dist", mode)
    assert (len(project.calls), len(project.processes)) == (6 * runs, runs)


def test_the_fixture_reports_stderr_and_outlives_a_crash(project, tmp_path):
    (tmp_path / "test_a.py").write_text(
        "def test_quiet(coco): coco.call('create')\n"
        "def test_error(coco): assert not coco.call('get').is_error\n"
        "def test_crash(coco): coco.call('exit')\n"
        "def test_after(coco): assert coco.call('poll').data == {'polls': 1}\n"
    )
    output = project.run()
    assert ("2 failed, 2 passed" in output, len(project.processes)) == (True, 2)
    assert output.partition("Captured stderr of the MCP server")[2].splitlines()[1] == "Traceback of get {}"
    assert ("gone" in output, "channel.py" in output) == (True, False)
    assert "Give --coco-source" in project.run("-o", "coco_source=")


def test_a_servers_control_characters_are_escaped_in_the_fixtures_failures(project, tmp_path):
    (tmp_path / "test_a.py").write_text("def test_crash(coco): coco.call('exit')\n")
    shouts = "import sys; print(chr(27) + '[2J', file=sys.stderr, flush=True)"
    serves = f"; import runpy; runpy.run_path({flow_server.__file__!r}, run_name='__main__')"
    for program in (shouts, shouts + serves):
        output = project.run("--coco-source", f"stdio:{shlex.join([sys.executable, '-c', program])}")
        assert ("\\u001b[2J" in output, "\x1b[2J" in output) == (True, False)


def test_fixtures_apply_to_a_collection_file(project, tmp_path):
    (tmp_path / "conftest.py").write_text(
        "import os, pytest\n@pytest.fixture(scope='module', autouse=True)\ndef a(): os.environ['A'] = '1'\n"
    )
    project.write({"tool": "echo", "arguments": {"a": "${A}"}, "expect": [{"path": "$..a", "equals": "1"}]})
    assert "1 passed" in project.run()


def test_a_calls_failure_names_options_as_python_does(project, tmp_path):
    silent = shlex.join(
        [sys.executable, "-c", "import sys; print('try --timeout', file=sys.stderr); sys.stdin.read()"]
    )
    (tmp_path / "conftest.py").write_text(
        "import pytest\n@pytest.fixture(scope='session')\ndef coco_options(): return {'startup_timeout': 1}\n"
    )
    project.write(CREATE)
    output = project.run("--coco-source", f"stdio:{silent}")
    assert "startup_timeout=…" in output
    assert "--startup-timeout" not in output
    assert "try --timeout\n" in output
