"""Arguments that are given by a path, or as a file."""

import json
from pathlib import Path

import pytest

from coco_tui.errors import CocoError
from coco_tui.schema.file_values import ArgumentFile
from coco_tui.schema.typed_arguments import typed_values
from tests.capture.commands import expect

TEXT = {"type": "string"}
LABEL = {"properties": {"name": TEXT, "rank": {"type": "integer"}}}
ISSUE = {"anyOf": [{"properties": {"labels": {"items": LABEL}, "title": TEXT}}, {"type": "null"}]}
SCHEMA = {
    "properties": {"issue": ISSUE, "issue.title": TEXT, "q": TEXT, "meta": {"additionalProperties": TEXT}}
}


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (
            {"issue.labels[1].name": "7", "issue.labels[0].rank": "7"},
            {"issue": {"labels": [{"rank": 7}, {"name": "7"}]}},
        ),
        ({'meta["a.b"]': "1", "meta.c": "2"}, {"meta": {"a.b": "1", "c": "2"}}),
        ({"issue.title": "1"}, {"issue.title": "1"}),
        ({"q.op": "1", "other.x[0]": "1", "issue..": "1"}, {"q.op": 1, "other.x[0]": 1, "issue..": 1}),
        ({"$.other.x[0]": "1", "$.issue.title": "1"}, {"other": {"x": [1]}, "issue": {"title": "1"}}),
    ],
)
def test_a_name_is_a_path_only_into_a_declared_container(texts, expected):
    assert typed_values(SCHEMA, texts) == expected


def test_a_path_adds_to_the_given_arguments_and_leaves_them_unchanged():
    given = {"issue": {"labels": [{"name": "a"}]}}
    found = typed_values(SCHEMA, {"issue.labels[0].rank": "1"}, given)
    assert found == {"issue": {"labels": [{"name": "a", "rank": 1}]}}
    assert given == {"issue": {"labels": [{"name": "a"}]}}


@pytest.mark.parametrize(
    ("texts", "complaint"),
    [
        ({"issue.labels[999999999].name": "a"}, r"issue.labels\[0\] is missing"),
        ({"meta.a": "1", "meta.a.b": "2"}, "meta.a is not an object"),
        ({"issue.labels[0].rank": "high"}, "is not a number"),
        ({"issue.labels": "high"}, "is not JSON"),
        ({"q": ArgumentFile(Path("a.png"), b"\xff")}, "a.png is not UTF-8"),
    ],
)
def test_what_cannot_be_set_is_named(texts, complaint):
    with pytest.raises(CocoError, match=complaint):
        typed_values(SCHEMA, texts)


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (TEXT, "[1]\r\n"),
        (TEXT | {"description": "Text, or base64 if binary"}, "[1]\r\n"),
        (TEXT | {"description": "Base64-encoded content"}, "77u/WzFdDQo="),
        ({"anyOf": [TEXT | {"contentEncoding": "base64"}, {"type": "null"}]}, "77u/WzFdDQo="),
        (TEXT | {"format": "base64url"}, "77u_WzFdDQo="),
        (TEXT | {"format": "data-url"}, "data:application/json;base64,77u/WzFdDQo="),
        ({"type": "array"}, [1]),
    ],
)
def test_a_file_is_encoded_as_its_schema_says(schema, expected):
    file = ArgumentFile(Path("a.json"), "\ufeff[1]\r\n".encode())
    assert typed_values({"properties": {"a": schema}}, {"a": file}) == {"a": expected}


def test_call_takes_paths_files_and_stdin(weather, tmp_path):
    (tmp_path / "a.txt").write_text("one\ntwo\n")
    words = ["--arg-file", f"message={tmp_path}/a.txt", "--arg-file", "$.a.b=-"]
    done = expect(0, "call", weather, "echo", *words, input="piped")
    assert json.loads(done.stdout)["structuredContent"] == {"message": "one\ntwo\n", "a": {"b": "piped"}}
    assert "cannot read" in expect(2, "call", weather, "echo", "--arg-file", f"message={tmp_path}/b").stderr
