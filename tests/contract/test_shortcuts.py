"""What only saves time must change no answer."""

from random import Random

import pytest
from jsonschema.validators import validator_for

from coco_tui.contract.solver import grading
from coco_tui.schema import keywords
from coco_tui.schema.errors import InvalidSchema, UnusableSchema
from coco_tui.schema.refs import subschemas
from coco_tui.schema.validation import Validator
from tests.contract.generators import document, mutate, schema, value
from tests.contract.support import schema_diff


def is_refused(candidate):
    try:
        Validator(candidate).accepts(None)
    except UnusableSchema as error:
        return isinstance(error, InvalidSchema)
    return False


def check_metaschema(seed):
    random = Random(seed)
    candidate = document(random)
    assert not is_refused(candidate)
    node = random.choice([node for _, node in subschemas(candidate) if isinstance(node, dict) and node])
    keyword = random.choice([name for name in node if name != "$schema"])
    node[keyword] = random.choice([value(random), ["a", "a"], {"a": ["b", "b"]}, [], 0, -1, "#x y"])
    dialect = validator_for(candidate)
    assert is_refused(candidate) != dialect(dialect.META_SCHEMA).is_valid(candidate), (seed, candidate)


def test_remembered_keyword_uses_let_no_invalid_schema_pass():
    for seed in range(150):
        check_metaschema(seed)


def test_a_use_that_passed_where_the_dialect_does_not_look_is_still_refused_where_it_does():
    draft_7, faulty = {"$schema": "http://json-schema.org/draft-07/schema#"}, {"a": {"minLength": -1}}
    assert not is_refused(draft_7 | {"$defs": faulty, "definitions": {"a": {}}})
    assert is_refused(draft_7 | {"definitions": faulty})


@pytest.mark.parametrize("side", ["inputSchema", "outputSchema"])
def test_setting_unchanged_properties_aside_changes_no_severity(side, monkeypatch):
    pairs = []
    for random in map(Random, range(80)):
        before = document(random)
        before["properties"] |= {name: schema(random, 1, "$schema" in before) for name in "ab"}
        before["required"] = random.sample("xab", 2)
        pairs.append((before, mutate(random, before) | {"additionalProperties": random.random() < 0.8}))
    quick = [schema_diff(*pair, side).severity for pair in pairs]
    monkeypatch.setattr(grading, "without_unchanged_properties", lambda *pair: (*pair, {}))
    assert quick == [schema_diff(*pair, side).severity for pair in pairs]


def test_accepts_looks_at_no_more_of_a_branch_than_its_first_error(monkeypatch):
    looked = []
    monkeypatch.setattr(keywords, "matches", lambda pattern, text: looked.append(text))
    validator = Validator({"anyOf": [{"items": {"pattern": "a"}}, {"items": {"pattern": "b"}}]})
    assert not validator.accepts(["x", "y", "z"])
    assert looked == ["x", "x"]
    assert len(validator.violations(["x", "y", "z"])) == 3


@pytest.mark.parametrize("side", ["inputSchema", "outputSchema"])
def test_required_properties_that_were_set_aside_are_back_in_what_is_shown(side):
    same = {"id": {"type": "integer", "minimum": 7}, "mode": {"enum": ["fast"]}, "note": {"type": "string"}}
    loose, tight = ({"properties": same, "required": ["id", "mode", *more]} for more in ([], ["note"]))
    before, after = (loose, tight) if side == "inputSchema" else (tight, loose)
    [change] = schema_diff(before, after, side).changes
    assert (change.before, change.after) == (before["required"], after["required"])
    assert change.example == {"id": 7, "mode": "fast"}


def test_nothing_breaks_in_a_tool_that_no_arguments_could_call():
    before, after = (
        {"properties": {"a": False, "b": held}, "required": ["a"]} for held in ({}, {"const": 1})
    )
    assert schema_diff(before, after).severity == "cosmetic"
