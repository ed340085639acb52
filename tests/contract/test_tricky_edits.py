"""Edits that people make to schemas by hand, with model-labelled verdicts for an input and an output."""

import pytest

from tests.contract.support import assert_verdict
from tests.contract.test_everyday_edits import (
    BOOLEAN,
    BREAKS,
    BY_RULE,
    FITS,
    OBJECT,
    SAME,
    choice,
    either,
    model,
    record,
    ref,
    strict,
    text,
)
from tests.contract.test_schema_changes import (
    CLOSED,
    DRAFT_7,
    INTEGER,
    NULL,
    NUMBER,
    SEALED,
    STRING,
    array,
    obj,
    tagged,
)

UNCHANGED = ("none", "none")
NARROWER, WIDER, EQUAL, OTHER = (BREAKS, FITS), (FITS, BREAKS), (SAME, SAME), (BREAKS, BREAKS)


def whole(least, most):
    return INTEGER | {"minimum": least, "maximum": most}


def like(pattern, **keywords):
    return text(pattern=pattern, **keywords)


def one_of(*branches):
    return {"oneOf": list(branches)}


def when(value, **arms):
    mode = {"if": {"properties": {"mode": {"const": value}}, "required": ["mode"]}}
    return mode | {arm.rstrip("_"): {"required": names} for arm, names in arms.items()}


def job(*required, **more):
    return obj(required, more, mode=choice("file", "url"), path=STRING, url=STRING)


def query(*operators, leaf=STRING):
    groups = [strict([name], **{name: array(items=ref("Q"), minItems=1)}) for name in operators]
    return model(ref("Q"), Q=either(strict(["eq"], eq=leaf), *groups))


def mutual(leaf):
    return model(ref("A"), A=obj(b=ref("B")), B=obj(a=ref("A"), v=leaf))


def json_value(*scalars):
    return model(ref("J"), J=either(*scalars, array(items=ref("J")), record(ref("J"))))


def old(schema):
    return schema | {"$schema": DRAFT_7}


