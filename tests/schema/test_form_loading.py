"""Loading values, with real, large and random schemas."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coco_tui.errors import CocoError
from coco_tui.schema.errors import UnusableSchema
from coco_tui.schema.form import Form
from coco_tui.schema.shapes import Kind
from coco_tui.schema.validation import violations
from coco_tui.util.jsonvalue import dumps, loads
from tests.schema.builders import INTEGER, NUMBER, STRING, array, obj, outline, row, sent, single
from tests.support.shared import shared_path

KEYS = st.sampled_from(["a", "b", "c", ""])
SCALARS = st.sampled_from([None, True, False, 0, 1, 1.0, loads("1.10"), 2**70, "", "a", "1", "null"])
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=8
)
OBJECTS = st.dictionaries(KEYS, VALUES)
TYPES = st.sampled_from(["string", "integer", "number", "boolean", "null", "object", "array"])
REFS = st.sampled_from(["#", "#/properties/a", "#/properties/b/items", "#/required", "#/gone"])
KEYWORDS = st.sampled_from(
    [
        *("type", "enum", "const", "required", "properties", "items", "prefixItems", "additionalProperties"),
        *("patternProperties", "anyOf", "oneOf", "allOf", "$ref", "$id", "default", "title", "description"),
        *("minimum", "maxLength", "minItems", "pattern", "format", "nullable", "then", "enumNames", "not"),
    ]
)


def _objects(inner):
    return st.fixed_dictionaries(
        {"properties": st.dictionaries(KEYS, inner, min_size=1), "required": st.lists(KEYS, unique=True)},
        optional={"additionalProperties": inner},
    )


def _compounds(inner):
    several = st.lists(inner, min_size=1, max_size=3)
    keywords = st.sampled_from(["anyOf", "oneOf", "allOf", "prefixItems"])
    return _objects(inner) | inner.map(array) | st.dictionaries(keywords, several, min_size=1, max_size=1)


SOUND = st.recursive(
    st.booleans()
    | st.fixed_dictionaries(
        {"type": TYPES | st.lists(TYPES, min_size=1, unique=True)}, optional={"default": VALUES}
    )
    | st.fixed_dictionaries({"enum": st.lists(VALUES, min_size=1, max_size=3)})
    | st.fixed_dictionaries({"$ref": REFS}),
    _compounds,
    max_leaves=8,
)
MALFORMED = st.recursive(
    SCALARS | TYPES | REFS,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(KEYWORDS | KEYS, inner, max_size=4) | _compounds(inner)
    ),
    max_leaves=12,
)
SCHEMAS = _objects(SOUND) | _compounds(SOUND) | _objects(MALFORMED) | MALFORMED
EDITS = [
    lambda form, field: form.set_text(field, "1"),
    lambda form, field: form.set_text(field, "{"),
    lambda form, field: form.choose(field, len(field.options) - 1),
    lambda form, field: form.choose(field, None),
    lambda form, field: form.set_expanded(field, not field.expanded),
    lambda form, field: field.kind is Kind.ADD and form.add(field, "a"),
    lambda form, field: form.rename(field, "b"),
    lambda form, field: form.fill_defaults(),
    *(Form.set_null, Form.set_empty, Form.unset, Form.use_default, Form.toggle_raw, Form.remove),
]


def looks(form):
    """Everything that the screen shows of each row."""
    shown = ("kind", "label", "depth", "required", "nullable", "state", "text", "options", "selected")
    described = ("hint", "placeholder", "description", "warning")
    return [[getattr(field, name) for name in shown + described] for field in form.rows()]


@settings(max_examples=200)
@given(SCHEMAS, st.lists(OBJECTS, min_size=1, max_size=3))
def test_whatever_is_loaded_is_built_again_exactly(schema, values):
    form = Form(schema)
    for value in values:
        form.load(value)
        for field in form.rows():
            form.set_expanded(field, True)
        assert dumps(sent(form)) == dumps(value)


@settings(max_examples=200)
@given(SCHEMAS, OBJECTS, st.lists(st.tuples(st.sampled_from(EDITS), st.integers(0, 30)), max_size=10))
def test_no_schema_and_no_edits_break_the_form(schema, value, edits):
    form = Form(schema)
    for edit, index in edits:
        if rows := form.rows():
            with suppress(CocoError):
                edit(form, rows[index % len(rows)])
        assert len(looks(form)) == len(set(form.rows()))
    built = form.build()
    assert set(built.errors) <= set(form.rows())
    with suppress(UnusableSchema):
        for violation in violations(schema, built.value) + violations(schema, value):
            assert form.field_at(violation.path) in (None, *form.rows())
    form.load(value)
    assert dumps(sent(form)) == dumps(value)


def test_misfits_become_raw_json_and_undeclared_keys_become_entries():
    form = Form(obj(n=INTEGER, s=STRING))
    form.load({"extra": [1], "s": "fits", "n": "7"})
    assert [(f.label, f.kind, f.text, f.removable) for f in form.rows()] == [
        ("n", Kind.JSON, '"7"', False),
        ("s", Kind.TEXT, "fits", False),
        ("extra", Kind.JSON, "[1]", True),
    ]
    form.load({"n": 7})
    assert (outline(form), row(form, "n").kind) == (["n", "s"], Kind.NUMBER)


@pytest.mark.parametrize(
    ("value", "branch"),
    [
        ({"z": 1}, 0),
        ({"kind": "a"}, 1),
        ({"kind": "b", "id": 5}, 2),
        ({"url": "u"}, 3),
        (1, 4),
        (1.5, 5),
        ("s", 6),
        ("all", 7),
    ],
)
def test_loading_picks_the_branch_that_the_value_was_meant_for(value, branch):
    tagged = [obj("kind", "id", kind={"const": tag}, id=STRING) for tag in "ab"]
    branches = [
        {"type": "object"},
        *tagged,
        obj("url", url=STRING),
        INTEGER,
        NUMBER,
        STRING,
        {"const": "all"},
    ]
    form, field = single({"anyOf": branches})
    form.load({"x": value})
    assert field.selected == branch


@pytest.mark.parametrize(
    "text",
    [
        dumps({"items": list(range(100_000))}),
        dumps({"items": [[0] * 300] * 300}),
        dumps({f"k{n}": n for n in range(100_000)}),
        '{"next":' * 499 + "{}" + "}" * 499,
        '{"items":' + "[" * 498 + "1.10" + "]" * 498 + "}",
    ],
    ids=["long", "square", "wide", "deep objects", "deep arrays"],
)
def test_big_parts_load_as_raw_json(text):
    nested = {"anyOf": [INTEGER, array({"$ref": "#/properties/items"})]}
    form = Form(obj(items=nested, next={"$ref": "#"}))
    form.load(loads(text))
    assert len(looks(form)) < 200
    assert dumps(sent(form)) == text


def fill_in(form):
    """Goes down the rows as a user would, giving each a value."""
    done = set()
    while field := next((field for field in form.rows() if field not in done), None):
        done.add(field)
        assert field.hint or field.kind is Kind.ADD
        assert not field.warning
        form.set_expanded(field, True)
        form.set_text(field, "1")
        if field.options:
            form.choose(field, 0)
        elif field.kind is Kind.ADD:
            form.add(field, "key")


def test_every_tool_of_real_servers_can_be_filled_in_validly():
    contracts = [loads(path.read_bytes()) for path in shared_path("cases/contracts").glob("*.json")]
    schemas = [tool["inputSchema"] for contract in contracts for tool in contract["tools"]]
    assert len(schemas) > 50
    for schema in schemas:
        form = Form(schema)
        assert [f.label for f in form.rows() if f.depth == 0] == list(schema["properties"])
        fill_in(form)
        value = sent(form)
        assert list(value) == list(schema["properties"])
        assert violations(schema, value) == []
        kinds = [field.kind for field in form.rows()]
        form.load(value)
        assert ([field.kind for field in form.rows()], sent(form)) == (kinds, value)
