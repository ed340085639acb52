import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coco_tui.client.comparison import compare_answers
from coco_tui.reports.differences import describe, without_secrets
from coco_tui.secrets.masking import Masker

MASK = "[REDACTED]"


def said(text, **members):
    return {"result": {"content": [{"type": "text", "text": text}], **members}}


def told(before, after, method="tools/call", **options):
    return list(describe(compare_answers(method, before, after, **options)))


@pytest.mark.parametrize(
    ("saved", "got", "is_same"),
    [
        (MASK, "hunter2", True),
        (MASK, '{"a": 1}', True),
        (f"a {MASK} b {MASK}.", "a x\ny b z.", True),
        (f"a {MASK} b", "a x c", False),
        (f"ab{MASK}bc", "abc", False),
        (f"a.{MASK}", "abc", False),
        (f'{{"token":"{MASK}","n":1}}', '{"n": 1, "token": "x"}', True),
        (f'{{"token":"{MASK}","n":1}}', '{"n": 2, "token": "x"}', False),
        (f'{{"token":"{MASK}"}}', '{"token": 5}', False),
        (f'{{"pin": {MASK}}}', '{"pin": 1234}', True),
        ('{"a": [1, 2]}', '{"a":[1,2.0]}', True),
        ("hunter2", MASK, False),
    ],
)
def test_a_stored_mask_matches_any_text_and_json_is_json(saved, got, is_same):
    assert (told(said(saved), said(got)) == []) is is_same


def test_either_side_may_hold_masks_where_both_were_stored():
    assert told(said("key: x"), said(f"key: {MASK}"), are_both_stored=True) == []
    assert told(said("pin: x"), said(f"key: {MASK}"), are_both_stored=True) != []


def test_masks_do_not_use_up_the_limit_on_differences():
    before, after = ({"result": {"rows": [text] * 300, "n": n}} for text, n in ((MASK, 1), ("x", 2)))
    assert told(before, after) == ["$.n: 1 → 2"]


@given(st.lists(st.tuples(st.text("ab[", max_size=3), st.booleans()), max_size=6))
def test_a_text_matches_itself_however_it_was_masked(pieces):
    masked = "".join(MASK if is_hidden else text for text, is_hidden in pieces)
    assert told(said(masked), said("".join(text for text, _ in pieces))) == []


def test_a_text_that_repeats_the_structured_content_is_shown_as_it_was_saved():
    saved = said('{"n": 1}', structuredContent={"n": 1})
    assert told(saved, said('{"n": 2}', structuredContent={"n": 2})) == ["$.structuredContent.n: 1 → 2"]
    assert told(saved, said("boom"))[0] == '$.content[0].text: "{\\"n\\": 1}" → "boom"'
    assert told(saved, said('{"n":1}')) == ['$.structuredContent: {"n":1} → (absent)']
    longer = {"result": saved["result"] | {"content": saved["result"]["content"] * 2}}
    [added] = compare_answers("tools/call", saved, longer).differences
    assert added.after == {"type": "text", "text": '{"n": 1}'}


@pytest.mark.parametrize(
    ("method", "member", "key"),
    [
        ("tools/list", "tools", "name"),
        ("prompts/list", "prompts", "name"),
        ("resources/list", "resources", "uri"),
        ("resources/templates/list", "resourceTemplates", "uriTemplate"),
    ],
)
def test_a_listing_is_compared_by_name(method, member, key):
    old = [{key: name, "title": name} for name in "abcd"]
    new = [{key: "x"}, old[3], old[0], {key: "b", "title": "B"}, old[2], old[2]]
    found = told({"result": {member: old}}, {"result": {member: new}}, method)
    assert [line.partition(":")[0] for line in found] == [
        f"$.{member}.b.title",
        f"$.{member}.x",
        f'$.{member}["c (2)"]',
    ]


@pytest.mark.parametrize("start", ["", f"key={MASK} "])
def test_long_texts_are_shown_where_they_part(start):
    filler = "all the same " * 50
    saved, got = f"{start}{filler}old{filler}", f"{start.replace(MASK, 'x')}{filler}new{filler}"
    before, after = told(said(saved), said(got))[0].split(" → ")
    assert ("same old" in before, "same new" in after) == (True, True)
    assert len(json.dumps(before + after)) < 300


def test_a_secret_is_masked_before_its_text_is_cut():
    key = "Zq8fK2mP7xW4vN9cT3bR6yH1jL5dS0gA"
    got = said("x" * 80 + key, structuredContent={"access_token": "opensesame"})
    found = compare_answers("tools/call", said("y", structuredContent={"access_token": None}), got)
    shown = "\n".join(describe(without_secrets(found, Masker([key]).strict)))
    assert (shown.count(MASK), key[:8] in shown, "opensesame" in shown) == (2, False, False)
