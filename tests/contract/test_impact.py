from coco_tui.contract.impact import ImpactAnalyzer, RecordedCall
from coco_tui.contract.snapshot import Snapshot
from tests.contract.support import tools

AFTER = Snapshot(
    lists={
        "tools": [
            {"name": "t", "inputSchema": {"properties": {"n": {"maximum": 5}}}},
            {"name": "odd", "inputSchema": {"$ref": "#/nowhere"}},
        ],
        "prompts": [{"name": "p", "arguments": [{"name": "who", "required": True}]}],
        "resources": [{"uri": "x://one"}],
        "resourceTemplates": [{"uriTemplate": "x://users/{id}/card{?size}"}],
    }
)


def refused(*calls, after=AFTER, before=None):
    records = (RecordedCall(index, *call) for index, call in enumerate(calls))
    return {
        refusal.call.id: refusal.reasons for refusal in ImpactAnalyzer(after, before).impact(records).refusals
    }


def test_refused_calls_are_listed_with_their_reasons():
    reasons = refused(
        ("tools/call", "t", {"n": 6}),
        ("tools/call", "gone", {}),
        ("prompts/get", "p", None),
        ("resources/read", "x://users/7/photo", None),
    )
    assert [each[0].split()[0] for each in reasons.values()] == ["$.n:", "no", "$.who:", "no"]


def test_calls_that_fit_or_cannot_be_judged_are_left_out():
    assert not refused(
        ("tools/call", "t", {"n": 5}),
        ("tools/call", "odd", {}),
        ("resources/read", "x://one", None),
        ("resources/read", "x://users/7/card?size=2", None),
        ("ping", "", None),
    )
    assert not refused(("tools/call", "t", {}), after=Snapshot(errors={"tools": "timed out"}))


def test_a_call_that_was_always_refused_is_not_blamed_on_the_change():
    before = tools({"name": "t", "inputSchema": {"properties": {"n": {"maximum": 9}}}})
    assert list(refused(("tools/call", "t", {"n": 10}), ("tools/call", "t", {"n": 9}), before=before)) == [1]


def test_calls_that_differ_only_in_an_unchanged_property_share_no_wrong_verdict():
    def contract(top, **root):
        properties = {"q": {"type": "string"}, "n": {"maximum": top}}
        return tools({"name": "t", "inputSchema": {"properties": properties, **root}})

    calls = [
        ("tools/call", "t", {"q": q, "n": n}) for q, n in (("a", 1), ("b", 1), ("b", 9), ("c", 9), (0, 9))
    ]
    assert list(refused(*calls, after=contract(5), before=contract(9))) == [2, 3]
    entangled = contract(9, **{"not": {"properties": {"q": {"const": "b"}}}})
    assert list(refused(*calls, after=entangled, before=contract(9))) == [1, 2]


def test_a_long_list_of_refusals_is_cut_and_says_so():
    found = ImpactAnalyzer(AFTER).impact(RecordedCall(n, "tools/call", "t", {"n": n}) for n in range(10**9))
    assert (len(found.refusals), found.truncated) == (200, True)


def test_only_a_tool_that_may_refuse_more_needs_its_calls_read():
    def may_affect(**properties):
        old, new = (
            {"name": "t", "inputSchema": {"properties": each}} for each in ({"n": {"maximum": 5}}, properties)
        )
        return ImpactAnalyzer(tools(new), tools(old)).may_affect("tools/call", "t")

    assert not may_affect(n={"maximum": 9, "description": "how many"})
    assert may_affect(n={"maximum": 1})
    assert may_affect(n={"maximum": 5}, q={"type": "string"})
    assert ImpactAnalyzer(tools(), AFTER).may_affect("tools/call", "t")
