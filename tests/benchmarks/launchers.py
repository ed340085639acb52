"""Starts the installed programs against the stress server, each with a home of its own."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.benchmarks.terminal import DOWN, ENTER, TAB, Terminal, ctrl
from tests.support.shared import SHARED

__all__ = ["DOWN", "ENTER", "TAB", "ctrl"]

UP = "\x1b[A"
COCO = str(Path(sys.executable).with_name("coco-mcp"))
STRESS = [sys.executable, str(Path(__file__).with_name("stress_server.py"))]


def real_contracts(work):
    """The folder of published servers' contracts. Where it is absent, this says so and gives None."""
    if (folder := SHARED / "cases" / "contracts").is_dir():
        return folder
    print(f"Not measured: {work} needs ../shared/cases/contracts", file=sys.stderr)
    return None


def inspector_path():
    return shutil.which("mcp-inspector") or sys.exit("Put mcp-inspector on PATH: see docs/performance.md.")


@contextmanager
def fresh_environment(**variables):
    with tempfile.TemporaryDirectory() as home:
        folders = {f"XDG_{kind}_HOME": f"{home}/{kind}" for kind in ("DATA", "CONFIG", "CACHE")}
        yield {
            **os.environ,
            **folders,
            "HOME": home,
            "COLORTERM": "truecolor",
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
            **{name: str(value) for name, value in variables.items()},
        }


@contextmanager
def http_server(script="http_server.py", *arguments):
    """Run one of the servers beside this file, and yield the URL that it prints."""
    command = [sys.executable, str(Path(__file__).with_name(script)), *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


@contextmanager
def coco_tui(*server_flags, source=None, **variables):
    source = source or f"stdio:{shlex.join([*STRESS, *server_flags])}"
    with fresh_environment(**variables) as environment, Terminal([COCO, source], environment) as terminal:
        yield terminal


@contextmanager
def inspector_tui(*server_flags, **variables):
    server = {
        "command": STRESS[0],
        "args": [*STRESS[1:], *server_flags],
        "env": {name: str(value) for name, value in variables.items()},
    }
    with fresh_environment() as environment:
        config = Path(environment["HOME"], "servers.json")
        config.write_text(json.dumps({"mcpServers": {"stress": server}}))
        with Terminal([inspector_path(), "--tui", "--config", str(config)], environment) as terminal:
            yield terminal


def milliseconds(seconds):
    return f"{seconds * 1000:,.1f} ms" if seconds < 0.1 else f"{seconds * 1000:,.0f} ms"
