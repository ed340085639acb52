"""The `coco-mcp` command lines in the code blocks of README.md and docs/*.md work.

Every one must parse. A `--cli` line is also run, and must exit with 0 or 1, if it names something that the
scratch folder has (`STOCKED`) and nothing outside it or long-running (`NOT_RUN`). A page's lines run in
order, in one folder, without their pipes and redirections.
"""

import re
import sys
from pathlib import Path

import click
import pytest
from markdown_it import MarkdownIt

from tests.capture.commands import COCO, coco, expect
from tests.support.command_lines import arguments_of, parse

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# Its lines need a file that its keys make, so tests/tui/test_tutorial.py runs them.
TUTORIAL = ROOT / "docs/tutorial.md"
COMMAND_LINE = re.compile(
    r"^\s*(?:\$ )?(?:\w+=\S* )*(?:(?:scripts/)?uv run )?(coco-mcp(?: .*)?)$", re.MULTILINE
)
# The mock server, as a file, a module and a saved server, and a capture of it.
STOCKED = re.compile(r"python server\.py|coco_mock|--demo|(server:|saved:|--server )weather\b|session\.jsonl")
# Addresses, paths from the root or home, variables and stdin; then what waits for the user or the clock.
NOT_RUN = re.compile(
    r"(?i:https?://)|[ =:@'\"][/~]|\$\{?[A-Z]| -( |$)|--cli (serve|board|load)\b|--follow|--watch"
)


def command_lines(page):
    blocks = [
        token for token in MarkdownIt().parse(page.read_text()) if token.type in ("fence", "code_block")
    ]
    return [line for block in blocks for line in COMMAND_LINE.findall(block.content.replace("\\\n", " "))]


def is_run(line):
    words = " ".join(arguments_of(line))
    return bool("--cli" in words and STOCKED.search(words) and not NOT_RUN.search(words))


@pytest.mark.parametrize(
    "line", [pytest.param(line, id=f"{page.name}: {line}") for page in PAGES for line in command_lines(page)]
)
def test_a_documented_line_parses(line):
    assert parse(arguments_of(line))


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page != TUTORIAL and any(map(is_run, command_lines(page)))],
    ids=lambda page: page.name,
)
def test_the_lines_of_a_page_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # With no npx or uvx in reach, no line can download anything.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    Path("server.py").write_text("import runpy\nrunpy.run_module('coco_mock', run_name='__main__')\n")
    lines, server = list(filter(is_run, command_lines(page))), ["--", "python", "server.py"]
    if not any("servers add weather" in line for line in lines):
        expect(0, "servers", "add", "weather", "stdio", *server)
    if any("session.jsonl" in line for line in lines):
        expect(0, "call", "stdio", "summary", "--", *COCO, "capture", "-o", "session.jsonl", *server)
    for line in lines:
        done = coco(*(word for word in arguments_of(line) if word != "--cli"))
        assert (done.returncode in (0, 1), b"Traceback" in done.stderr) == (True, False), (line, done.stderr)


@pytest.mark.parametrize(
    "line", ["--cli cal x", "--cli view --gerp a b", "--cli read x", "--cli read x y z", "--protocol new x"]
)
def test_a_wrong_line_does_not_parse(line):
    with pytest.raises(click.UsageError):
        parse(line.split())


def test_a_line_with_an_address_is_never_run():
    assert is_run("coco-mcp --cli replay session.jsonl -- python server.py")
    assert not is_run("coco-mcp --cli replay session.jsonl https://example.com/mcp")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
        ]


def test_the_pictures_show_no_folder_of_the_machine_that_drew_them():
    pictures = sorted(ROOT.glob("docs/images/*.svg"))
    assert pictures
    assert [each.name for each in pictures if re.search("/(tmp|home|Users|var)/", each.read_text())] == []
