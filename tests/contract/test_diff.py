import pytest

from coco_tui.contract.diff import diff
from coco_tui.contract.snapshot import Snapshot
from tests.contract.support import tools


def verdicts(before, after):
    return [(change["severity"], change["path"]) for change in diff(before, after).to_json()["changes"]]


def entry_diff(list_name, key, before, after):
    return diff(*(Snapshot(lists={list_name: [{key: "e", **fields}]}) for fields in (before, after)))


def test_order_of_keys_and_entries_is_no_change():
    one, other = {"name": "a", "title": "A"}, {"name": "b"}
    assert diff(tools(one, other), tools(other, dict(reversed(one.items())))).severity == "none"


def test_changes_come_worst_first_with_paths_that_survive_dots():
    assert verdicts(tools({"name": "a"}, {"name": "a.b"}), tools({"name": "a", "b": 1}, {"name": "c"})) == [
        ("breaking", 'tools["a.b"]'),
        ("compatible", "tools.c"),
        ("cosmetic", "tools.a.b"),
    ]


def test_a_change_says_where_it_belongs_and_shows_its_proof():
    before, after = ({"inputSchema": {"properties": {"n": {"enum": values}}}} for values in ([1, True], [1]))
    assert entry_diff("tools", "name", before, after).to_json()["changes"] == [
        {
            "severity": "breaking",
            "path": "tools.e.inputSchema.properties.n.enum",
            "summary": "enum lost true",
            "before": [1, True],
            "after": [1],
            "example": {"n": True},
            "rule": "enum-changed",
            "unproven": False,
            "agentFollows": False,
            "list": "tools",
            "item": "e",
            "side": "input",
        }
    ]


def test_tools_that_share_a_change_each_get_their_own():
    before, after = (tools(*({"name": n, "inputSchema": {"required": r}} for n in "ab")) for r in ([], ["x"]))
    assert [change.item for change in diff(before, after).changes] == ["a", "b"]


def test_true_is_not_one():
    before, after = ({"inputSchema": {"properties": {"n": {"const": value}}}} for value in (1, True))
    assert entry_diff("tools", "name", before, after).severity == "breaking"


def hinted(read_only, destructive):
    return {"annotations": {"readOnlyHint": read_only, "destructiveHint": destructive}}


@pytest.mark.parametrize(
    ("before", "after", "severity", "follows"),
    [
        ({"description": "a"}, {"description": "b"}, "cosmetic", True),
        ({"title": "a"}, {"title": "b"}, "cosmetic", False),
        ({"annotations": {"readOnlyHint": True}}, {}, "breaking", True),
        ({}, {"annotations": {"readOnlyHint": False}}, "breaking", True),
        ({}, {"annotations": {"destructiveHint": True}}, "breaking", True),
        ({"annotations": {"destructiveHint": False}}, {}, "breaking", True),
        (hinted(True, False), hinted(False, False), "breaking", True),
        (hinted(False, False), hinted(False, True), "breaking", True),
        (hinted(False, True), hinted(False, False), "cosmetic", True),
        (hinted(False, False), hinted(True, False), "cosmetic", True),
        (hinted(True, False), hinted(True, None), "cosmetic", True),
        (hinted(False, None), hinted(False, True), "cosmetic", False),
        ({}, {"annotations": {"openWorldHint": True}}, "cosmetic", False),
        ({}, {"outputSchema": {"type": "object"}}, "compatible", False),
        ({"outputSchema": {"type": "object"}}, {}, "breaking", False),
        ({}, {"execution": {"taskSupport": "forbidden"}}, "cosmetic", False),
        ({}, {"execution": {"taskSupport": "optional"}}, "compatible", False),
        ({}, {"execution": {"taskSupport": "required"}}, "breaking", False),
        ({"execution": {"taskSupport": "optional"}}, {}, "breaking", False),
        ({"inputSchema": {}}, {"inputSchema": {"type": "object"}}, "cosmetic", False),
        ({"inputSchema": {}}, {"inputSchema": "none"}, "breaking", False),
    ],
)
def test_tool_fields_are_graded(before, after, severity, follows):
    (change,) = entry_diff("tools", "name", before, after).changes
    assert (change.severity, change.agent_follows) == (severity, follows)


@pytest.mark.parametrize(
    ("before", "after", "severity"),
    [
        ([], [{"name": "a"}], "compatible"),
        ([], [{"name": "a", "required": True}], "breaking"),
        ([{"name": "a"}], [], "breaking"),
        ([{"name": "a"}], [{"name": "a", "required": True}], "breaking"),
        ([{"name": "a", "required": True}], [{"name": "a"}], "compatible"),
        ([{"name": "a"}], [{"name": "a", "required": False}], "cosmetic"),
        ([{"name": "a"}, {"name": "b"}], [{"name": "b"}, 7, {"name": "a"}], "cosmetic"),
    ],
)
def test_prompt_arguments_are_graded(before, after, severity):
    assert entry_diff("prompts", "name", {"arguments": before}, {"arguments": after}).severity == severity


@pytest.mark.parametrize(
    ("after", "severity"),
    [("text/html", "breaking"), ("Text/Plain", "cosmetic"), ("text/plain; charset=utf-8", "compatible")],
)
def test_media_types_are_compared_by_meaning(after, severity):
    assert (
        entry_diff("resources", "uri", {"mimeType": "text/plain"}, {"mimeType": after}).severity == severity
    )


@pytest.mark.parametrize(
    ("after", "severity"),
    [
        ("x://{user}{?q}", "compatible"),
        ("x://{id}{?page,q}", "compatible"),
        ("x://{id}{?query}", "breaking"),
        ("x://{id}", "breaking"),
        ("x://u/{id}{?q}", "breaking"),
    ],
)
def test_a_template_breaks_only_if_it_loses_uris(after, severity):
    sides = (
        Snapshot(lists={"resourceTemplates": [{"uriTemplate": each}]}) for each in ("x://{id}{?q}", after)
    )
    assert diff(*sides).severity == severity


def test_capabilities_and_instructions_are_compared_only_where_both_sides_give_them():
    before = Snapshot(capabilities={"resources": {"subscribe": True}, "experimental": {}}, instructions="a")
    after = Snapshot(capabilities={"resources": {"subscribe": False}, "logging": {}}, instructions="b")
    assert verdicts(before, after) == [
        ("breaking", "capabilities.resources.subscribe"),
        ("compatible", "capabilities.logging"),
        ("cosmetic", "instructions"),
    ]
    assert verdicts(before, Snapshot()) == verdicts(Snapshot(), after) == []


def test_a_list_that_one_side_could_not_read_is_not_taken_for_empty():
    result = diff(tools({"name": "a"}), Snapshot(errors={"tools": "timed out"}))
    assert (result.severity, result.not_compared) == ("none", {"tools": "after: timed out"})


def test_malformed_entries_show_without_hiding_the_others():
    assert verdicts(tools(None, {"name": 3}, {"name": "a"}), tools({"name": 3}, [])) == [
        ("breaking", "tools.a"),
        ("cosmetic", "tools[0]"),
        ("cosmetic", "tools[1]"),
    ]


def test_a_second_definition_of_a_name_cannot_hide_a_break():
    lax, strict = {"name": "a", "inputSchema": {}}, {"name": "a", "inputSchema": {"required": ["x"]}}
    assert diff(tools(lax), tools(lax, strict)).severity == "breaking"
    assert diff(tools(lax, strict), tools(strict, lax)).severity == "none"
    assert diff(tools(lax, lax), tools(lax)).severity == "cosmetic"
