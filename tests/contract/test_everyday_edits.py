"""Edits as pydantic, zod, Go and OpenAPI generators spell them, with model-labelled verdicts."""

import pytest

from tests.contract.support import examples, proves, schema_diff, wrap
from tests.contract.test_schema_changes import (
    CLOSED,
    DRAFT_7,
    INTEGER,
    NULL,
    NUMBER,
    STRING,
    array,
    obj,
)

BREAKS, FITS, SAME = "breaking", "compatible", "cosmetic"
# Breaking, where no example can exist.
BY_RULE = "breaking, with no example"
BOOLEAN, OBJECT = {"type": "boolean"}, {"type": "object"}
SAFE = {"minimum": -(2**53 - 1), "maximum": 2**53 - 1}
UUID = "^([0-9a-fA-F]{8}-[0-9a-fA-F]{4}-[1-8][0-9a-fA-F]{3}-[89abAB][0-9a-fA-F]{3}-[0-9a-fA-F]{12})$"
EMAIL = r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$"
DECIMAL = r"^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$"


def text(**keywords):
    return STRING | keywords


def optional(schema, **keywords):
    return {"anyOf": [schema, NULL], "default": None, **keywords}


def either(*branches):
    return {"anyOf": list(branches)}


def choice(*values):
    return text(enum=list(values))


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def model(schema, **definitions):
    return {**schema, "$defs": definitions}


def strict(required=(), **properties):
    return obj(required, CLOSED, **properties)


def record(values, keys=None):
    return OBJECT | {"additionalProperties": values} | ({"propertyNames": keys} if keys else {})


def pet(tag, required=(), **properties):
    return obj(["kind", *required], kind=text(const=tag), **properties)


def pets(**kinds):
    mapping = {name: f"#/$defs/{name}" for name in kinds}
    union = {"oneOf": list(map(ref, kinds)), "discriminator": {"propertyName": "kind", "mapping": mapping}}
    return model(union, **kinds)


def variants(*branches):
    return either(*(branch | CLOSED for branch in branches))


def node(**more):
    return model(ref("N"), N=strict(["v"], v=STRING, children=array(items=ref("N")), **more))


def pair(*items):
    return array(prefixItems=list(items), minItems=len(items), maxItems=len(items))


CAT, DOG = pet("cat", lives=INTEGER), pet("dog", bark=STRING)