EDITS = {
    "a range becomes its list": (whole(1, 3), {"enum": [3, 2, 1]}, EQUAL),
    "a range gets a hole": (whole(1, 9), either(whole(1, 4), whole(6, 9)), NARROWER),
    "two ranges that touch merge": (either(whole(1, 4), whole(5, 9)), whole(1, 9), EQUAL),
    "a range shifts": (whole(0, 99), whole(1, 100), OTHER),
    "a fractional bound on an integer": (whole(0.5, 9.5), whole(1, 9), EQUAL),
    "whole numbers by step": (NUMBER | {"multipleOf": 1}, INTEGER, EQUAL),
    "a step that integers all meet": (INTEGER, INTEGER | {"multipleOf": 0.5}, EQUAL),
    "cents to mills": (NUMBER | {"multipleOf": 0.01}, NUMBER | {"multipleOf": 0.001}, WIDER),
    "steps that do not divide": (INTEGER | {"multipleOf": 10}, INTEGER | {"multipleOf": 15}, OTHER),
    "a bound between two steps": (
        whole(0, 60) | {"multipleOf": 15},
        whole(0, 74) | {"multipleOf": 15},
        EQUAL,
    ),
    "a bound past 2^53 moves by one": (whole(0, 2**63), whole(0, 2**63 - 1), NARROWER),
    "zero is ruled out": (NUMBER, NUMBER | {"not": {"const": 0}}, NARROWER),
    "minus one for no limit": (whole(1, 50), either(whole(1, 50), {"const": -1}), WIDER),
    "1 respelled as 1.0": ({"enum": [1, 2]}, {"enum": [1.0, 2.0]}, UNCHANGED),
    "0 and 1 become booleans": ({"enum": [0, 1]}, BOOLEAN, OTHER),
    "both booleans listed": (BOOLEAN, {"enum": [False, True]}, EQUAL),
    "a confirmation must be true": (BOOLEAN, BOOLEAN | {"const": True}, NARROWER),
    "numbers in a list become strings": ({"enum": [1, 2]}, {"enum": ["1", "2"]}, OTHER),
    "a choice changes case": (choice("asc", "desc"), choice("ASC", "DESC"), OTHER),
    "null in the type but not the list": (choice("a"), {"type": ["string", "null"], "enum": ["a"]}, EQUAL),
    "null in the list but not the type": (choice("a"), choice("a", None), EQUAL),
    "an open list gains a hint": (either(choice("a"), STRING), either(choice("a", "b"), STRING), EQUAL),
    "a list becomes a pattern": (choice("get", "put"), like("^[a-z]{3}$"), WIDER),
    "a pattern becomes its list": (like("^(get|put)$"), choice("get", "put"), EQUAL),
    "an object constant in another order": (
        {"const": {"a": 1, "b": 2}},
        {"const": {"b": 2, "a": 1}},
        UNCHANGED,
    ),
    "a pattern gets anchors": (like("[a-z]+"), like("^[a-z]+$"), NARROWER),
    "a class is reordered": (like("^[a-zA-Z0-9_]+$"), like("^[0-9_A-Za-z]+$"), EQUAL),
    "a slug allows dots": (like("^[a-z0-9-]+$"), like("^[a-z0-9.-]+$"), WIDER),
    "a length moves into the pattern": (like("^[a-z]+$", maxLength=8), like("^[a-z]{1,8}$"), EQUAL),
    "a short hash is allowed": (like("^[0-9a-f]{40}$"), like("^[0-9a-f]{7,40}$"), WIDER),
    "https only": (like("^https?://"), like("^https://"), NARROWER),
    "a version may have a suffix": (like(r"^\d+\.\d+\.\d+$"), like(r"^\d+\.\d+\.\d+(-[a-z]+)?$"), WIDER),
    "a dot is escaped at last": (like("^a.json$"), like(r"^a\.json$"), NARROWER),
    "a group stops capturing": (like("^(ab)+$"), like("^(?:ab)+$"), EQUAL),
    "a group gets a name": (like("^([a-z]+)/x$"), like("^(?<owner>[a-z]+)/x$"), EQUAL),
    "digits by class": (like(r"^\d{4}$"), like("^[0-9]{4}$"), EQUAL),
    "a pattern that takes all": (STRING, like(".*"), EQUAL),
    "not blank": (text(minLength=1), like(r"\S"), NARROWER),
    "letters of any script": (like("^[a-z]+$"), like(r"^\p{L}+$"), WIDER),
    "no parent folders": (STRING, like(r"^(?!.*\.\.)"), NARROWER),
    "a password needs a digit too": (
        like("^(?=.*[A-Z]).{8,}$"),
        like(r"^(?=.*[A-Z])(?=.*\d).{8,}$"),
        NARROWER,
    ),
    "lookaheads are reordered": (like("^(?!-)(?=.*x)[a-z-]+$"), like("^(?=.*x)(?!-)[a-z-]+$"), EQUAL),
    "a lookahead as a class": (like("^(?!-)[a-z-]+$"), like("^[a-z][a-z-]*$"), EQUAL),
    "names may have digits": (like(r"^[\p{L} -]+$"), like(r"^[\p{L}\p{N} -]+$"), WIDER),
    "a name is reserved": (STRING, text(**{"not": {"enum": ["admin"]}}), NARROWER),
    "a huge limit halves": (text(maxLength=100_000), text(maxLength=50_000), NARROWER),
    "a format goes": (text(format="email"), STRING, (FITS, BY_RULE)),
    "a limit for another type": (INTEGER, INTEGER | {"maxLength": 3}, EQUAL),
    "limits that limit nothing": (array(), array(minItems=0, uniqueItems=False, items={}), EQUAL),
    "one item is unique anyway": (array(maxItems=1), array(maxItems=1, uniqueItems=True), EQUAL),
    "a set cannot be that long": (
        array(items=choice("r", "w"), uniqueItems=True),
        array(items=choice("r", "w"), uniqueItems=True, maxItems=2),
        EQUAL,
    ),
    "a batch shrinks": (array(items=STRING, maxItems=1000), array(items=STRING, maxItems=500), NARROWER),
    "a mixed list must be uniform": (
        array(items=either(STRING, INTEGER)),
        either(array(items=STRING), array(items=INTEGER)),
        NARROWER,
    ),
    "a pair as a bounded list": (
        array(prefixItems=[NUMBER, NUMBER], items=False, minItems=2),
        array(items=NUMBER, minItems=2, maxItems=2),
        EQUAL,
    ),
    "a tuple's places swap": (
        array(prefixItems=[STRING, NUMBER]),
        array(prefixItems=[NUMBER, STRING]),
        OTHER,
    ),
    "a list must hold a user": (
        array(items=choice("user", "system"), minItems=1),
        array(items=choice("user", "system"), contains={"const": "user"}),
        NARROWER,
    ),
    "contains with a minimum of none": (array(), array(contains=STRING, minContains=0), EQUAL),
    "a list gains a dimension": (array(items=NUMBER), array(items=array(items=NUMBER)), OTHER),
    "an old tuple is closed": (
        old(array(items=[STRING])),
        old(array(items=[STRING], additionalItems=False)),
        NARROWER,
    ),
    "labels get a limit": (record(STRING), record(STRING) | {"maxProperties": 16}, NARROWER),
    "keys get a length": (record(STRING), record(STRING, {"maxLength": 63}), NARROWER),
    "a map by an empty pattern": (record(STRING), OBJECT | {"patternProperties": {"": STRING}}, EQUAL),
    "extensions are let in": (strict(a=STRING), strict(a=STRING) | {"patternProperties": {"^x-": {}}}, WIDER),
    "a map declares a key of its own type": (record(STRING), obj(a=STRING) | record(STRING), (FITS, FITS)),
    "a map declares a key of another type": (record(STRING), obj(a=INTEGER) | record(STRING), OTHER),
    "a count that the required imply": (obj("a", a=STRING), obj("a", {"minProperties": 1}, a=STRING), EQUAL),
    "a property is forbidden": (obj(a=STRING, b=STRING), obj(a=STRING, b=False), NARROWER),
    "two may not come together": (job(), job(**{"not": {"required": ["path", "url"]}}), NARROWER),
    "required moves into allOf": (job("mode"), job(allOf=[{"required": ["mode"]}]), EQUAL),
    "a required one gets alternatives": (
        job("path"),
        job(anyOf=[{"required": ["path"]}, {"required": ["url"]}]),
        WIDER,
    ),
    "required only in one mode": (job("mode", "path"), job("mode", **when("file", then=["path"])), WIDER),
    "a condition is turned round": (
        job("mode", **when("file", then=["path"], else_=["url"])),
        job("mode", **when("url", then=["url"], else_=["path"])),
        EQUAL,
    ),
    "then with no if": (job(), job(then={"required": ["url"]}), EQUAL),
    "a dependency is reversed": (
        job(dependentRequired={"path": ["mode"]}),
        job(dependentRequired={"mode": ["path"]}),
        OTHER,
    ),
    "a dependency as a schema": (
        job(dependentRequired={"path": ["mode"]}),
        job(dependentSchemas={"path": {"required": ["mode"]}}),
        EQUAL,
    ),
    "a condition becomes a union": (
        job("mode", **when("file", then=["path"], else_=["url"])),
        one_of(
            *(
                obj(["mode", needed], mode={"const": mode}, path=STRING, url=STRING)
                for mode, needed in (("file", "path"), ("url", "url"))
            )
        ),
        EQUAL,
    ),
    "fields move into an object": (
        obj(a=STRING, b=STRING),
        obj(options=obj(a=STRING, b=STRING)),
        (BY_RULE, BY_RULE),
    ),
    "an optional object with required fields": (obj(), obj(page=obj("n", n=INTEGER)), NARROWER),
    "required, though with a default": (obj(), obj("n", n=INTEGER | {"default": 1}), NARROWER),
    "closing beside allOf hides the parts": (
        {"allOf": [obj(a=STRING)]} | SEALED,
        {"allOf": [obj(a=STRING)]} | CLOSED,
        NARROWER,
    ),
    "sealed parts are flattened": (
        {"allOf": [obj(a=STRING), obj(b=STRING)]} | SEALED,
        strict(a=STRING, b=STRING),
        EQUAL,
    ),
    "oneOf over types that overlap": (either(INTEGER, NUMBER), one_of(INTEGER, NUMBER), NARROWER),
    "oneOf over types that do not": (either(STRING, NULL, BOOLEAN), one_of(BOOLEAN, STRING, NULL), EQUAL),
    "a branch stands twice in oneOf": (one_of(STRING, NULL), one_of(STRING, NULL, STRING), NARROWER),
    "nested unions are flattened": (
        either(either(STRING, INTEGER), either(NULL, BOOLEAN)),
        {"type": ["boolean", "integer", "null", "string"]},
        EQUAL,
    ),
    "like variants merge": (
        one_of(tagged("a", n=INTEGER), tagged("b", n=INTEGER)),
        obj(["kind"], kind={"enum": ["a", "b"]}, n=INTEGER),
        EQUAL,
    ),
    "variants swap their payloads": (
        one_of(tagged("a", n=INTEGER), tagged("b", n=STRING)),
        one_of(tagged("a", n=STRING), tagged("b", n=INTEGER)),
        OTHER,
    ),
    "a double negation": (STRING, {"not": {"not": STRING}}, EQUAL),
    "anything but null": ({}, {"not": NULL}, NARROWER),
    "a query gains an operator": (query("and", "or"), query("and", "or", "not"), WIDER),
    "a query's leaf narrows": (query("and"), query("and", leaf=text(minLength=1)), NARROWER),
    "mutual recursion narrows": (mutual(NUMBER), mutual(INTEGER), NARROWER),
    "any JSON, spelled out": ({}, json_value(STRING, NUMBER, BOOLEAN, NULL), EQUAL),
    "any JSON loses null": (json_value(STRING, NULL), json_value(STRING), NARROWER),
    "recursion is unrolled once": (
        model(ref("L"), L=obj(next=ref("L"))),
        model(obj(next=ref("L")), L=obj(next=ref("L"))),
        EQUAL,
    ),
    "definitions swap their names": (
        model(obj(a=ref("A"), b=ref("B")), A=STRING, B=INTEGER),
        model(obj(a=ref("A"), b=ref("B")), A=INTEGER, B=STRING),
        OTHER,
    ),
    "a reference by anchor": (STRING, model({"$ref": "#s"}, S=text(**{"$anchor": "s"})), EQUAL),
    "a reference with escapes": (STRING, model(ref("a~1b%20c"), **{"a/b c": STRING}), EQUAL),
    "a newer dialect wakes a ref's neighbour": (
        old(model(ref("S") | {"maxLength": 3}, S=STRING)),
        model(ref("S") | {"maxLength": 3}, S=STRING),
        NARROWER,
    ),
    "a reference starts to dangle": (model(ref("S"), S=STRING), ref("S"), (BY_RULE, BY_RULE)),
    "a default that looks like a schema": (OBJECT | {"default": STRING}, OBJECT | {"default": NULL}, EQUAL),
}


@pytest.mark.parametrize("name", EDITS)
def test_a_tricky_edit_gets_its_verdicts_and_a_break_its_example(name):
    before, after, (for_input, for_output) = EDITS[name]
    assert_verdict(before, after, "inputSchema", for_input)
    assert_verdict(before, after, "outputSchema", for_output)
