import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coco_tui.util.json_layout import JsonLayout
from coco_tui.util.jsonvalue import dumps, loads_commented

TEXT = """// top
{
\t"a": 1.10, // first
\t"b": {"x": "\\u00e9", /* kept */ "y": [1, 2]},
\t"gone": [3],
\t"c": null // last
}
"""
CHANGED = """// top
{
\t"a": 1.10, // first
\t"b": {"x": "\\u00e9", /* kept */ "y": [1], "z": {"k": [1, 2]}},
\t"c": true, // last
\t"d": {
\t\t"e": "a, b"
\t}
}
"""
VALUES = st.recursive(
    st.sampled_from([None, True, 1, "", '//",]']),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=8,
)


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_only_what_changed_is_rewritten(saved):
    document = loads_commented(TEXT)
    assert JsonLayout(saved(TEXT)).rewritten(document) == saved(TEXT)
    del document["gone"]
    document["b"] |= {"y": [1], "z": {"k": [1, 2]}}
    document |= {"c": True, "d": {"e": "a, b"}}
    assert JsonLayout(saved(TEXT)).rewritten(document) == saved(CHANGED)


@given(
    VALUES, VALUES, st.sampled_from([None, 0, 2]), st.sampled_from([",", " ,", ", // c\n", "/* , */,", "\n,"])
)
def test_any_layout_becomes_the_new_document(old, new, indent, comma):
    text = json.dumps({"a": old, "b": new}, indent=indent, separators=(comma, ": "))
    for written in (text, text.replace("\n", " // end\r\n"), text[:-1] + ",}"):
        for document in ({"a": new, "b": old}, {"c": new}, {"a": old}, {"b": new, "c": 1}, {}):
            found = loads_commented(JsonLayout(written).rewritten(document))
            assert json.dumps(found, sort_keys=True) == json.dumps(document, sort_keys=True), dumps(written)


ITEMS = """[ // rows
  // above one
  1, // one
  // above two
  2, /* two */
  3 // three
]"""


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ([1, 3], ITEMS.replace("2,", "")),
        ([0, 1, 2, 3], ITEMS.replace("rows\n", "rows\n  0,\n")),
        ([1, 8, 9, 2, 3], ITEMS.replace("1, // one\n", "1, // one\n  8,\n  9,\n")),
        ([1, 8, 9, 3], ITEMS.replace("2, /* two */", "8, /* two */\n  9,")),
        ([3, 2, 1], ITEMS.replace("1,", "3,").replace("3 //", "1 //")),
    ],
)
def test_comments_stay_beside_their_items(items, expected):
    assert JsonLayout(ITEMS).rewritten(items) == expected


def test_items_are_inserted_in_a_line():
    assert JsonLayout("[1 /* one */, 2]").rewritten([0, 1, 8, 9, 2]) == "[0, 1 /* one */, 8, 9, 2]"


NUMBERS = st.lists(st.integers(0, 4), max_size=7)
COMMAS = st.sampled_from([",", ", // c\n", ", /* a\nb */ // c\n", "/* , */,", "\n,"])


@given(NUMBERS, NUMBERS, st.sampled_from([None, 2]), COMMAS)
def test_any_array_becomes_the_new_one(old, new, indent, comma):
    text = json.dumps(old, indent=indent, separators=(comma, ": "))
    for written in (text, text.replace("\n", " // end\r\n"), text[:-1] + ",]" if old else text):
        rewritten = JsonLayout(written).rewritten(new)
        assert loads_commented(rewritten) == new, dumps(written)
        assert rewritten.count("//") == written.count("//")
