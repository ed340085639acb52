import re

import pytest

from coco_tui.contract.lint import lint
from coco_tui.contract.snapshot import Snapshot
from coco_tui.util.jsonvalue import loads
from tests.contract.support import tools
from tests.support.shared import shared_path

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
DEEP = ("properties", "a", "anyOf", 0, "items", "properties", "b")


def refusals(side, schema):
    entry = {
        "name": "t",
        "inputSchema": {"type": "object", "properties": {}},
        side: {"type": "object", **schema},
    }
    return [each for each in lint(tools(entry, revision="2025-06-18")).findings if each.level == "interop"]


def deep(schema):
    return {"properties": {"a": {"anyOf": [{"items": {"properties": {"b": schema}}}]}}}


@pytest.mark.parametrize(
    ("side", "refused", "rule", "who", "rewritten"),
    [
        ("inputSchema", {"pattern": "^(?!a)"}, "pattern-lookaround", "OpenAI", {"pattern": "^[^a]"}),
        ("inputSchema", {"pattern": "(?<=a)b"}, "pattern-lookaround", "OpenAI", {"pattern": r"[(?=]\(?!"}),
        ("inputSchema", {"pattern": r"[\p{L} ]"}, "pattern-unportable", "OpenAI", {"pattern": r"\\p"}),
        ("outputSchema", {"pattern": r"\P{L}"}, "pattern-unportable", "Python SDK", {"pattern": "(?!a)"}),
        ("outputSchema", {"pattern": r"\_"}, "pattern-not-ecma", "TypeScript SDK", {"pattern": "_"}),
        ("inputSchema", {"enum": ["a", ""]}, "enum-empty-string", "Gemini", {"enum": ["a"]}),
        ("inputSchema", {"enum": [1, 2]}, "enum-not-strings", "Gemini", {"minimum": 1, "maximum": 2}),
        ("inputSchema", {"enum": ["a", None]}, "enum-not-strings", "Gemini", {"enum": ["a"]}),
        ("inputSchema", {"items": [{}, {}]}, "tuple-items", "Gemini", {"items": {}, "maxItems": 2}),
        ("inputSchema", {"type": "array"}, "array-without-items", "OpenAI", {"type": "array", "items": {}}),
        ("inputSchema", True, "boolean-subschema", "Gemini", {}),
        ("outputSchema", {"nullable": True}, "nullable-without-type", "TypeScript SDK", {"type": "null"}),
        (
            "outputSchema",
            {"prefixItems": [{}], "items": False},
            "tuple-items",
            "TypeScript SDK",
            {"prefixItems": [{}], "maxItems": 1},
        ),
    ],
)
def test_a_deep_refusal_names_who_refuses_and_its_rewrite_passes(side, refused, rule, who, rewritten):
    (finding,) = refusals(side, deep(refused))
    assert (finding.rule, finding.path[3:10]) == (rule, DEEP)
    assert who in finding.fact.partition("; ")[0]
    assert finding.fact.partition("; ")[2]
    assert refusals(side, deep(rewritten)) == []


def test_only_the_root_of_an_input_needs_properties():
    assert [each.rule for each in refusals("inputSchema", {})] == ["properties-missing"]
    assert refusals("inputSchema", deep({"type": "object"})) == refusals("outputSchema", {}) == []


def test_only_an_output_schema_needs_the_newest_dialect():
    (finding,) = refusals("outputSchema", {"$schema": DRAFT_7})
    assert (finding.rule, "Claude" in finding.fact) == ("output-dialect-unportable", True)
    assert refusals("inputSchema", {"$schema": DRAFT_7, "properties": {}}) == []
    assert refusals("outputSchema", {"$schema": "https://json-schema.org/draft/2020-12/schema"}) == []


def test_what_a_model_is_not_sent_and_what_is_only_data_are_not_refused():
    assert refusals("outputSchema", deep({"enum": [1, ""], "items": [{}]})) == []
    assert refusals("inputSchema", deep({"default": {"enum": [1]}, "properties": {"enum": {}}})) == []


@pytest.mark.parametrize(
    "pattern",
    [r"\p{L}", r"(?<a>b)\k<a>", r"[\u{1F600}]", r"\cA", "[^]", r"[\]p]", r"\\u\{", "(?<!a)b>", "(a)"],
)
def test_a_pattern_is_unportable_where_python_cannot_compile_it(pattern):
    try:
        re.compile(pattern)
    except re.error:
        expected = ["pattern-unportable"]
    else:
        expected = []
    assert [each.rule for each in refusals("outputSchema", deep({"pattern": pattern}))] == expected


def test_each_reported_schema_has_one_refusal():
    snapshot = Snapshot.from_json(
        loads(shared_path("cases/faults/contracts/refused_schemas.json").read_bytes())
    )
    refused = [each.path[1] for each in lint(snapshot).findings if each.level == "interop"]
    assert refused == [tool["name"] for tool in snapshot.lists["tools"]]
