"""Whatever a server or a file declares, diff, lint and impact come to a report."""

import pytest
from hypothesis import given, reject

from coco_tui.contract.diff import diff
from coco_tui.contract.impact import ImpactAnalyzer, RecordedCall
from coco_tui.contract.lint import lint
from coco_tui.contract.snapshot import Snapshot
from coco_tui.errors import CocoError
from coco_tui.reports.diff import diff_report
from coco_tui.reports.lint import lint_report
from coco_tui.reports.render import render
from coco_tui.util.jsonvalue import dumps
from tests.support.strategies import damaged

FORMATS = ("text", "markdown", "json", "junit")

SCHEMA = {
    "type": "object",
    "properties": {
        "a": {"type": "string", "pattern": "^(?!x)a+$", "maxLength": 9, "x-mcp-header": "A"},
        "b": {"anyOf": [{"$ref": "#/$defs/B"}, {"type": "null"}], "description": "b"},
        "c": {"type": "array", "items": {"enum": [1, "x"]}, "minItems": 1, "contains": {"const": 1}},
        "d": {"type": "number", "minimum": 0, "multipleOf": 0.5, "format": "int32"},
    },
    "required": ["a", "d"],
    "additionalProperties": False,
    "$defs": {"B": {"$id": "#b", "patternProperties": {"^x": {"$ref": "#/$defs/B"}}, "maxProperties": 2}},
}
OUTPUT = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "oneOf": [{"required": ["a"]}, {"dependentRequired": {"b": ["c"]}}],
    "if": {"prefixItems": [True]},
    "then": {"not": {"propertyNames": {"minLength": 2}}},
    "unevaluatedProperties": False,
}
SOUND = {
    "snapshotVersion": 1,
    "protocolVersion": "2025-11-25",
    "capabilities": {"tools": {"listChanged": True}},
    "instructions": "Ask.",
    "errors": {},
    "tools": [
        {
            "name": "t",
            "inputSchema": SCHEMA,
            "outputSchema": OUTPUT,
            "annotations": {"readOnlyHint": True},
            "execution": {"taskSupport": "optional"},
        }
    ],
    "resources": [{"uri": "a://b", "name": "r", "mimeType": "text/plain"}],
    "resourceTemplates": [{"uriTemplate": "a://{b}{?c}", "name": "r"}],
    "prompts": [{"name": "p", "arguments": [{"name": "a", "required": True}]}],
}
CALLS = [
    RecordedCall(1, "tools/call", "t", {"a": "a", "d": 1.5, "c": [1], "b": {"x": {}}}),
    RecordedCall(2, "prompts/get", "p", {"a": "a"}),
    RecordedCall(3, "resources/read", "a://c", None),
]


@given(damaged(SOUND))
def test_a_damaged_snapshot_is_refused_or_reported_on_in_every_format(document):
    try:
        odd, sound = Snapshot.from_json(document), Snapshot.from_json(SOUND)
    except CocoError:
        reject()
    assert not diff(odd, Snapshot.from_json(odd.to_json())).changes
    linted = lint(odd)
    texts = [render(lint_report(linted), name) for name in FORMATS]
    for before, after in ((sound, odd), (odd, sound)):
        found, screen = diff(before, after), ImpactAnalyzer(after, before)
        impact = screen.impact(call for call in CALLS if screen.may_affect(call.method, call.name))
        for call, _ in impact.refusals:
            assert not screen.passes_quick_check(call.method, call.name, dumps(call.arguments))
        texts += [render(diff_report(found, impact), name) for name in FORMATS]
    assert all(line.isprintable() for text in texts for line in text.splitlines())


@pytest.mark.parametrize(("cursor", "severity"), [("2", "none"), (None, "breaking")])
def test_one_page_of_a_list_does_not_pass_for_the_whole(cursor, severity):
    whole = Snapshot.from_json({"tools": [{"name": "a"}, {"name": "b"}]})
    found = diff(whole, Snapshot.from_json({"tools": [{"name": "a"}], "nextCursor": cursor}))
    assert (found.severity, "tools" in found.not_compared) == (severity, bool(cursor))
