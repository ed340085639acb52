import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coco_tui.errors import CocoError
from coco_tui.util.json_path_syntax import PathError
from coco_tui.util.json_paths import is_within, parse_loose_path, parse_path, prune
from coco_tui.util.jsonvalue import dumps, format_path, loads

ROWS = loads(
    """{"rows": [{"id": 1, "tag": "bug", "n": 1.10, "open": true, "labels": ["a", "b"]},
                 {"id": 2, "tag": "idea", "n": 3, "open": 1, "labels": []},
                 {"id": 3, "tag": "bug\\nfix", "n": null}], "most": 2, "a-b": 0}"""
)


def text_result(text, **more):
    return {"content": [{"type": "text", "text": text}], **more}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("$.rows[-1].id", [3]),
        ("$.rows[*].id", [1, 2, 3]),
        ("$.rows[::-2].id", [3, 1]),
        ("$.rows[::0]", []),
        ("$.rows[1, 0]['id', 'tag']", [2, "idea", 1, "bug"]),
        ('$["a-b"]', [0]),
        ("$..labels[0]", ["a"]),
        ("$.rows[?@.open].id", [1, 2]),
        ("$.rows[?!@.open].id", [3]),
        ("$.rows[?@.open == true].id", [1]),
        ("$.rows[?@.open == 1.0].id", [2]),
        ("$.rows[?@.n == null].id", [3]),
        ("$.rows[?@.n < 2].id", [1]),
        ("$.rows[?@.id >= $.most && (@.tag == 'idea' || @.id == 1)].id", [2]),
        ("$.rows[?length(@.labels) == 0].id", [2]),
        ("$.rows[?count(@.labels[*]) > 1].id", [1]),
        ("$.rows[?value(@..tag) == 'idea'].id", [2]),
        ("$.rows[?@.labels[?@ == 'b']].id", [1]),
        ("$.rows[?match(@.tag, 'b.*')].id", [1]),
        ("$.rows[?search(@.tag, 'fix')].id", [3]),
        ("$.rows[?search(@.tag, '(')].id", []),
    ],
)
def test_a_path_selects_what_the_standard_says(path, expected):
    assert parse_path(path).values(ROWS) == expected


def test_numbers_are_compared_exactly_and_keep_their_spelling():
    numbers = loads("[9007199254740992, 9007199254740993, 9007199254740993.0, 1.10, 1e400, 1e401]")

    def selected(test):
        return dumps(parse_path(f"$[?@ {test}]").values(numbers))

    assert selected("== 9007199254740993") == "[9007199254740993,9007199254740993.0]"
    assert selected("== 1.1") == "[1.10]"
    assert selected("> 1e400") == "[1e401]"


def test_the_json_in_a_text_is_the_member_json():
    result = text_result('{"id": 7}')
    assert parse_path("$.content[0].json.id").select(result) == [(("content", 0, "json", "id"), 7)]
    assert parse_path("$..id").values(result) == [7]
    assert parse_path("$.content[?@.json.id == 7]").values(result) == result["content"]
    assert parse_path("$.content[0].*").values(result) == ["text", '{"id": 7}']
    assert parse_path("$.contents[0].json").values({"contents": [{"uri": "a:b", "text": "22.0"}]}) == [22.0]
    assert parse_path("$.content[0].json").values(text_result("no JSON")) == []
    assert parse_path("$.json").values({"type": "note", "text": "{}"}) == []


def test_a_descent_does_not_find_structured_content_again_in_the_text():
    assert parse_path("$..id").values(text_result('{"id": 7}', structuredContent={"id": 7})) == [7]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        (".a", "expected $ at column 1"),
        ("$.a-b", "expected . or [ at column 4"),
        ("$.a[", "expected a quoted name, an index, * or ? at the end"),
        ("$[?@.a = 1]", "expected == at column 8"),
        ("$[?@.a == urgent]", "a quoted string, a number, true, false or null at column 11"),
        ("$[?@.* == 1]", "expected a single value at column 4"),
        ("$[?size(@) == 1]", "length, count, value, match, search at column 4"),
        ("$['a", "expected a closing quote at the end"),
        ("$[?" + "(" * 500, "nested more than 40 levels deep"),
        ("$" + ".*" * 201, "more than 200 steps"),
    ],
)
def test_an_error_names_the_place(path, message):
    with pytest.raises(PathError) as caught:
        parse_path(path)
    assert message in caught.value.message


def test_a_valid_pattern_that_is_too_large_stops_the_query():
    assert parse_path("$[?match(@, 'a{1000}')]").select(["a" * 1000]) == [((0,), "a" * 1000)]
    with pytest.raises(CocoError, match="more than 200,000 repeats"):
        parse_path("$[?match(@, 'a{200001}')]").select(["a" * 200_001])


@given(st.text("$@.[]?*()'\"\\:,!=<&|-01ae ", max_size=14))
def test_any_text_is_a_path_or_a_clear_error(text):
    try:
        matches = parse_path("$" + text).select(ROWS)
    except PathError:
        return
    assert all(parse_path(format_path(where)).values(ROWS) == [value] for where, value in matches)


@given(st.text())
def test_a_spelled_location_selects_its_value(name):
    assert parse_path(format_path((name, 0))).values({name: [5]}) == [5]


def test_a_slow_pattern_is_stopped():
    with pytest.raises(CocoError, match="takes too long"):
        parse_path("$[?match(@, '(a|aa)+')]").select(["a" * 80 + "b"] * 1000)


def test_a_large_selection_comes_in_batches_even_where_nothing_matches():
    assert len(list(parse_path("$[?@ < 0]").batches(list(range(10_000))))) >= 10


@pytest.mark.parametrize(
    ("loose", "strict"),
    [
        ("rows[*].id", "$.rows[*].id"),
        ("$.a-b", "$['a-b']"),
        ("..id", "$..id"),
        ("$.rows.[01].*", "$.rows[1].*"),
    ],
)
def test_a_loose_path_means_its_strict_spelling(loose, strict):
    assert parse_loose_path(loose).select(ROWS) == parse_path(strict).select(ROWS) != []


def test_pruning_keeps_the_places_of_other_items_and_leaves_the_document_alone():
    document = {"a": [{"x": 1, "y": 2}, {"x": 2}], "b": [1], "c": {"x": 3}}
    paths = map(parse_path, ("$..x", "$.a[?@.x == 2]", "$.b[*]", "$.c", "$.c.x"))
    assert prune(document, paths) == {"a": [{"y": 2}, None], "b": []}
    assert document["a"][0] == {"x": 1, "y": 2}


def test_a_location_is_within_a_path_to_its_parent():
    location = ("tools", "get_issue", "inputSchema")
    for path in ("tools.get_*", "$..inputSchema", "$.tools['x', 'get_issue']"):
        assert is_within(location, parse_loose_path(path).segments)
    assert not is_within(location, parse_loose_path("$.inputSchema").segments)


@pytest.mark.skipif("JSONPATH_CTS" not in os.environ, reason="JSONPATH_CTS names no copy of cts.json")
def test_the_compliance_suite_passes():
    for case in loads(Path(os.environ["JSONPATH_CTS"]).read_bytes())["tests"]:
        if case.get("invalid_selector"):
            with pytest.raises(PathError):
                parse_path(case["selector"])
        else:
            allowed = map(dumps, case.get("results") or [case["result"]])
            assert dumps(parse_path(case["selector"]).values(case["document"])) in allowed, case["name"]
