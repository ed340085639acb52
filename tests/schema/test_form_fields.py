"""Which rows a schema gives."""

import subprocess
import sys

import pytest

from coco_tui.schema.field import State
from coco_tui.schema.form import Form
from coco_tui.schema.shapes import Kind
from tests.schema.builders import (
    BOOLEAN,
    INTEGER,
    NULL,
    NUMBER,
    STRING,
    array,
    doubling,
    obj,
    outline,
    ref,
    row,
    sent,
    single,
)


@pytest.mark.parametrize(
    "schema",
    [
        {"anyOf": [INTEGER, NULL], "description": "How many"},
        {"oneOf": [NULL, INTEGER | {"description": "How many"}]},
        {"type": ["integer", "null"], "description": "How many"},
        INTEGER | {"nullable": True, "description": "How many"},
    ],
)
def test_x_or_null_gets_the_control_and_description_of_x(schema):
    _, field = single(schema)
    assert (field.kind, field.nullable, field.description) == (Kind.NUMBER, True, "How many")
    assert field.hint == "integer or null"


@pytest.mark.parametrize(
    "schema",
    [
        {"enum": ["a", "b", None]},
        {"anyOf": [ref("letter"), NULL]},
        {"allOf": [ref("letter")]},
        {"$ref": "#/definitions/letter"},
        {"anyOf": [{"const": "a"}, {"const": "b"}, {"const": "a"}]},
        {"oneOf": [{"const": 1, "title": "a"}, {"const": 2, "title": "b"}]},
        {"enum": [1, 2], "enumNames": ["a", "b"]},
    ],
)
def test_an_enum_gets_a_picker_however_it_is_written(schema):
    definitions = {"letter": {"type": "string", "enum": ["a", "b"]}}
    _, field = single(schema, **{"$defs": definitions, "definitions": definitions})
    assert (field.kind, field.options) == (Kind.CHOICE, ["a", "b"])


def test_keywords_beside_a_reference_are_kept():
    target = INTEGER | {"minimum": 1, "description": "Far", "default": 1}
    _, field = single(
        ref("n") | {"maximum": 10, "description": "Near", "default": 3}, **{"$defs": {"n": target}}
    )
    assert (field.hint, field.description, field.placeholder) == ("integer 1–10", "Near", "(default 3)")


@pytest.mark.parametrize(
    ("schema", "hint"),
    [
        (STRING | {"format": "uuid"}, "string · uuid"),
        (STRING | {"minLength": 2, "maxLength": 8}, "string · 2–8 chars"),
        (NUMBER | {"exclusiveMinimum": 0, "maximum": 1}, "number > 0, ≤ 1"),
        (INTEGER | {"minimum": 0, "maximum": 2**53 - 1}, "integer ≥ 0"),
        (array(STRING), "array of string"),
        ({"type": "array", "prefixItems": [STRING, NUMBER]}, "[string, number]"),
        ({"additionalProperties": BOOLEAN}, "map of boolean"),
    ],
)
def test_the_hint_says_what_to_type(schema, hint):
    assert single(schema)[1].hint == hint


def test_a_title_is_shown_unless_it_only_respells_the_name():
    form = Form(
        obj(repo_path=STRING | {"title": "Repo Path"}, n=STRING | {"title": "Name", "description": "Yours"})
    )
    assert [field.description for field in form.rows()] == ["", "Name: Yours"]


def test_a_recursive_schema_expands_only_on_demand():
    form = Form(obj("next", name=STRING, next={"$ref": "#"}))
    assert outline(form) == ["name", "next"]
    assert sent(form) == {"next": {}}
    form.set_expanded(form.rows()[-1], True)
    assert outline(form) == ["name", "next", "  name", "  next"]


def test_required_and_top_level_objects_start_expanded():
    form = Form(obj(top=obj("needed", needed=obj(a=STRING), optional=obj(b=STRING))))
    assert outline(form) == ["top", "  needed", "    a", "  optional"]


@pytest.mark.parametrize("target", ["#/$defs/gone", "https://example.test/schema.json"])
def test_an_unresolved_reference_affects_only_its_own_field(target):
    broken, whole = Form(obj(a={"$ref": target}, b=STRING)).rows()
    assert (broken.kind, whole.kind, whole.warning) == (Kind.JSON, Kind.TEXT, "")
    assert target in broken.warning


