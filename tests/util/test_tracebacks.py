import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coco_tui.util.tracebacks.finding import find_crash, readable, unboxed

LIBRARY = """def run(tool):
    try:
        tool()
    except BaseException as error:
        raise RuntimeError("the framework's wrapper") from error
"""
# Each program's error, line, function and cause.
PROGRAMS = {
    "def tool():\n    {}['sushi']\n": ("KeyError: 'sushi'", 2, "tool", ""),
    "def tool():\n    try: 1 / 0\n    except Exception: raise ValueError('no price')\n": (
        "ValueError: no price",
        3,
        "tool",
        "ZeroDivisionError: division by zero",
    ),
    "import json\ndef tool():\n    json.dumps(tool)\n": (
        "TypeError: Object of type function is not JSON serializable",
        3,
        "tool",
        "",
    ),
    "def one():\n    try: [][0]\n    except Exception as e: return e\n"
    "def tool():\n    raise ExceptionGroup('both', [OSError('bare'), one()])\n": (
        "IndexError: list index out of range",
        2,
        "one",
        "",
    ),
    "def tool():\n    pass\nx = = 1\n": ("SyntaxError: invalid syntax", 3, "", ""),
}
MAIN = """import logging, sys
sys.path[:0] = [{folder!r}, {folder!r} + "/site-packages"]
if sys.argv[1] != "plain":
    from rich.console import Console
    from rich.logging import RichHandler
    console = Console(stderr=True, width=80)
    handler = RichHandler(console=console, rich_tracebacks=sys.argv[1] == "boxed")
    logging.basicConfig(handlers=[handler], format="%(message)s")
import framework
try:
    framework.run(lambda: __import__("tools").tool())
except Exception:
    logging.exception("it failed")
"""


@pytest.mark.parametrize("style", ["plain", "boxed", "wrapped"])
@pytest.mark.parametrize("program", PROGRAMS, ids=["wrapped", "chained", "library", "group", "syntax"])
def test_python_s_error_and_own_frame_are_found(tmp_path, program, style):
    folder = tmp_path / "my server"
    (folder / "site-packages").mkdir(parents=True)
    (folder / "site-packages/framework.py").write_text(LIBRARY)
    (folder / "tools.py").write_text(program)
    command = [sys.executable, "-c", MAIN.format(folder=str(folder)), style]
    text = subprocess.run(command, capture_output=True, text=True, env={"PYTHONUTF8": "1"}).stderr
    for crash in map(find_crash, (text, readable(text), unboxed(text))):
        assert (crash.error, crash.frame.line, crash.frame.function, crash.cause) == PROGRAMS[program]
        assert crash.frame.path == str(folder / "tools.py")


@pytest.mark.parametrize(
    ("text", "summary"),
    [
        (
            "node:internal/modules/cjs/loader:1595\n  throw err;\n  ^\n\nError: Cannot find module 'nope'\n"
            "Require stack:\n- /srv/a.cjs\n    at require (node:internal/modules/helpers:152:16)\n"
            "    at Object.<anonymous> (/srv/a.cjs:4:1) {\n  code: 'MODULE_NOT_FOUND'\n}\n\nNode.js v26.10.0",
            "Error: Cannot find module 'nope'\nat /srv/a.cjs:4",
        ),
        (
            "Tool failed: Error: lookup\n    at get (/srv/node_modules/db/index.js:9:1)\n"
            "    at async find (file:///srv/my%20app/n.mjs:4:106) {\n  [cause]: TypeError: null\n"
            "      at get (/srv/node_modules/db/index.js:7:1)\n}",
            "Error: lookup\nat /srv/my app/n.mjs:4 in find\ncaused by TypeError: null",
        ),
        (
            "file:///srv/c.ts:2\nconst a = 1;\nconst x: = 3;\n         ^\n\n"
            "SyntaxError [ERR_INVALID_TYPESCRIPT_SYNTAX]: Unexpected token\n"
            "    at node:internal/main/run:33:47",
            "SyntaxError [ERR_INVALID_TYPESCRIPT_SYNTAX]: Unexpected token\nat /srv/c.ts:2\n  const x: = 3;",
        ),
        (
            "Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'x' imported from /srv/b.mjs\n"
            "    at link (node:internal/modules/esm/module_job:277:33)",
            "Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'x' imported from /srv/b.mjs\nat /srv/b.mjs",
        ),
        (
            'Error: Transform failed with 1 error:\n/srv/c.ts:2:9: ERROR: Unexpected "="\n'
            "    at failureErrorWithLog (/srv/node_modules/esbuild/lib/main.js:1467:15)",
            'Error: Unexpected "="\nat /srv/c.ts:2',
        ),
        ("ValueError: only mentioned\nat noon, 12:30:00\n    see below", "None"),
    ],
)
def test_node_s_error_and_own_frame_are_found(text, summary):
    assert str(find_crash(text)) == summary


PIECES = [
    *(
        "Traceback (most recent call last):",
        '  File "/a.py", line 1, in f',
        "E: x",
        "Error: x",
        "",
        " ",
        "  ^",
    ),
    *("╭─ Traceback ─╮", "╭─ Sub-exception #1 ─╮", "╭──╮", "│ /a.py:1 in f │", "│ ▲ │", "│ ❱ 1 x │", "╰─╯"),
    *(
        "  +-+--- 1 ---",
        "  | G: x (1 sub-exception)",
        "/a.js:1",
        "    at f (file:///[:1:1)",
        "a.ts:1:1: ERROR: x",
    ),
    "During handling of the above exception",
]


@given(st.lists(st.sampled_from(PIECES), max_size=14), st.sampled_from(["{}", "   {} "]))
def test_a_garbled_traceback_gives_an_error_or_nothing(lines, layout):
    crash = find_crash("\n".join(map(layout.format, lines)))
    assert crash is None or crash.error
