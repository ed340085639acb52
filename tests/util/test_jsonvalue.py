import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from coco_tui.util import limits
from coco_tui.util.jsonvalue import JsonError, VerbatimFloat, dumps, format_path, loads, loads_commented

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(VALUES)
def test_what_is_written_reads_back_here_and_in_the_standard_library(value):
    assert loads(dumps(value).encode()) == json.loads(dumps(value, indent=2)) == value


@pytest.mark.parametrize(
    "text", ["[1.10,1e400,1E2,-0.0,-0,0,-1]", "-0", "123456789012345678901234567890", '"\\ud800é"']
)
def test_numbers_and_lone_surrogates_keep_their_spelling(text):
    assert dumps(loads(text)) == text


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("{}{}", "Extra data"),
        ("NaN", "NaN"),
        ('{\n"a" 1}', "line 2, column 5"),
        (b'"\xff"', "UTF-8"),
        ("1" * 5000, "digits"),
    ],
)
def test_an_error_names_its_cause(source, words):
    with pytest.raises(JsonError, match=words):
        loads(source)


@given(st.from_regex(r"-?(0|[1-9][0-9]{0,17})\.0{0,6}[0-9]{1,17}([eE]-?[0-9])?", fullmatch=True))
@example("0.0001")
@example("0.00001")
@example("9.000000000000001")
@example("8.000000000000001")
def test_a_decimal_keeps_its_spelling_whatever_its_length(text):
    assert dumps(loads(text)) == text


@pytest.mark.parametrize("innermost", ["", "7", '"text"', "1.10"])
def test_nesting_is_refused_just_past_the_limit(innermost, monkeypatch):
    monkeypatch.setattr(VerbatimFloat, "in_use", False)
    deepest = "[" * limits.NESTING + innermost + "]" * limits.NESTING
    assert loads("\ufeff" + deepest) == json.loads(deepest)
    with pytest.raises(JsonError, match="deep"):
        loads(f"[{deepest}]")


@given(VALUES, st.sampled_from(['// "a", ]\n', "/* // \n , } */", "//\r\n", "/**/"]))
def test_comments_and_trailing_commas_change_no_value(value, comment):
    lines = dumps([value, "// /* ,]", loads("[2.0,1.10,-0,18446744073709551617]")], indent=0).split("\n")
    commented = comment.join(line if line[-1] in ",[{" else f"{line}," for line in lines[:-1]) + comment + "]"
    assert dumps(loads_commented(commented), indent=0).split("\n") == lines


@pytest.mark.parametrize("text", ["[,]", "[1,,]", "[1/**/2]", "[1] /* open", "{,}", '["a]', "/* \n */ [1 2]"])
def test_a_mistake_beside_a_comment_is_still_one_and_on_its_line(text):
    with pytest.raises(JsonError, match=f"line {len(text.splitlines())}"):
        loads_commented(text)


def test_a_path_quotes_keys_that_are_not_plain():
    assert format_path(["content", 0, "a.b"]) == '$.content[0]["a.b"]'
