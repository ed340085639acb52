"""What edits do to the value that is sent."""

import pytest

from coco_tui.errors import CocoError
from coco_tui.schema.field import State
from coco_tui.schema.form import Form
from coco_tui.schema.shapes import Kind
from coco_tui.util.jsonvalue import dumps
from tests.schema.builders import BOOLEAN, INTEGER, NUMBER, STRING, array, obj, outline, row, sent, single

CAT = obj("kind", kind={"const": "cat"}, lives=INTEGER)
DOG = obj("kind", kind={"const": "dog"}, bark=STRING)


def test_untouched_optional_fields_are_omitted():
    assert sent(Form(obj(a=STRING, b=BOOLEAN, c=array(STRING), d=CAT, e={"oneOf": [CAT, DOG]}, f={}))) == {}


@pytest.mark.parametrize(
    ("schema", "empty"), [(STRING, ""), (array(STRING), []), (CAT, {}), ({"anyOf": [INTEGER, STRING]}, "")]
)
def test_unset_null_and_empty_are_three_states(schema, empty):
    form, field = single(schema)
    form.set_empty(field)
    assert (field.state, sent(form)) == (State.SET, {"x": empty})
    form.set_null(field)
    assert (field.state, sent(form)) == (State.NULL, {"x": None})
    form.unset(field)
    assert (field.state, sent(form)) == (State.UNSET, {})


def test_a_choice_keeps_its_json_type_and_can_be_cleared():
    form, field = single({"enum": [1, "1", False, ""]})
    assert field.options == ["1", '"1"', "false", '""']
    for index, text in enumerate(field.options):
        form.choose(field, index)
        assert dumps(sent(form)["x"]) == text
    form.choose(field, None)
    assert sent(form) == {}


def test_an_optional_boolean_has_three_states():
    form, field = single(BOOLEAN | {"default": True})
    assert (field.selected, sent(form)) == (None, {})
    form.choose(field, field.options.index("false"))
    assert sent(form)["x"] is False


@pytest.mark.parametrize(
    ("default", "shown"), [(3, "(default 3)"), (0, "(default 0)"), (None, "(default null)")]
)
def test_a_default_is_shown_and_left_to_the_server_until_used(default, shown):
    form, field = single(INTEGER | {"default": default})
    assert (field.placeholder, sent(form)) == (shown, {})
    form.use_default(field)
    assert sent(form) == {"x": default}


def test_filling_defaults_spares_what_was_typed():
    form = Form(
        obj(a=STRING | {"default": "a"}, b=BOOLEAN | {"default": False}, c=array(STRING) | {"default": ["c"]})
    )
    form.set_text(row(form, "a"), "mine")
    form.fill_defaults()
    assert sent(form) == {"a": "mine", "b": False, "c": ["c"]}


@pytest.mark.parametrize("text", ["0", "2.0", "1.10", "-0.05", "1e400", "123456789012345678901234567890"])
def test_a_number_typed_key_by_key_is_sent_as_typed(text):
    form, field = single(NUMBER)
    for end in range(len(text)):
        form.set_text(field, text[: end + 1])
        form.build()
        assert field.text == text[: end + 1]
    assert dumps(sent(form)["x"]) == text


@pytest.mark.parametrize("text", ["00420", "true", "null", " ", '{"a": 1}', "two\nlines"])
def test_a_string_field_sends_a_string(text):
    form, field = single(STRING)
    form.set_text(field, text)
    assert sent(form) == {"x": text}


@pytest.mark.parametrize(
    ("schema", "text"),
    [
        *((NUMBER, text) for text in ("-", "3.", "NaN", "Infinity", "true", '"1"')),
        ({}, '{"a": '),
        ({}, "[NaN]"),
    ],
)
def test_text_that_does_not_parse_blocks_the_call_and_is_kept(schema, text):
    form, field = single(schema)
    form.set_text(field, "1")
    form.set_text(field, text)
    assert list(form.build().errors) == [field]
    with pytest.raises(CocoError):
        form.toggle_raw(field)
    assert field.text == text


def test_an_error_inside_a_folded_object_comes_into_view():
    form, field = single(obj(n=INTEGER))
    form.set_text(row(form, "n"), "x")
    form.set_expanded(field, False)
    assert list(form.build().errors) == [row(form, "n")]


