"""The SQL keeps to what SQLite 3.26 has, whichever SQLite runs the tests."""

import ast
import re
from pathlib import Path

import coco_tui
from tests.support.history import record

NEWER = re.compile(
    r"\bRETURNING\b|ON CONFLICT DO|\bjsonb?_(each|tree|extract|group_\w+)\(|\b(iif|unixepoch|concat)\(|->>"
    r"|NULLS (FIRST|LAST)|DROP COLUMN|\) STRICT|sqlite_schema|MATERIALIZED|(RIGHT|FULL) JOIN|FILTER \(WHERE"
)


def test_no_statement_needs_a_newer_sqlite():
    strings = [
        node.value
        for path in Path(coco_tui.__file__).with_name("store").glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and "SQLite 3.26" not in node.value
    ]
    assert any("ON CONFLICT" in each for each in strings)
    assert [each for each in strings if NEWER.search(each)] == []


def test_calls_are_found_among_more_names_than_a_statement_takes(store, server):
    for name in ("a", "z"):
        store.calls.add(server.id, record(name=name))
    called = [("tools/call", name) for name in ("a", *(f"m{number}" for number in range(1500)), "z")]
    assert [row[2] for row in store.calls.distinct([server.id], called)] == ["z", "a"]
