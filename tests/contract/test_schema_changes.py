import pytest

from coco_tui.contract.changes import format_location
from coco_tui.util.jsonvalue import loads
from tests.contract.support import examples, proves, schema_diff, wrap
from tests.support.shared import shared_path

SIDES = ("inputSchema", "outputSchema")
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
STRING, INTEGER, NUMBER, NULL = ({"type": name} for name in ("string", "integer", "number", "null"))


def obj(required=(), more=None, **properties):
    return {"type": "object", "properties": properties, "required": list(required), **(more or {})}


def array(**keywords):
    return {"type": "array", **keywords}


def tagged(tag, **properties):
    return obj(["kind"], kind={"const": tag}, **properties)


def tree(leaf, name="T"):
    ref = {"$ref": f"#/$defs/{name}"}
    return {**ref, "$defs": {name: {"anyOf": [leaf, array(items=ref), obj(a=ref, b=ref)]}}}


CLOSED = {"additionalProperties": False}
SEALED = {"unevaluatedProperties": False}
IF_A = {"if": {"properties": {"a": {"const": "x"}}, "required": ["a"]}}
BESIDE_REF = {"$ref": "#/$defs/N", "$defs": {"N": INTEGER}}

# Each is a schema and one that accepts strictly less.
NARROWINGS = {
    "multipleOf": (INTEGER | {"multipleOf": 2}, INTEGER | {"multipleOf": 6}),
    "decimal multipleOf": (NUMBER | {"multipleOf": 0.01}, NUMBER | {"multipleOf": 0.1}),
    "exclusive bound": (NUMBER | {"maximum": 1}, NUMBER | {"exclusiveMaximum": 1}),
    "close bounds": (NUMBER | {"minimum": 0.001}, NUMBER | {"minimum": 0.002}),
    "huge bound": (INTEGER | {"maximum": 2**70 + 1}, INTEGER | {"maximum": 2**70}),
    "maxLength": (STRING | {"maxLength": 5000}, STRING | {"maxLength": 4000}),
    "minLength under a pattern": ({"pattern": r"^\d+$"}, {"pattern": r"^\d+$", "minLength": 3}),
    "pattern class": (STRING | {"pattern": "^[a-z0-9_]+$"}, STRING | {"pattern": "^[a-z]+$"}),
    "pattern count": (STRING | {"pattern": r"^\d{3,5}$"}, STRING | {"pattern": r"^\d{4}$"}),
    "pattern anchor": (STRING | {"pattern": "ab"}, STRING | {"pattern": "^ab"}),
    "lookahead": (
        STRING | {"pattern": r"^(?=.*\d)\w+$"},
        STRING | {"pattern": r"^(?=.*\d)\w+$", "minLength": 12},
    ),
    "pattern to enum": (STRING | {"pattern": "^[a-c]$"}, {"enum": ["a", "b"]}),
    "boolean to const": ({"type": "boolean"}, {"const": True}),
    "object const": ({"type": "object"}, {"const": {"a": [1]}}),
    "not": ({"not": {"const": "a"}}, {"not": {"enum": ["a", "b"]}}),
    "not required": (obj(a=STRING, b=STRING), obj((), {"not": {"required": ["a", "b"]}}, a=STRING, b=STRING)),
    "then": (
        obj((), IF_A, a=STRING, b=STRING),
        obj((), IF_A | {"then": {"required": ["b"]}}, a=STRING, b=STRING),
    ),
    "else": ({"if": STRING, "else": NUMBER}, {"if": STRING, "else": INTEGER}),
    "if": ({"if": INTEGER, "then": {"minimum": 0}}, {"if": NUMBER, "then": {"minimum": 0}}),
    "dependentRequired": (obj(), obj((), {"dependentRequired": {"a": ["b"]}})),
    "dependentSchemas": (
        {"dependentSchemas": {"a": obj(b=NUMBER)}},
        {"dependentSchemas": {"a": obj(b=INTEGER)}},
    ),
    "dependencies": ({"$schema": DRAFT_7}, {"$schema": DRAFT_7, "dependencies": {"a": ["b"]}}),
    "contains": (array(contains=NUMBER), array(contains=INTEGER)),
    "minContains": (array(contains=STRING), array(contains=STRING, minContains=2)),
    "maxContains": (array(contains=STRING, maxContains=3), array(contains=STRING, maxContains=2)),
    "uniqueItems": (array(items=obj("a", a=STRING)), array(items=obj("a", a=STRING), uniqueItems=True)),
    "maxItems when unique": (array(uniqueItems=True, maxItems=40), array(uniqueItems=True, maxItems=30)),
    "longer tuple": (array(prefixItems=[STRING]), array(prefixItems=[STRING, STRING])),
    "closed tuple": (array(prefixItems=[STRING]), array(prefixItems=[STRING], items=False)),
    "additionalItems": tuple(
        array(items=[STRING], additionalItems=t) | {"$schema": DRAFT_7} for t in (NUMBER, INTEGER)
    ),
    "unevaluatedItems": (
        array(prefixItems=[STRING]),
        array(allOf=[{"prefixItems": [STRING]}], unevaluatedItems=False),
    ),
    "closing": (obj(a=STRING), obj((), CLOSED, a=STRING)),
    "sealing": ({"allOf": [obj(a=STRING)]}, {"allOf": [obj(a=STRING)], **SEALED}),
    "sealing a union": (
        {"oneOf": [tagged(n) for n in range(12)]},
        {"oneOf": [tagged(n) for n in range(12)], **SEALED},
    ),
    "map values": ({"additionalProperties": NUMBER}, {"additionalProperties": INTEGER}),
    "patternProperties": ({"patternProperties": {"^x-": NUMBER}}, {"patternProperties": {"^x-": INTEGER}}),
    "wider name pattern": ({"patternProperties": {"^xy": STRING}}, {"patternProperties": {"^x": STRING}}),
    "propertyNames": ({"propertyNames": {"maxLength": 9}}, {"propertyNames": {"maxLength": 3}}),
    "minProperties": (obj(), obj((), {"minProperties": 1})),
    "maxProperties": (obj((), {"maxProperties": 40}), obj((), {"maxProperties": 30})),
    "anyOf to overlapping oneOf": ({"anyOf": [NUMBER, INTEGER]}, {"oneOf": [NUMBER, INTEGER]}),
    "branch": ({"oneOf": [tagged(1), tagged(2), tagged(3)]}, {"oneOf": [tagged(3), tagged(1)]}),
    "union to one branch": ({"anyOf": [obj(a=STRING), STRING]}, obj(a=STRING)),
    "nullable": (STRING | {"nullable": True}, STRING),
    "untyped nullable": ({"anyOf": [{"enum": ["a"]}, NULL]}, {"enum": ["a"]}),
    "recursive union": (tree(NUMBER), tree(INTEGER, "Renamed")),
    "false": (obj(a=STRING), obj(a={"not": {}})),
}
RESPELLINGS = {
    "small range": (INTEGER | {"minimum": 1, "maximum": 3}, {"enum": [3, 2, 1.0]}),
    "boolean": ({"type": "boolean"}, {"enum": [True, False]}),
    "integer": (INTEGER, NUMBER | {"multipleOf": 1}),
    "bound between multiples": (
        INTEGER | {"multipleOf": 5, "maximum": 14},
        INTEGER | {"multipleOf": 5, "maximum": 10},
    ),
    "pattern": (STRING | {"pattern": r"^\d+$"}, STRING | {"pattern": "^[0-9][0-9]*$"}),
    "pattern as enum": (STRING | {"pattern": "^(on|off)$"}, {"enum": ["on", "off"]}),
    "enum as consts": ({"enum": ["a", "b"]}, {"oneOf": [{"const": "b"}, {"const": "a"}]}),
    "idle keyword": (STRING, STRING | {"minimum": 3, "minLength": 0}),
    "type list": ({"type": ["string", "integer"]}, {"oneOf": [INTEGER, STRING]}),
    "split range": (NUMBER, {"anyOf": [NUMBER | {"maximum": 0}, NUMBER | {"minimum": 0}]}),
    "tagged union": (
        {"anyOf": [tagged(1, a=STRING), tagged(2)]},
        {"oneOf": [tagged(2), tagged(1, a=STRING)]},
    ),
    "factored union": (
        {"anyOf": [tagged(1, a=STRING), tagged(2, a=STRING)]},
        obj((), {"anyOf": [tagged(1), tagged(2)]}, a=STRING),
    ),
    "merged union": (
        {"anyOf": [tagged(1, a=STRING), tagged(2, a=STRING)]},
        obj(["kind"], kind={"enum": [1, 2]}, a=STRING),
    ),
    "allOf": ({"allOf": [obj("a", a=STRING), obj(b=NUMBER)]}, obj("a", a=STRING, b=NUMBER)),
    "double negation": (STRING, {"not": {"not": STRING}}),
    "sealed": (obj((), CLOSED, a=STRING), {"allOf": [obj(a=STRING)], **SEALED}),
    "dependency as condition": (
        obj((), {"dependentRequired": {"a": ["b"]}}),
        obj((), {"if": {"required": ["a"]}, "then": {"required": ["b"]}}),
    ),
    "tuple dialect": (
        array(items=[STRING], additionalItems=False) | {"$schema": DRAFT_7},
        array(prefixItems=[STRING], maxItems=1),
    ),
    "draft-07 ref sibling": tuple(BESIDE_REF | {"$schema": DRAFT_7, "maximum": n} for n in (9, 5)),
    "renamed recursion": (tree(STRING), tree(STRING, "Renamed")),
    "nullable": (STRING | {"nullable": True}, {"anyOf": [NULL, STRING]}),
    "few unique values": tuple(
        array(items={"type": "boolean"}, uniqueItems=True, maxItems=n) for n in (2, 9)
    ),
}


