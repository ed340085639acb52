import pytest

from coco_tui.errors import CocoError
from coco_tui.schema.arguments import expand_template, prompt_arguments, prompt_schema, template_schema
from tests.schema.builders import STRING, array, obj


def test_prompt_arguments_become_string_fields_and_malformed_ones_are_skipped():
    arguments = [{"name": "city", "required": True, "description": "Where"}, 3, {"name": 1}, {"name": "day"}]
    assert prompt_schema({"arguments": arguments}) == obj(
        "city", city=STRING | {"description": "Where"}, day=STRING
    )
    assert prompt_schema({"arguments": "none"}) == prompt_schema(None) == obj()


def test_prompt_arguments_are_always_sent_as_strings():
    assert prompt_arguments({"a": "x", "b": 2.0, "c": None, "d": [True]}) == {
        "a": "x",
        "b": "2.0",
        "c": "null",
        "d": "[true]",
    }


def test_template_variables_get_fields_in_order_and_query_ones_are_optional():
    schema = template_schema("x://{host:3}{/path*}{?q,tags*}{&host}")
    assert schema == obj("host", "path", host=STRING, path=array(STRING), q=STRING, tags=array(STRING))
    assert list(schema["properties"]) == ["host", "path", "q", "tags"]


@pytest.mark.parametrize(
    ("template", "values", "uri"),
    [
        ("x://{a}", {"a": "b/c é"}, "x://b%2Fc%20%C3%A9"),
        ("file:///{+path}", {"path": "a/b c"}, "file:///a/b%20c"),
        ("x://s{?q,n}", {}, "x://s"),
        ("x://s{?q, n}", {"q": None, "n": 0}, "x://s?n=0"),
        ("x://s{?q,on}", {"q": "", "on": False}, "x://s?q=&on=false"),
        ("x://s{/p*}{?t*}", {"p": ["a", 1], "t": ["x", "y"]}, "x://s/a/1?t=x&t=y"),
        ("x://s{?m*}", {"m": {"k": "v"}}, "x://s?k=v"),
        ("x://{user-id:2}", {"user-id": "abc"}, "x://ab"),
    ],
)
def test_values_are_encoded_and_unset_variables_disappear(template, values, uri):
    assert expand_template(template, values) == uri


@pytest.mark.parametrize(
    ("operator", "text", "empty", "items", "exploded_items", "pairs", "exploded_pairs"),
    [
        ("", "a%20b%2Fc%2520d%25", "", "x%2F,", "x%2F,", "z,1%2F,a,", "z=1%2F,a="),
        ("+", "a%20b/c%20d%25", "", "x/,", "x/,", "z,1/,a,", "z=1/,a="),
        ("#", "#a%20b/c%20d%25", "#", "#x/,", "#x/,", "#z,1/,a,", "#z=1/,a="),
        (".", ".a%20b%2Fc%2520d%25", ".", ".x%2F,", ".x%2F.", ".z,1%2F,a,", ".z=1%2F.a="),
        ("/", "/a%20b%2Fc%2520d%25", "/", "/x%2F,", "/x%2F/", "/z,1%2F,a,", "/z=1%2F/a="),
        (";", ";v=a%20b%2Fc%2520d%25", ";v", ";v=x%2F,", ";v=x%2F;v", ";v=z,1%2F,a,", ";z=1%2F;a"),
        ("?", "?v=a%20b%2Fc%2520d%25", "?v=", "?v=x%2F,", "?v=x%2F&v=", "?v=z,1%2F,a,", "?z=1%2F&a="),
        ("&", "&v=a%20b%2Fc%2520d%25", "&v=", "&v=x%2F,", "&v=x%2F&v=", "&v=z,1%2F,a,", "&z=1%2F&a="),
    ],
)
def test_each_operator_follows_rfc_6570(operator, text, empty, items, exploded_items, pairs, exploded_pairs):
    def expanded(value, modifier=""):
        return expand_template(f"{{{operator}unset,v{modifier}}}", {"v": value})

    assert (expanded("a b/c%20d%"), expanded(""), expanded([None])) == (text, empty, "")
    assert (expanded(["x/", ""]), expanded(["x/", ""], "*")) == (items, exploded_items)
    assert (expanded({"z": "1/", "a": ""}), expanded({"z": "1/", "a": ""}, "*")) == (pairs, exploded_pairs)


def test_a_prefix_never_splits_a_character():
    assert expand_template("{+v:2} {v:2} {w:1}", {"v": "%C3%A9%20x", "w": "éa"}) == "%C3%A9%20 %25C %C3%A9"


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("{a", ""),
        ("a}", ""),
        ("{}", ""),
        ("{a:x}", ""),
        ("{=a}", ""),
        ("{a}", [[1]]),
        ("{a:2}", ["b"]),
        ("{a}", "\ud800"),
    ],
)
def test_a_bad_template_or_value_is_refused(template, value):
    assert template_schema(template)["type"] == "object"
    with pytest.raises(CocoError):
        expand_template(template, {"a": value})
