import pytest

from coco_tui.contract.lint import lint
from coco_tui.contract.snapshot import Snapshot
from coco_tui.protocol import revisions
from coco_tui.util.jsonvalue import loads
from tests.contract.support import tools
from tests.support.shared import shared_path

LETTERS = {"error": "E", "warning": "W", "interop": "I", "note": "N"}


def tool(schema=None, **fields):
    clean = {"name": "t", "description": "d", "annotations": {"readOnlyHint": True}}
    return clean | {"inputSchema": {"type": "object", "properties": {}, **(schema or {})}} | fields


def with_property(schema):
    return tool({"properties": {"a": schema}})


def levels(rule, lists, observations=None):
    """The rule's level in each revision, oldest first."""
    reports = (lint(Snapshot(revision=each, lists=lists), observations) for each in revisions.ALL)
    return "".join(
        next((LETTERS[f.level] for f in report.findings if f.rule == rule), "-") for report in reports
    )


@pytest.mark.parametrize("revision", revisions.ALL)
def test_a_clean_tool_has_no_findings(revision):
    schema = {"properties": {"a": {"$ref": "#/$defs/A"}}, "$defs": {"A": {"description": "d"}}}
    entry = tool(schema | {"additionalProperties": False}, outputSchema={"type": "object"})
    assert lint(tools(entry, revision=revision, capabilities={"tools": {}})).findings == []


@pytest.mark.parametrize(
    ("rule", "entry", "expected"),
    [
        ("entry-malformed", None, "EEEEE"),
        ("entry-malformed", tool(inputSchema=None), "EEEEE"),
        ("entry-malformed", tool(annotations={"readOnlyHint": "yes"}), "-EEEE"),
        ("entry-malformed", tool(execution={"taskSupport": "maybe"}), "---E-"),
        ("input-root-not-object", tool({"type": "array"}), "EEEEE"),
        ("output-root-not-object", tool(outputSchema={"type": "array"}), "IIEEI"),
        ("schema-invalid", with_property({"type": "text"}), "EEEEE"),
        ("pattern-not-ecma", with_property({"pattern": "(?P<a>b)"}), "IIIII"),
        ("pattern-not-ecma", with_property({"patternProperties": {"a++": {}}}), "IIIII"),
        ("pattern-not-ecma", with_property({"pattern": r"(?<a>[^])\k<a>\u{1F600}"}), "-----"),
        ("schema-invalid", with_property({"items": [{}]}), "---EE"),
        ("schema-unchecked", tool({"$schema": "https://example.com/dialect"}), "NNNNN"),
        ("ref-dangling", with_property({"$ref": "#/$defs/A"}), "EEEEE"),
        ("ref-dangling", with_property({"$id": "urn:a", "$ref": "#/$defs/A", "$defs": {"A": {}}}), "-----"),
        ("ref-remote", with_property({"$ref": "https://example.com/a"}), "IIIIW"),
        ("boolean-property", with_property(True), "EEEEI"),
        ("boolean-subschema", with_property({"items": True}), "IIIII"),
        ("root-composition", tool({"anyOf": [{}]}), "IIIII"),
        ("array-without-items", with_property({"type": ["array", "null"]}), "IIIII"),
        ("property-name-unportable", tool({"properties": {"ids[]": {}}}), "IIIII"),
        ("header-mark-invalid", with_property({"type": "number", "x-mcp-header": "A"}), "IIIIE"),
        ("header-mark-nullable", with_property({"type": ["string", "null"], "x-mcp-header": "A"}), "IIIII"),
        ("header-mark-nullable", with_property({"type": "string", "x-mcp-header": "A"}), "-----"),
        ("entry-malformed", tool(icons=[{"mimeType": "image/png"}]), "---EE"),
        ("meta-key-invalid", tool(_meta={"_private": 1}), "--EEE"),
        ("meta-key-invalid", tool(_meta={"com.example/a_b.c": 1, "ui": 1}), "-----"),
        ("tool-name-invalid", tool(name="a b"), "IIIWW"),
        ("tool-name-unportable", tool(name="a.b"), "IIIII"),
        ("required-undeclared", tool({"required": ["a"]}), "NNNNN"),
        (
            "required-with-default",
            with_property({"required": ["b"], "properties": {"b": {"default": 0}}}),
            "NNNNN",
        ),
        ("required-with-default", with_property({"default": 0}), "-----"),
        ("description-missing", tool(description=" "), "NNNNN"),
        ("argument-descriptions-missing", with_property({}), "NNNNN"),
        ("annotations-missing", tool(annotations={}), "-NNNN"),
    ],
)
def test_a_tool_fault_has_the_level_that_each_revision_gives_it(rule, entry, expected):
    assert levels(rule, {"tools": [entry]}) == expected