def test_a_value_that_breaks_the_schema_can_still_be_sent():
    form, field = single(INTEGER | {"maximum": 1})
    form.set_text(field, "7.5")
    assert sent(form) == {"x": 7.5}


def test_forms_of_one_schema_share_nothing():
    schema = obj(a=STRING)
    first, second = Form(schema), Form(schema)
    first.set_text(row(first, "a"), "mine")
    assert (sent(first), sent(second), schema) == ({"a": "mine"}, {}, obj(a=STRING))


def test_an_optional_object_is_sent_with_its_constants_only_while_something_in_it_is_set():
    form, field = single(CAT)
    kind, lives = form.rows()[1:]
    form.set_null(field)
    form.set_text(lives, "9")
    assert (kind.state, kind.selected, sent(form)) == (State.SET, 0, {"x": {"kind": "cat", "lives": 9}})
    form.set_text(lives, "")
    assert (kind.state, kind.selected, sent(form)) == (State.UNSET, None, {})


def test_a_required_object_is_always_sent():
    assert sent(Form(obj("a", "b", a=obj(c=STRING), b=CAT))) == {"a": {}, "b": {"kind": "cat"}}


def test_switching_branches_sends_only_the_chosen_one_and_loses_nothing():
    form, field = single({"oneOf": [CAT, DOG]})
    form.set_text(row(form, "lives"), "9")
    form.choose(field, 1)
    assert sent(form) == {"x": {"kind": "dog"}}
    form.choose(field, 0)
    assert sent(form) == {"x": {"kind": "cat", "lives": 9}}
    form.choose(field, None)
    assert (outline(form), sent(form)) == (["x"], {})


def test_items_are_added_removed_and_renumbered():
    form, _ = single(array(CAT))
    first, second = (form.add(row(form, "+ add item")) for _ in range(2))
    form.set_text(row(form, "lives"), "1")
    assert sent(form) == {"x": [{"kind": "cat", "lives": 1}, {"kind": "cat"}]}
    form.remove(first)
    assert (second.label, sent(form)) == ("[0]", {"x": [{"kind": "cat"}]})


def test_a_blank_item_is_skipped_unless_it_holds_a_place_in_a_tuple():
    for schema, blocked in ((array(STRING), False), ({"prefixItems": [STRING, STRING]}, True)):
        form, _ = single(schema)
        blank, filled = (form.add(row(form, "+ add item")) for _ in range(2))
        form.set_text(filled, "b")
        assert list(form.build().errors) == [blank] * blocked
        assert form.field_at(("x", 0)) is filled


def test_missing_and_duplicate_keys_block_the_call():
    form = Form({"additionalProperties": INTEGER, "patternProperties": {"^s": STRING}})
    first, second = form.add(form.rows()[-1], "s"), form.add(form.rows()[-1])
    form.set_text(first, "1")
    form.set_text(second, "2")
    assert form.build().errors == {second: "this entry needs a key"}
    form.rename(second, "s")
    assert form.build().errors == {second: 'the key "s" is used twice'}
    form.rename(second, "n")
    assert sent(form) == {"s": "1", "n": 2}


def test_raw_json_carries_the_value_there_and_back():
    form, field = single(CAT)
    form.set_text(row(form, "lives"), "9")
    form.toggle_raw(field)
    assert (field.kind, field.text, outline(form)) == (Kind.JSON, '{"kind":"cat","lives":9}', ["x"])
    form.set_text(field, "[1]")
    with pytest.raises(CocoError, match="does not fit"):
        form.toggle_raw(field)
    assert sent(form) == {"x": [1]}
    form.set_text(field, '{"lives": 2.50}')
    form.toggle_raw(field)
    assert (row(form, "lives").text, dumps(sent(form))) == ("2.50", '{"x":{"lives":2.50}}')


def test_the_field_for_a_path_is_the_nearest_and_is_unfolded():
    form = Form(obj(a=obj(b=obj(c=STRING)), u={"oneOf": [CAT, DOG]}))
    assert form.field_at(("a", "b", "c", "deeper")) is row(form, "c")
    assert form.field_at(("u", "lives")) is row(form, "lives")
    assert form.field_at(("u", "unknown")) is row(form, "u")
    assert form.field_at(("unknown",)) is form.field_at(()) is None
