"""Command lines that users of similar tools type."""

import sys

import click
import pytest

from coco_tui.cli.contracts import diff
from coco_tui.cli.invocation import Invocation
from coco_tui.util.text import first_names
from tests.capture.commands import COCO, expect
from tests.support.pty_process import PtyProcess

MOCK = (sys.executable, "-m", "coco_mock")


def parsed(line):
    context = diff.make_context("diff", line.split(), obj=Invocation())
    return context.params["after"], context.obj.format


@pytest.mark.parametrize(
    ("line", "after", "output"),
    [
        ("a.json stdio:npx -y @scope/server /tmp", "stdio:npx -y @scope/server /tmp", "json"),
        ("--text a.json --timeout 5 stdio:./mock --variant b", "stdio:./mock --variant b", "text"),
        ("a.json stdio:python server.py --format=markdown", "stdio:python server.py", "markdown"),
        ("a.json stdio:docker run -e A=1 image --text", "stdio:docker run -e 'A=1' image", "text"),
        ("a.json stdio:run #1 it's", "stdio:run '#1' 'it'\"'\"'s'", "json"),
        ("a.json stdio:./server --timeout 5 -eA=1 --text", "stdio:./server", "text"),
        ("stdio:./old stdio:./new", "stdio:./new", "json"),
    ],
)
def test_the_words_after_the_last_source_of_diff_are_its_command(line, after, output):
    assert parsed(line) == (after, output)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a.json stdio:python server.py --timeout 5", "--timeout could be Coco's option or the server's"),
        ("a.json b.json extra", "extra"),
        ("a.json", "AFTER"),
    ],
)
def test_a_doubtful_line_is_refused(line, cause):
    with pytest.raises(click.UsageError) as caught:
        parsed(line)
    assert cause in caught.value.format_message()


def test_diff_starts_an_unquoted_command(tmp_path):
    expect(0, "snapshot", "stdio", "--out", tmp_path / "base.json", "--", *MOCK)
    done = expect(
        1, "diff", tmp_path / "base.json", f"stdio:{MOCK[0]}", *MOCK[1:], "--schema", "v2", "--text"
    )
    assert "(1 of them changes agent guidance)" in done.stdout


@pytest.mark.parametrize("start", [("--cli", "tui"), ("tui",)])
def test_tui_opens_a_capture(start, tmp_path):
    log = tmp_path / "session.jsonl"
    expect(0, "snapshot", "stdio", "--", *COCO, "capture", "-o", log, "--", *MOCK)
    with PtyProcess("-m", "coco_tui", *start, str(log)) as coco:
        coco.see("tools/list")


def test_desktop_says_that_this_is_the_terminal_one():
    with PtyProcess("-m", "coco_tui", "--desktop") as coco:
        coco.see("runs in the terminal")
        assert coco.exit_code() == 2


def test_a_list_that_is_cut_short_says_so(tmp_path):
    config = {"mcpServers": {f"s{number}": {"command": "x"} for number in range(31)}}
    expect(0, "import-config", "-", input=str(config))
    assert "s8, s9 and 21 more." in expect(2, "snapshot", "server:absent").stderr
    assert (first_names([]), first_names("abcdefghij")[-4:]) == ("none", "i, j")