def assert_proven_break(before, after, side):
    result = schema_diff(before, after, side)
    assert result.severity == "breaking"
    assert not any(change.unproven for change in result.changes)
    assert examples(result)
    assert all(proves(example, before, after, side) for example in examples(result))


@pytest.mark.parametrize("name", NARROWINGS)
def test_accepting_less_breaks_an_input_and_allowing_more_breaks_an_output(name):
    wide, narrow = map(wrap, NARROWINGS[name])
    assert_proven_break(wide, narrow, "inputSchema")
    assert_proven_break(narrow, wide, "outputSchema")
    assert schema_diff(narrow, wide, "inputSchema").severity == "compatible"
    assert schema_diff(wide, narrow, "outputSchema").severity == "compatible"


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("name", RESPELLINGS)
def test_an_equal_schema_is_cosmetic_however_it_is_spelled(name, side):
    one, other = map(wrap, RESPELLINGS[name])
    assert schema_diff(one, other, side).severity == "cosmetic"
    assert schema_diff(other, one, side).severity == "cosmetic"


def test_every_labelled_case_is_right():
    for line in shared_path("cases/schema-changes.jsonl").read_text().splitlines():
        case = loads(line)
        pair = case["before"], case["after"], case["side"]
        assert schema_diff(*pair).severity == case["expect"], case["name"]
        if case["expect"] == "breaking":
            assert_proven_break(*pair)


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize(
    "nest",
    [
        lambda schema: schema,
        lambda schema: obj(x=array(items={"anyOf": [schema, NULL]})),
        lambda schema: obj(x={"oneOf": [{"allOf": [tagged(1), schema]}, tagged(2, b=NUMBER)]}),
        lambda schema: obj((), IF_A | {"then": schema}),
        lambda schema: schema | CLOSED,
        lambda schema: obj(x=array(items={"anyOf": [schema | CLOSED, NULL]}), next={"$ref": "#"}),
        lambda schema: {"oneOf": [{"allOf": [tagged(1), schema]}, tagged(2)], **SEALED},
        lambda schema: {"allOf": [schema, obj(next={"$ref": "#"})]},
    ],
)
def test_adding_an_optional_property_is_compatible_and_removing_one_is_breaking(nest, side):
    fewer, more = nest(obj(a=STRING)), nest(obj(a=STRING, b=STRING))
    assert schema_diff(fewer, more, side).severity == "compatible"
    (removal,) = schema_diff(more, fewer, side).changes
    assert (removal.severity, removal.summary, removal.unproven) == ("breaking", "property removed", False)