@pytest.mark.parametrize(
    ("rule", "lists", "expected"),
    [
        ("tool-name-duplicate", {"tools": [tool(), tool()]}, "IIIWW"),
        ("entry-duplicate", {"prompts": [{"name": "p"}] * 2}, "NNNNN"),
        ("argument-duplicate", {"prompts": [{"name": "p", "arguments": [{"name": "a"}] * 2}]}, "NNNNN"),
        ("entry-malformed", {"prompts": [{"name": "p", "arguments": [{}]}]}, "EEEEE"),
        ("entry-malformed", {"resources": [{"uri": "x://a"}]}, "EEEEE"),
        ("uri-invalid", {"resources": [{"uri": "notes.txt"}]}, "EEEEE"),
        ("uri-invalid", {"resources": [{"uri": "file:///a%20b?c=d#e"}]}, "-----"),
        ("uri-template-invalid", {"resourceTemplates": [{"uriTemplate": "x://{a"}]}, "EEEEE"),
    ],
)
def test_the_other_lists_are_checked(rule, lists, expected):
    assert levels(rule, lists) == expected


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("stdout-noise", "EEEEE"),
        ("get-status", "NEEEW"),
        ("session-status", "NEEEW"),
        ("stuck-cursor", "IIIII"),
        ("ignores-closed-stdin", "NNNNW"),
        ("missing-structured-output", "IIEEE"),
    ],
)
def test_what_a_connection_saw_becomes_a_finding(rule, expected):
    assert levels(rule, {}, {rule: "seen"}) == expected


def test_a_finding_cites_the_agreed_revision():
    report = lint(tools(tool(), revision="2025-06-18", capabilities={}))
    assert report.violates_must
    assert [finding.citation for finding in report.findings] == ["2025-06-18/server/tools#capabilities"]


def test_a_bare_list_is_read_by_the_newest_revision_and_sized():
    report = lint(Snapshot(lists={"prompts": [{"name": "é"}]})).to_json()
    assert (report["revision"], report["revisionAssumed"]) == (revisions.ALL[-1], True)
    sizes = {"bytes": 13, "definitionTokens": 4, "sentBytes": 0, "estimatedTokens": 0}
    assert report["sizes"] == [{"path": 'prompts["é"]', **sizes}]


def test_tokens_count_only_what_a_model_is_sent():
    sent = '{"name":"t","description":"d","inputSchema":{"type":"object","properties":{}}}'
    entry = tool(title="T", outputSchema={"description": "x" * 1000}, _meta={"a": 1})
    instructions, size = lint(Snapshot(instructions="i" * 98, lists={"tools": [entry]})).sizes
    assert (instructions.path, instructions.estimated_tokens) == (("instructions",), 25)
    assert (size.sent_size, size.estimated_tokens) == (len(sent), 20)
    assert size.definition_tokens > 270


def test_published_servers_violate_no_must():
    paths = list(shared_path("cases/contracts").iterdir())
    assert paths
    for path in paths:
        assert not lint(Snapshot.from_json(loads(path.read_bytes()))).violates_must, path.name


def test_an_observation_without_a_rule_of_its_own_is_a_note():
    (finding,) = lint(Snapshot("2025-11-25"), {"get-closed": "the stream keeps closing"}).findings
    assert (finding.rule, finding.level, finding.fact) == ("get-closed", "note", "the stream keeps closing")