def test_an_unresolved_root_is_one_json_field():
    form = Form(ref("gone"))
    (field,) = form.rows()
    assert "gone" in field.warning
    assert sent(form) == {}
    form.set_text(field, "[]")
    assert form.build().errors == {field: "the arguments must be a JSON object"}


def test_all_of_parts_are_merged():
    parts = [obj("a", a=NUMBER | {"minimum": 1}), obj("b", a=INTEGER | {"maximum": 5}, b=STRING)]
    rows = Form({"allOf": parts}).rows()
    assert [(f.label, f.required, f.hint) for f in rows] == [
        ("a", True, "integer 1–5"),
        ("b", True, "string"),
    ]


def test_conditional_and_undeclared_required_properties_get_rows():
    assert outline(Form(obj("id", a=STRING) | {"if": {}, "then": obj(b=STRING)})) == ["a", "b", "id"]


@pytest.mark.parametrize("schema", [True, False, {}, {"description": "any"}, {"not": STRING}, 7])
def test_a_schema_without_a_type_takes_json(schema):
    form, field = single(schema)
    form.set_text(field, '{"a":\n[1]}')
    assert sent(form) == {"x": {"a": [1]}}


def test_an_array_without_items_takes_json_items():
    form, _ = single({"type": "array"})
    form.set_text(form.add(row(form, "+ add item")), "true")
    assert sent(form) == {"x": [True]}


def test_nested_unions_are_flattened_and_duplicates_merged():
    tagged = obj("type", type={"const": "page"}, id=STRING)
    inner = {"oneOf": [tagged, obj("url", url=STRING), obj(a=STRING) | {"title": "Other"}, STRING]}
    form, field = single({"anyOf": [inner, STRING | {"description": "again"}, NULL]})
    assert (field.options, field.nullable) == (["page", "url", "Other", "string"], True)
    assert outline(form) == ["x", "  type", "  id"]
    form.choose(field, 3)
    assert outline(form) == ["x", "  value"]


def test_a_root_union_is_a_row_and_keeps_the_common_properties():
    form = Form(obj(id=STRING, name=STRING) | {"oneOf": [{"required": ["id"]}, {"required": ["name"]}]})
    union, identifier, name = form.rows()
    assert (union.options, identifier.required, name.required) == (["id", "name"], True, False)
    form.set_text(name, "kept")
    form.choose(union, 1)
    assert (identifier.required, name.required) == (False, True)
    assert sent(form) == {"name": "kept"}


@pytest.mark.parametrize(
    ("schema", "offered"),
    [
        ({"type": "object"}, True),
        (None, True),
        (obj(), False),
        (obj() | {"additionalProperties": True}, False),
        ({"type": "object", "additionalProperties": False}, False),
        (obj(a=STRING) | {"additionalProperties": True}, False),
        (obj(a=STRING) | {"additionalProperties": STRING}, True),
        (obj(a=STRING) | {"patternProperties": {"^x-": STRING}}, True),
    ],
)
def test_only_real_maps_offer_to_add_an_entry(schema, offered):
    assert any(field.needs_key for field in Form(schema).rows()) is offered


def test_schemas_that_multiply_out_give_a_small_form():
    bombs = {f"p{n}": ref("d0") for n in range(300)}
    rows = Form(obj(**bombs, last=STRING) | {"$defs": doubling("anyOf", STRING, 18)}).rows()
    assert "too complex" in rows[0].warning
    assert rows[-1].kind is Kind.TEXT
    wide = {f"d{n}": obj("a", "b", a=ref(f"d{n + 1}"), b=ref(f"d{n + 1}")) for n in range(40)}
    assert len(Form(ref("d0") | {"$defs": wide}).rows()) < 1000


def test_rows_are_cached_and_fields_keep_their_identity():
    form = Form(obj(a=STRING, b=obj(c=STRING)))
    rows = form.rows()
    form.set_text(rows[0], "typed")
    assert form.rows() is rows
    form.load({"b": {"c": "loaded"}})
    assert form.rows() == rows
    assert (rows[0].state, rows[2].text) == (State.UNSET, "loaded")


def test_the_first_rows_need_no_heavy_import():
    script = (
        "import sys; from coco_tui.schema import arguments, form, refs, validation;"
        "form.Form({'properties': {'a': {'type': 'string', 'pattern': 'a'}}}).rows()[0].hint;"
        "sys.exit(any(name in sys.modules for name in ('jsonschema', 'regex', 'uritemplate')))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
