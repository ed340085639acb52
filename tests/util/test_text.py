import json

from hypothesis import given
from hypothesis import strategies as st

from coco_tui.util.text import clip, format_duration, format_size, plural, sanitize, sanitize_block


def test_controls_are_shown_and_only_a_block_keeps_its_lines():
    assert sanitize("é\x1b[2J\n\x9b\u202e") == "é\\u001b[2J\\n\\u009b\\u202e"
    assert sanitize_block("a\r\nb") == "a\\r\nb"


@given(st.text())
def test_inert_json_is_equal_json(text):
    assert json.loads(sanitize(json.dumps(text, ensure_ascii=False))) == text


def test_rounding_moves_up_to_the_next_unit():
    assert [format_size(size) for size in (999, 1000, 999_960)] == ["999 B", "1.0 kB", "1.0 MB"]
    assert [format_duration(each) for each in (0.0012, 0.9996, 59.96)] == ["1.2 ms", "1.0 s", "1 min"]
    assert [format_duration(each) for each in (61, 3600)] == ["1 min 1 s", "60 min"]


def test_clipping_and_counting():
    assert (clip("abcd", 4), clip("abcde", 4)) == ("abcd", "abc…")
    assert (plural(1, "tool"), plural(1000, "tool")) == ("1 tool", "1,000 tools")