def test_a_new_property_breaks_what_the_old_schema_had_promised_about_its_name():
    numbers = {"additionalProperties": NUMBER}
    assert_proven_break(obj((), numbers), obj((), numbers, b=INTEGER), "inputSchema")
    assert_proven_break(obj("b"), obj("b", b=INTEGER), "inputSchema")
    assert_proven_break(obj((), numbers), obj((), numbers, b=STRING), "outputSchema")


@pytest.mark.parametrize("required", [["a"], ["a", "b"]])
def test_a_property_added_to_a_closed_output_is_compatible_and_hides_no_break_beside_it(required):
    before = obj("a", CLOSED, a=INTEGER)
    assert schema_diff(before, obj(required, CLOSED, a=INTEGER, b=STRING), SIDES[1]).severity == "compatible"
    widened = obj(required, CLOSED, a=NUMBER, b=STRING)
    changes = schema_diff(before, widened, SIDES[1]).changes
    assert [(each.severity, each.path[4]) for each in changes] == [("breaking", "a"), ("compatible", "b")]
    assert changes[0].example["a"] % 1
    assert_proven_break(before, obj(required, a=INTEGER, b=STRING), SIDES[1])


def test_widening_a_branch_until_it_overlaps_another_is_breaking():
    before, after = ({"oneOf": [NUMBER | {"maximum": top}, NUMBER | {"minimum": 5}]} for top in (1, 7))
    assert_proven_break(wrap(before), wrap(after), "inputSchema")


