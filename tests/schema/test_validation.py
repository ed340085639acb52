import urllib.request

import pytest

from coco_tui.client.tool_validation import argument_violations, output_problems
from coco_tui.schema.errors import UnusableSchema
from coco_tui.schema.validation import Validator, violations
from coco_tui.util.jsonvalue import loads
from tests.schema.builders import INTEGER, NULL, STRING, array, doubling, obj, ref

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
PETS = {
    "oneOf": [
        obj("kind", "lives", kind={"const": "cat"}, lives=INTEGER),
        obj("kind", "bark", kind={"const": "dog"}, bark=STRING),
        STRING,
    ]
}


@pytest.mark.parametrize(
    ("schema", "value", "path", "message"),
    [
        (STRING, None, (), "expected string, got null"),
        (INTEGER, True, (), "expected integer, got true"),
        ({"enum": ["a", None]}, "b", (), 'expected "a" or null, got "b"'),
        (obj(a=obj("b")), {"a": {}}, ("a", "b"), "required property is missing"),
        (obj(a=False), {"a": 1}, ("a",), "no value is allowed here"),
        (
            obj(properties={"additionalProperties": False}),
            {"properties": {"z": 1}},
            ("properties", "z"),
            "property is not allowed",
        ),
        (array({"exclusiveMinimum": 0}), [1, 0], (1,), "must be greater than 0"),
        ({"minLength": 2}, "a", (), "must have at least 2 characters, has 1"),
        ({"uniqueItems": True}, [{"a": 1}, {"a": 1.0}], (), "items must be unique"),
        ({"propertyNames": {"pattern": "^a"}}, {"b": 1}, ("b",), 'key is not allowed: must match "^a"'),
        (
            {"dependentRequired": {"a": ["b"]}},
            {"a": 1},
            ("b",),
            "is required by another property that is set",
        ),
        ({"anyOf": [STRING, NULL]}, 1, (), "expected string or null, got 1"),
        (
            {"anyOf": [{"anyOf": [STRING, NULL]}, INTEGER]},
            [],
            (),
            "expected string, null or integer, got array",
        ),
        ({"anyOf": [NULL, obj(a=STRING)]}, {"a": 1}, ("a",), "expected string, got 1"),
        ({"oneOf": [INTEGER, {}]}, 1, (), "matches more than one oneOf branch"),
        (PETS, {"kind": "dog"}, ("bark",), "required property is missing"),
        (PETS, {"kind": "dog", "bark": 1, "lives": 9}, ("bark",), "expected string, got 1"),
        (PETS, {"kind": "cow"}, ("kind",), 'expected "cat" or "dog", got "cow"'),
        ({"$schema": DRAFT_7, "items": [STRING]}, [1], (0,), "expected string, got 1"),
        ({"prefixItems": [STRING]}, [1], (0,), "expected string, got 1"),
    ],
)
def test_a_violation_names_its_place_and_speaks_json(schema, value, path, message):
    assert violations(schema, value) == [(path, message)]


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"type": "string", "enum": ["a"], "nullable": True}, None),
        ({"type": "string", "format": "uuid"}, "no"),
        ({"multipleOf": 0.01}, 19.99),
        ({"uniqueItems": True}, [1, True]),
        ({"pattern": r"^\p{L}+$"}, "é"),
        (INTEGER, loads("2.00")),
        (obj(a=ref("gone"), b={"pattern": "("}), {}),
        (array(obj("a", a=INTEGER)), [{"a": n} for n in range(20_000)]),
    ],
)
def test_these_values_are_accepted(schema, value):
    assert Validator(schema).accepts(value)


@pytest.mark.parametrize("value", ["x" * 10**6, list(range(10**5)), {"a": "x" * 10**6}], ids=type)
def test_messages_stay_short(value):
    found = violations({"type": "null", "enum": list(range(1000)), "not": {"title": "x" * 1000}}, value)
    assert len(found) == 3
    assert all(len(message) < 120 for _, message in found)


def test_violations_stop_at_the_limit():
    assert len(Validator(array(STRING)).violations([1] * 1000, limit=3)) == 3


@pytest.mark.parametrize(
    ("schema", "reason"),
    [
        ({"type": "text"}, r"invalid at \$.type"),
        ([], "invalid"),
        ({"$schema": "https://example.test/mine"}, "dialect"),
        (ref("gone"), "finds nothing"),
        ({"$ref": "#/title", "title": "x"}, "cannot be applied"),
        ({"pattern": "("}, "cannot be compiled"),
        ({"pattern": "((a{999}){999}){999}"}, "repeats too often"),
        ({"pattern": "^(a|aa)+$"}, "too long"),
        ({"$ref": "#"}, "without end"),
        (ref("d0") | {"$defs": doubling("allOf", STRING)}, "too much work"),
        (ref("d0") | {"$defs": doubling("anyOf", NULL)}, "too much work"),
        (
            {"$ref": "#/x", "x": ref("d0") | {"$schema": DRAFT_7}, "$defs": doubling("allOf", {})},
            "too much work",
        ),
    ],
)
def test_a_schema_that_cannot_be_used_says_why(schema, reason):
    with pytest.raises(UnusableSchema, match=reason):
        Validator(schema).accepts("a" * 80 + "!")


def test_a_remote_reference_is_never_fetched(monkeypatch):
    fetched = []
    monkeypatch.setattr(urllib.request, "urlopen", fetched.append)
    with pytest.raises(UnusableSchema, match="not fetched"):
        violations({"$ref": "https://example.test/schema.json"}, 1)
    assert not fetched


def test_nullable_lets_null_into_arguments_but_not_into_a_result():
    schema = obj(a=STRING | {"nullable": True})
    tool = {"inputSchema": schema, "outputSchema": schema}
    assert argument_violations(tool, {"a": None}) == []
    assert output_problems(tool, {"structuredContent": {"a": None}}) == [
        '$.a: got null, which needs "null" among the types: nullable is OpenAPI, not JSON Schema'
    ]
