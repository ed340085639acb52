"""The plainest forms of `call` and `run` do without click, and mean what click would make of them."""

import inspect
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from coco_tui.cli import calling, collections, requests, running
from coco_tui.cli.invocation import Invocation
from coco_tui.cli.main import run_command
from coco_tui.cli.shortcut import read_plain

STRESS = [sys.executable, str(Path(__file__).parents[1] / "benchmarks" / "stress_server.py")]
PIECES = ["x", "y", "", "-", "call", "--json", "--text", "--args", "--args {}", "--args --text", "--args=1"]
PIECES += ["-a", "-a n=1", "--arg n=2", "-a -a", "-an=1", "--task", "--update", "--help", "--format csv"]


def meaning(function, invocation, *arguments, **named):
    bound = inspect.signature(function).bind(invocation, *arguments, **named)
    bound.apply_defaults()
    return function, bound.args[1:], invocation.format, invocation.words, invocation.settings


@settings(max_examples=500)
@given(st.sampled_from(["call", "run"]), st.lists(st.sampled_from(PIECES), max_size=6), st.booleans())
@example("call", ["-a n=1", "x", "--text", "y", "--args --text", "--arg n=2"], True)
@example("run", ["x", "--json", "y"], False)
def test_whatever_is_read_as_plain_means_the_same_to_click(name, pieces, has_words):
    arguments = [name, *(word for piece in pieces for word in piece.split(" "))]
    words = ("server",) if has_words else ()
    if not (plain := read_plain(arguments, words)):
        return
    invocation, by_click = Invocation(words), []
    invocation.format = plain.format
    with pytest.MonkeyPatch.context() as patch:
        for module, work in ((requests, calling.run_call), (collections, running.run_and_report)):
            patch.setattr(module, work.__name__, lambda *given, w=work: by_click.append(meaning(w, *given)))
        run_command(arguments, words, None)
    assert by_click == [meaning(plain.work.func, invocation, **plain.work.keywords)]


@pytest.mark.parametrize(
    ("words", "uses_click"),
    [
        (["-a", "a=2", "--args", '{"b": 3}', "--text"], False),
        (["--args", '{"a": 2, "b": 3}', "--format", "text"], True),
    ],
)
def test_a_plain_call_does_not_import_click(words, uses_click):
    command = [sys.executable, "-X", "importtime", "-m", "coco_tui", "--cli", "call", "stdio", "add", *words]
    done = subprocess.run([*command, "--", *STRESS], capture_output=True, text=True)
    assert (done.returncode, done.stdout, " click\n" in done.stderr) == (0, "5", uses_click)