def test_each_edit_has_its_own_verdict_and_example():
    before = obj("n", n=INTEGER | {"maximum": 100}, mode={"enum": ["a"]}, q=STRING)
    after = obj(["n", "q"], n=INTEGER | {"maximum": 10}, mode={"enum": ["a", "b"]}, q=STRING, page=STRING)
    changes = {format_location(change.path[3:]): change for change in schema_diff(before, after).changes}
    assert {path: change.severity for path, change in changes.items()} == {
        "required": "breaking",
        "properties.n.maximum": "breaking",
        "properties.page": "compatible",
        "properties.mode.enum": "compatible",
    }
    assert changes["required"].example == {"n": 1}
    assert changes["properties.n.maximum"].example["n"] == 11


@pytest.mark.parametrize(
    "pair",
    [
        (STRING, STRING | {"format": "uuid"}),
        ({"$ref": "https://example.com/a"}, {"$ref": "https://example.com/b"}),
        (STRING | {"pattern": r"^(a+)\1$"}, STRING | {"pattern": r"^(a+)(\1)$"}),
        (INTEGER, INTEGER | {"minimum": "3"}),
    ],
)
def test_what_cannot_be_decided_is_breaking_and_says_so(pair):
    result = schema_diff(*map(wrap, pair))
    assert (result.severity, result.changes[0].unproven, examples(result)) == ("breaking", True, [])


def test_dropping_or_widening_an_input_format_is_compatible():
    for after in (STRING, STRING | {"format": "uri-reference"}):
        assert schema_diff(wrap(STRING | {"format": "uri"}), wrap(after)).severity == "compatible"


def test_an_unknowable_part_that_did_not_change_casts_no_doubt():
    before, after = (obj("a", a={"$ref": "https://example.com/a"}, b=each) for each in (INTEGER, NUMBER))
    assert schema_diff(before, after).severity == "compatible"


def test_a_description_behind_a_reference_is_followed_by_agents():
    before, after = (wrap({"$ref": "#/$defs/D", "$defs": {"D": {"description": text}}}) for text in "ab")
    (change,) = schema_diff(before, after).changes
    assert (change.severity, change.agent_follows, change.after) == ("cosmetic", True, "b")


def test_unions_that_double_at_each_level_are_decided():
    def ladder(leaf):
        levels = {
            f"L{n}": {"oneOf": [tagged(tag, next={"$ref": f"#/$defs/L{n + 1}"}) for tag in "ab"]}
            for n in range(25)
        }
        return wrap({"$ref": "#/$defs/L0", "$defs": levels | {"L25": leaf}})

    assert schema_diff(ladder(NUMBER), ladder(INTEGER)).severity == "breaking"
    assert schema_diff(ladder(INTEGER), ladder(NUMBER)).severity == "compatible"


def test_a_wide_schema_that_only_widens_is_compatible():
    union = (
        wrap({"oneOf": [tagged(n, v=STRING if n else each) for n in range(300)]})
        for each in (INTEGER, NUMBER)
    )
    assert schema_diff(*union).severity == "compatible"
    flat = (obj(**{f"p{n}": {"maximum": n + more} for n in range(600)}) for more in (0, 1))
    assert schema_diff(*flat).severity == "compatible"


def test_an_optional_property_added_to_every_branch_of_a_wide_union_is_compatible():
    union = (wrap({"oneOf": [tagged(n, **more) for n in range(80)]}) for more in ({}, {"z": STRING}))
    assert schema_diff(*union).severity == "compatible"


def test_endless_and_bottomless_schemas_end_as_breaking():
    def deep(schema):
        for _ in range(240):
            schema = obj("a", a=schema)
        return schema

    assert schema_diff(deep(NUMBER), deep(INTEGER)).severity == "breaking"
    assert schema_diff(deep({"description": "a"}), deep({"description": "b"})).severity == "cosmetic"
    assert schema_diff({"type": "object"}, {"not": {"$ref": "#"}}).severity == "breaking"
