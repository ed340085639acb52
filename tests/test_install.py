"""The README's first commands find uv, or install it inside the clone."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
STAND_IN = '#!/bin/sh\necho "{name}" "$@"\n'


def first_commands():
    block = re.search(r"(?s)```sh\n(.*?)```", (ROOT / "README.md").read_text())[1]
    return [line.partition("#")[0].strip() for line in block.splitlines()[:2]]


@pytest.fixture
def clone(tmp_path):
    folder = tmp_path / "a clone"
    shutil.copytree(ROOT / "scripts", folder / "scripts")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/dirname").symlink_to(shutil.which("dirname"))
    return folder


def run(clone, line, **variables):
    env = {"PATH": str(clone.parent / "bin"), "HOME": str(clone.parent / "home"), **variables}
    return subprocess.run(line, shell=True, cwd=clone, env=env, capture_output=True, text=True)


def test_an_installed_uv_is_used(clone):
    installed = clone.parent / "bin/uv"
    installed.write_text(STAND_IN.format(name="installed"))
    installed.chmod(0o755)
    printed = [run(clone, line).stdout for line in first_commands()]
    assert printed == ["installed run coco-mcp --demo\n", "installed run pytest -n auto\n"]
    assert not (clone / ".cache").exists()


def test_without_uv_pip_installs_it_in_the_clone_once(clone, tmp_path):
    # The system's Python comes first, since that is the externally managed one.
    pythons = filter(os.path.exists, ("/usr/bin/python3", f"{sys.base_prefix}/bin/python3"))
    with_pip = (each for each in pythons if not subprocess.run([each, "-m", "pip", "-V"]).returncode)
    (tmp_path / "bin/python3").symlink_to(next(with_pip, None) or pytest.skip("needs a python3 with pip"))
    wheel = tmp_path / "uv-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        script = zipfile.ZipInfo("uv-1.data/scripts/uv")
        script.external_attr = 0o100755 << 16
        archive.writestr(script, STAND_IN.format(name="fetched"))
        archive.writestr("uv-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: uv\nVersion: 1\n")
        archive.writestr("uv-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("uv-1.dist-info/RECORD", "")
    offline = {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheel)}
    demo, tests = first_commands()
    done = run(clone, demo, PIP_USER="1", PIP_REQUIRE_VIRTUALENV="1", **offline)
    assert done.stdout == "fetched run coco-mcp --demo\n", done.stderr
    wheel.unlink()
    assert run(clone, tests, **offline).stdout == "fetched run pytest -n auto\n"
    assert not (tmp_path / "home/.local").exists()


def test_with_neither_uv_nor_pip_both_are_named(clone):
    done = run(clone, first_commands()[0])
    assert (done.returncode, "needs uv, or python3 with pip" in done.stderr) == (2, True)


def test_ci_runs_the_test_command_of_the_readme():
    assert first_commands()[1] in (ROOT / ".ci/check").read_text().splitlines()
    assert "\n.ci/check" in (ROOT / ".ci/run").read_text()
