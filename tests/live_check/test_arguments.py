from random import Random

import jsonschema
import pytest

from coco_tui.live_check.arguments import MOST_CASES, Arguments


def cases_of(schema, seed=1):
    return Arguments(schema).cases(Random(seed))[0]


def values_of(member, **root):
    cases = cases_of({"type": "object", "properties": {"x": member}, "required": ["x"], **root})
    cases = [case for case in cases if "x" in case.arguments]
    return [[case.arguments["x"] for case in cases if bool(case.violation) == side] for side in (False, True)]


CIRCLE = {"type": "object", "properties": {"r": {"type": "integer", "maximum": 5}}, "required": ["r"]}


@pytest.mark.parametrize(
    ("member", "valid", "invalid"),
    [
        ({"type": "integer", "minimum": 3, "maximum": 9}, [3, 9], [2, 10, "text"]),
        ({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 50}, [1, 2.5, 49], [0, 50]),
        ({"type": "integer", "multipleOf": 5, "minimum": 0, "maximum": 20}, [0, 20], [2, -5, 25]),
        ({"type": "string"}, ["", "Grüße, 世界 🙂"], [["text"]]),
        ({"type": "string", "minLength": 2, "maxLength": 4}, ["aa", "aaaa"], ["a", "aaaaa"]),
        ({"type": "string", "pattern": "^[0-9]+$", "maxLength": 3}, ["000"], ["", "0000"]),
        ({"type": "string", "format": "date"}, ["2026-01-01"], [["text"]]),
        ({"type": "string", "description": "A zone, e.g. 'Europe/Oslo'"}, ["Europe/Oslo"], []),
        ({"enum": ["a", "b", "c"]}, ["a", "b", "c"], ["none of these"]),
        (
            {"anyOf": [{"type": "boolean"}, {"type": "null"}, CIRCLE]},
            [True, False, None, {"r": 5}],
            [{"r": 6}],
        ),
        ({"$ref": "#/$defs/circle"}, [{"r": 5}], [{}, {"r": 6}]),
        ({"type": "array", "items": CIRCLE, "maxItems": 2}, [[], [{"r": 5}]], [[{"r": 6}]]),
        ({"type": "array", "items": {"type": "integer"}, "uniqueItems": True}, [[1]], [[1, 1]]),
        (
            {"type": "object", "additionalProperties": {"type": "boolean"}},
            [{}, {"key": True}],
            [{"key": "text"}],
        ),
    ],
)
def test_the_values_lie_on_both_sides_of_each_rule(member, valid, invalid):
    found_valid, found_invalid = values_of(member, **{"$defs": {"circle": CIRCLE}})
    assert [each for each in valid if each not in found_valid] == []
    assert [each for each in invalid if each not in found_invalid] == []


def test_an_invalid_case_breaks_one_rule_and_optional_members_come_and_go():
    members = {"a": {"type": "string", "minLength": 1}, "b": CIRCLE, "again": {"$ref": "#"}}
    schema = {"type": "object", "properties": members, "required": ["a"], "additionalProperties": False}
    cases, validator = cases_of(schema), jsonschema.Draft202012Validator(schema)
    assert all(len(list(validator.iter_errors(case.arguments))) == bool(case.violation) for case in cases)
    assert cases[0].arguments == {"a": "a"}
    assert any(case.arguments.keys() >= {"a", "b"} and not case.violation for case in cases)
    assert {} in [case.arguments for case in cases]


def test_a_seed_repeats_the_cases_of_a_large_schema():
    schema = {"type": "object", "properties": {f"p{n}": {"type": "string"} for n in range(60)}}
    assert len(cases_of(schema)) == MOST_CASES
    assert cases_of(schema) == cases_of(schema) != cases_of(schema, 2)


def test_a_schema_that_nothing_fits_has_no_cases():
    assert cases_of({"type": "object", "properties": {"x": False}, "required": ["x"]}) == []
