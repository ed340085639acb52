"""The reader names each mistake with its place, and the shipped schema agrees with it."""

import copy
import json
from importlib import resources

import pytest
from jsonschema import Draft202012Validator

from coco_tui.collections import file_checks, file_format
from coco_tui.errors import CocoError

SCHEMA = json.loads(resources.files("coco_tui.collections").joinpath("collection.schema.json").read_text())
TESTS = {"equals": 1, "contains": "a", "matches": "a", "exists": True, "count": 1, "type": "null"}
EXPECT = [{"path": "$.a", name: value} for name, value in TESTS.items()]
FULL = {
    "$schema": "./collection.schema.json",
    "cocoCollection": 1,
    "name": "all",
    "server": {"source": "stdio:a", "env": {"A": "b"}, "transport": "sse", "protocol": "modern"},
    "calls": [
        {
            "name": "first",
            "tool": "t",
            "answers": {"elicitation": [{"action": "accept"}], "sampling": "yes"},
            "capture": {"id": "$.id", "part": {"path": "$.a", "pattern": "#(.+)", "type": "number"}},
            "expect": [*EXPECT, {"path": "$", "lessThan": 1, "not": True}],
            "maxMs": 5,
            "retry": {"count": 2, "intervalMs": 1},
        },
        {"name": "second", "prompt": "p", "retry": 3, "expect": [{"path": "$", "greaterThan": "${id}"}]},
    ],
}


def test_the_schema_and_the_reader_know_the_same_members():
    Draft202012Validator.check_schema(SCHEMA)
    assert SCHEMA["properties"].keys() == file_checks.TOP.keys()
    tables = {"call": "CALL", "settings": "SERVER", "expectation": "EXPECTATION", "retry": "RETRY"}
    for name, table in tables.items():
        assert SCHEMA["$defs"][name]["properties"].keys() == getattr(file_checks, table).keys()


def mutations(value):
    yield from (None, True, -1, 0, 1.5, "word", [], {})
    if isinstance(value, dict):
        yield value | {"odd": 1}
    if isinstance(value, dict | list):
        for step in list(value) if isinstance(value, dict) else range(len(value)):
            changed = copy.copy(value)
            del changed[step]
            yield changed
            for member in mutations(value[step]):
                changed = copy.copy(value)
                changed[step] = member
                yield changed


def test_the_schema_and_the_reader_accept_the_same_files(tmp_path):
    validator, path = Draft202012Validator(SCHEMA), tmp_path / "a.json"
    for document in [FULL, *mutations(FULL)]:
        path.write_text(json.dumps(document))
        try:
            is_read = bool(file_format.read(path))
        except CocoError:
            is_read = False
        assert is_read == validator.is_valid(document), document


def test_a_flow_is_written_as_it_was_read(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(FULL))
    assert file_format.to_json(file_format.read(tmp_path / "a.json"))["calls"] == FULL["calls"]


@pytest.mark.parametrize(
    ("member", "message"),
    [
        ('"expects": []', "$.calls[0] has the unknown member 'expects'\nDid you mean 'expect'?"),
        ('"expect": [{"path": "$.a", "equal": 1}]', "$.calls[0].expect[0] has the unknown member 'equal'"),
        ('"expect": [{"path": "$.a"}]', "$.calls[0].expect[0] needs exactly one of equals"),
        ('"expect": [{"path": "$.a[", "count": 1}]', "$.calls[0].expect[0].path: '$.a[' is not a path"),
        ('"expect": [{"path": "$", "matches": "("}]', "$.calls[0].expect[0].matches: the pattern"),
        ('"expect": [], "expect": []', "$.calls[0].expect is there twice"),
        ('"capture": {"a-b": "$"}', "$.calls[0].capture has 'a-b', which cannot name a variable"),
        ('"answers": {"elicit": []}', "$.calls[0].answers: the answers may hold only"),
        ('"ignore": ["$.["]', "$.calls[0].ignore[0]: '$.[' is not a path"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, member, message):
    path = tmp_path / "a.json"
    path.write_text(f'// "ours"\n{{"cocoCollection": 1, "calls": [{{"tool": "t",\n{member}}}]}}')
    with pytest.raises(CocoError) as caught:
        file_format.read(path)
    assert str(caught.value).startswith(f"{path}:3: {message}")
