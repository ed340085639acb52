"""Runs `--cli` commands as real processes."""

import json
import subprocess
import sys
from contextlib import contextmanager

COCO = [sys.executable, "-m", "coco_tui", "--cli"]


def coco(*words, **options):
    return subprocess.run([*COCO, *map(str, words)], capture_output=True, **{"input": b"", **options})


def run_cli(*words, **options):
    """Run a command, and give its output as text."""
    return coco(*words, **{"input": "", "text": True, **options})


def expect(code, *words, **options):
    """Run a command that must exit with `code`. Its output is text."""
    done = run_cli(*words, **options)
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    return done


def report(*words):
    return json.loads(coco(*words, "--json").stdout)


def records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@contextmanager
def running(*words):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COCO, *map(str, words)], bufsize=0, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def proxy(upstream, log):
    with running("capture", "-o", log, "--upstream", upstream, "--listen", ":0") as process:
        yield process.stderr.readline().split()[1].decode()