# Each holds the old schema, the new one, and the verdicts as an input and as an output.
EDITS = {
    # pydantic
    "str to Optional": (STRING, optional(STRING), FITS, BREAKS),
    "Optional gains ge": (optional(INTEGER), optional(INTEGER | {"minimum": 0}), BREAKS, FITS),
    "bound moves into Optional": (
        optional(INTEGER, minimum=0),
        optional(INTEGER | {"minimum": 0}),
        SAME,
        SAME,
    ),
    "gt 0 to ge 1": (INTEGER | {"exclusiveMinimum": 0}, INTEGER | {"minimum": 1}, SAME, SAME),
    "Literal to Enum": (choice("a", "b"), model(ref("E"), E=choice("b", "a") | {"title": "E"}), SAME, SAME),
    "Literal gains a value": (text(const="a"), choice("a", "b"), FITS, BREAKS),
    "Optional Enum loses a value": (
        model(optional(ref("E")), E=choice("a", "b")),
        model(optional(ref("E")), E=choice("a")),
        BREAKS,
        FITS,
    ),
    "allOf around a ref goes": (
        model({"allOf": [ref("E")], "default": "a"}, E=choice("a")),
        model(ref("E") | {"default": "a"}, E=choice("a")),
        SAME,
        SAME,
    ),
    "model renamed": (model(ref("A"), A=obj(a=STRING)), model(ref("B"), B=obj(a=STRING)), SAME, SAME),
    "unused definition changes": (model(STRING, A=INTEGER), model(STRING, A=STRING), SAME, SAME),
    "dict spelled open": (OBJECT, record(True), SAME, SAME),
    "dict gains a value type": (record(True), record(STRING), BREAKS, FITS),
    "dict to model": (record(True), obj("a", a=STRING), BREAKS, FITS),
    "dict to model of optionals": (record(True), obj(a=STRING), BREAKS, FITS),
    "model to dict": (obj("a", a=STRING), record(True), FITS, BREAKS),
    "list to set": (array(items=STRING), array(items=STRING, uniqueItems=True), BREAKS, FITS),
    "bare list": (array(), array(items={}), SAME, SAME),
    "tuple to list": (pair(INTEGER, INTEGER), array(items=INTEGER), FITS, BREAKS),
    "tuple grows": (pair(INTEGER), pair(INTEGER, STRING), BREAKS, BREAKS),
    "str to str or list": (STRING, either(STRING, array(items=STRING)), FITS, BREAKS),
    "int or float to float": (either(INTEGER, NUMBER), NUMBER, SAME, SAME),
    "Optional gains a member": (optional(STRING), either(STRING, INTEGER, NULL), FITS, BREAKS),
    "float to Decimal": (NUMBER, either(NUMBER, text(pattern=DECIMAL)), FITS, BREAKS),
    "Decimal gains its pattern": (
        either(NUMBER, STRING),
        either(NUMBER, text(pattern=DECIMAL)),
        BREAKS,
        FITS,
    ),
    "str to HttpUrl": (STRING, text(format="uri", minLength=1, maxLength=2083), BREAKS, FITS),
    "str to Path": (STRING, text(format="path"), SAME, SAME),
    "str to SecretStr": (STRING, text(format="password", writeOnly=True), SAME, SAME),
    "UUID4 to UUID": (text(format="uuid4"), text(format="uuid"), FITS, BY_RULE),
    "date to datetime": (text(format="date"), text(format="date-time"), BY_RULE, BY_RULE),
    "extra forbid": (obj(a=STRING), strict(a=STRING), BREAKS, FITS),
    "field gains a default": (obj("a", a=INTEGER), obj(a=INTEGER | {"default": 1}), FITS, BREAKS),
    "alias": (obj(user_id=STRING), obj(userId=STRING), BY_RULE, BY_RULE),
    "model to union of models": (
        model(ref("cat"), cat=CAT),
        pets(cat=CAT, dog=DOG),
        FITS,
        BREAKS,
    ),
    "tagged member gains a field": (
        pets(cat=CAT, dog=DOG),
        pets(cat=pet("cat", lives=INTEGER, bark=INTEGER), dog=DOG),
        FITS,
        FITS,
    ),
    "tagged member goes": (pets(cat=CAT, dog=DOG), pets(cat=CAT), BREAKS, FITS),
    "tag renamed": (pets(cat=CAT, dog=DOG), pets(cat=CAT, dog=pet("hound", bark=STRING)), BREAKS, BREAKS),
    "Optional model gains a field": (
        model(optional(ref("A")), A=strict(a=STRING)),
        model(optional(ref("A")), A=strict(a=STRING, b=optional(INTEGER))),
        FITS,
        FITS,
    ),
    "Optional model or another": (
        model(optional(ref("A")), A=obj("a", a=STRING)),
        model(either(ref("A"), ref("B"), NULL), A=obj("a", a=STRING), B=obj("b", b=STRING)),
        FITS,
        BREAKS,
    ),
    "Any to str": ({"title": "X"}, STRING, BREAKS, FITS),
    "model to Any": (obj(a=STRING), {}, FITS, BREAKS),
    "Optional list of Enum grows": (
        model(optional(array(items=ref("E"))), E=choice("a")),
        model(optional(array(items=ref("E"))), E=choice("a", "b")),
        FITS,
        BREAKS,
    ),
    # zod
    "strict gains an optional": (strict("a", a=STRING), strict("a", a=STRING, b=NUMBER), FITS, FITS),
    "strict gains a required": (strict("a", a=STRING), strict("ab", a=STRING, b=NUMBER), BREAKS, FITS),
    "strict to passthrough": (
        strict(a=STRING),
        obj((), {"additionalProperties": {}}, a=STRING),
        FITS,
        BREAKS,
    ),
    "empty strict gains a field": (strict(), strict(a=STRING), FITS, FITS),
    "nullable in zod 3 and 4": ({"type": ["string", "null"]}, either(STRING, NULL), SAME, SAME),
    "optional as not-anything": (either({"not": {}}, STRING), STRING, SAME, SAME),
    "nullish object": (
        either(either({"not": {}}, strict(a=STRING)), NULL),
        either(strict(a=STRING, b=STRING), NULL),
        FITS,
        FITS,
    ),
    "int gains the safe range": (INTEGER, INTEGER | SAFE, BREAKS, FITS),
    "record in zod 3 and 4": (record(NUMBER), record(NUMBER, STRING), SAME, SAME),
    "record keys grow": (record(NUMBER, choice("a")), record(NUMBER, choice("a", "b")), FITS, BREAKS),
    "record of objects gains a field": (
        record(strict(a=STRING)),
        record(strict(a=STRING, b=STRING)),
        FITS,
        FITS,
    ),
    "uuid gains its pattern": (text(format="uuid"), text(format="uuid", pattern=UUID), BREAKS, FITS),
    "email gains its pattern": (text(format="email"), text(format="email", pattern=EMAIL), BREAKS, FITS),
    "email gains a max": (text(pattern=EMAIL), text(pattern=EMAIL, maxLength=254), BREAKS, FITS),
    "email gains an idle min": (text(pattern=EMAIL), text(pattern=EMAIL, minLength=1), SAME, SAME),
    "required beside an email": (
        obj("a", a=text(pattern=EMAIL)),
        obj("ab", a=text(pattern=EMAIL), b=STRING),
        BREAKS,
        FITS,
    ),
    "startsWith shortens": (text(pattern=r"^https\:\/\/"), text(pattern="^http"), FITS, BREAKS),
    "literals to enum": (either(text(const="a"), text(const="b")), choice("a", "b"), SAME, SAME),
    "ref to a sibling inlined": (
        obj(a=strict(n=NUMBER), b={"$ref": "#/properties/x/properties/a"}),
        obj(a=strict(n=NUMBER), b=strict(n=NUMBER)),
        SAME,
        SAME,
    ),
    "draft-07 to 2020-12": (
        array(items=[STRING], minItems=1, maxItems=1) | {"$schema": DRAFT_7},
        pair(STRING) | {"$schema": "https://json-schema.org/draft/2020-12/schema"},
        SAME,
        SAME,
    ),
    "tuple of objects across dialects gains a field": (
        array(items=[strict(a=STRING)]) | {"$schema": DRAFT_7},
        array(prefixItems=[strict(a=STRING, b=STRING)]),
        FITS,
        FITS,
    ),
    "tuple of objects across dialects loses a field": (
        array(items=[obj(a=STRING, b=STRING)]) | {"$schema": DRAFT_7},
        array(prefixItems=[obj(a=STRING)]),
        BY_RULE,
        BREAKS,
    ),
    "every variant gains a field": (
        variants(CAT, DOG),
        variants(pet("cat", lives=INTEGER, z=STRING), pet("dog", bark=STRING, z=STRING)),
        FITS,
        FITS,
    ),
    "variant gains its neighbour's field": (
        variants(CAT, DOG),
        variants(pet("cat", lives=INTEGER, bark=STRING), DOG),
        FITS,
        FITS,
    ),
    "variant comes, and another gains its field": (
        variants(CAT),
        variants(pet("cat", lives=INTEGER, bark=STRING), DOG),
        FITS,
        BREAKS,
    ),
    "variant goes, and another gains its field": (
        variants(CAT, DOG, pet("eel")),
        variants(pet("cat", lives=INTEGER, bark=STRING), pet("eel")),
        BREAKS,
        FITS,
    ),
    "variant comes, and another loses its field": (
        either(pet("cat", bark=STRING), pet("eel")),
        either(pet("cat"), pet("eel"), DOG),
        BY_RULE,
        BREAKS,
    ),
    "lazy tree gains a field": (node(), node(size=NUMBER), FITS, FITS),
    "nonempty": (array(items=STRING), array(items=STRING, minItems=1), BREAKS, FITS),
    # Go and Rust
    "slice may be nil": (array(items=STRING), {"type": ["null", "array"], "items": STRING}, FITS, BREAKS),
    "false as not-anything": (
        obj((), {"additionalProperties": {"not": {}}}, a=STRING),
        strict(a=STRING),
        SAME,
        SAME,
    ),
    "struct gains a field": (
        obj((), {"additionalProperties": {"not": {}}}, a=STRING),
        obj((), {"additionalProperties": {"not": {}}}, a=STRING, b=STRING),
        FITS,
        FITS,
    ),
    "any as true": (obj(a=True), obj(a={}), SAME, SAME),
    "int to uint": (INTEGER, INTEGER | {"minimum": 0}, BREAKS, FITS),
    "number to integer": (NUMBER, INTEGER, BREAKS, FITS),
    "null required list": (obj(a=STRING) | {"required": None}, obj(a=STRING), SAME, SAME),
    "null properties": (OBJECT | {"properties": None}, obj(a=STRING), BY_RULE, FITS),
    "u8 to u16": (
        INTEGER | {"format": "uint8", "minimum": 0},
        INTEGER | {"format": "uint16", "minimum": 0},
        FITS,
        BY_RULE,
    ),
    "u32 to usize": (INTEGER | {"format": "uint32"}, INTEGER | {"format": "uint"}, FITS, BY_RULE),
    "f32 to f64": (NUMBER | {"format": "float"}, NUMBER | {"format": "double"}, SAME, SAME),
    "map by pattern": (OBJECT | {"patternProperties": {".*": STRING}}, record(STRING), SAME, SAME),
    "documented enum": (
        choice("a", "b"),
        {"oneOf": [text(const=c, description=c) for c in "ab"]},
        SAME,
        SAME,
    ),
    # OpenAPI
    "nullable to 3.1": (text(nullable=True), {"type": ["string", "null"]}, SAME, SAME),
    "nullable ref": (
        model({"allOf": [ref("A")], "nullable": True}, A=obj(a=STRING)),
        model(either(ref("A"), NULL), A=obj(a=STRING)),
        SAME,
        SAME,
    ),
    "exclusive flag to 3.1": (
        NUMBER | {"minimum": 0, "exclusiveMinimum": True},
        NUMBER | {"exclusiveMinimum": 0},
        SAME,
        SAME,
    ),
    "bound beside an exclusive flag": (
        *(NUMBER | {"minimum": 0, "exclusiveMinimum": True, "maximum": top} for top in (9, 5)),
        BREAKS,
        FITS,
    ),
    "int32 to int64": (INTEGER | {"format": "int32"}, INTEGER | {"format": "int64"}, FITS, BY_RULE),
    "int32 stated for a small range": (
        INTEGER | {"minimum": 1, "maximum": 100},
        INTEGER | {"minimum": 1, "maximum": 100, "format": "int32"},
        SAME,
        SAME,
    ),
    "base class gains a field": (
        model({"allOf": [ref("B"), obj(a=STRING)]}, B=obj("i", i=STRING)),
        model({"allOf": [ref("B"), obj(a=STRING)]}, B=obj("i", i=STRING, j=STRING)),
        FITS,
        FITS,
    ),
    "field moves to the base class": (
        {"allOf": [obj(i=STRING), obj(a=STRING, b=STRING)]},
        {"allOf": [obj(i=STRING, b=STRING), obj(a=STRING)]},
        SAME,
        SAME,
    ),
    "one of two becomes needed": (
        obj(a=STRING, b=STRING),
        obj((), {"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}, a=STRING, b=STRING),
        BREAKS,
        FITS,
    ),
    "a third way to identify": (
        obj((), either({"required": ["a"]}, {"required": ["b"]}), a=STRING, b=STRING),
        obj((), either(*({"required": [name]} for name in "abc")), a=STRING, b=STRING, c=STRING),
        FITS,
        BREAKS,
    ),
    "a third exclusive way to identify": (
        obj((), {"oneOf": [{"required": [name]} for name in "ab"]}, a=STRING, b=STRING),
        obj((), {"oneOf": [{"required": [name]} for name in "abc"]}, a=STRING, b=STRING, c=STRING),
        FITS,
        BREAKS,
    ),
    "new option needs another new one": (
        obj(a=STRING),
        obj((), {"dependentRequired": {"b": ["c"]}}, a=STRING, b=STRING, c=STRING),
        FITS,
        FITS,
    ),
    "never empty, and gains a field": (
        obj((), {"minProperties": 1}, a=STRING),
        obj((), {"minProperties": 1}, a=STRING, b=STRING),
        FITS,
        FITS,
    ),
    "example, deprecation and extension": (
        STRING,
        text(example="a", deprecated=True) | {"x-order": 1},
        SAME,
        SAME,
    ),
    "format stated for an enum": (
        choice("2026-01-01"),
        choice("2026-01-01") | {"format": "x-day"},
        SAME,
        SAME,
    ),
    "properties named like keywords": (
        obj(type=STRING, enum=STRING),
        obj(type=STRING, enum=INTEGER),
        BREAKS,
        BREAKS,
    ),
    "items spelled at last": (array(), array(items=obj(a=STRING)), BREAKS, FITS),
    "items no longer spelled": (array(items=obj(a=STRING)), array(), FITS, BREAKS),
    "object type stated at last": ({"properties": {"a": STRING}}, obj(a=STRING), BREAKS, FITS),
    "minimum that a width implied": (
        INTEGER | {"format": "uint8"},
        INTEGER | {"format": "uint8", "minimum": 0},
        BREAKS,
        FITS,
    ),
    "boolean to a choice": (BOOLEAN, either(BOOLEAN, choice("auto")), FITS, BREAKS),
}


@pytest.mark.parametrize(("side", "column"), [("inputSchema", 2), ("outputSchema", 3)])
@pytest.mark.parametrize("name", EDITS)
def test_an_everyday_edit_gets_its_verdict_and_a_break_its_example(name, side, column):
    before, after = map(wrap, EDITS[name][:2])
    result, expected = schema_diff(before, after, side), EDITS[name][column]
    assert result.severity == (BREAKS if expected == BY_RULE else expected)
    assert examples(result) or expected != BREAKS
    if "exclusive flag" in name:
        before, after = ({"$schema": "http://json-schema.org/draft-04/schema#"} | s for s in (before, after))
    assert all(proves(example, before, after, side) for example in examples(result))
