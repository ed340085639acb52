import json
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coco_tui.capture import log_findings
from coco_tui.capture.checks import LogChecker
from coco_tui.capture.stats import Stats
from coco_tui.capture.tool_schemas import ToolSchema
from coco_tui.protocol import revisions
from coco_tui.rules.methods import METHODS
from coco_tui.schema.errors import UnusableSchema
from coco_tui.schema.fast_validation import fast_validator
from coco_tui.schema.validation import violations
from tests.support.shared import shared_path
from tests.wire.logs import answer, ask, event, frame, handshake, message, refuse, tell

NUMBER = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
NULLABLE = {"type": "object", "properties": {"n": {"type": "integer", "nullable": True}}}
TOOLS = [
    {"name": "t", "inputSchema": NUMBER, "outputSchema": NUMBER},
    {"name": "openapi", "inputSchema": NULLABLE, "outputSchema": NULLABLE},
    {"name": "odd", "inputSchema": {"type": "object", "$ref": "#/nowhere"}},
]
READY = [
    event("connect"),
    *handshake(offers=("tools", "tasks")),
    ask(1, "tools/list"),
    answer(1, {"tools": TOOLS}),
]
META = {
    "_meta": {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
}
DONE = {"resultType": "complete"}
LISTED = {**DONE, "ttlMs": 0, "cacheScope": "public"}
TASK = {
    "taskId": "a",
    "status": "working",
    "createdAt": "2026-12-01T10:00:00Z",
    "lastUpdatedAt": "2026-12-01T10:00:00Z",
    "ttl": None,
}
MODERN = [
    event("connect"),
    ask(0, "server/discover", META),
    answer(0, {**LISTED, "supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}),
]
GOOD = {"content": [], "structuredContent": {"n": 1}}


def call(arguments, result=GOOD, name="t", **params):
    return [ask(2, "tools/call", {"name": name, "arguments": arguments, **params}), answer(2, result)]


def checked(lines):
    checks = LogChecker()
    for line in lines:
        checks.feed([line])
    checks.finish()
    return checks


@pytest.mark.parametrize(
    ("start", "lines", "expected"),
    [
        (READY, call({"n": 1}), []),
        (
            READY,
            call({"n": 1.0, "x": "\ud83d"}, {**GOOD, "content": [{"type": "text", "text": "\ud83d"}]}),
            [],
        ),
        (READY, call({"n": "1"}), [(0, "arguments-invalid")]),
        (READY, call({"n": "[REDACTED]"}), []),
        (READY, call({"n": None}, name="openapi"), []),
        (READY, call({}, {**GOOD, "structuredContent": {"n": None}}, "openapi"), [(1, "output-invalid")]),
        (READY, call({"n": "1", "password": "[REDACTED]"}), [(0, "arguments-invalid")]),
        (READY, call({"password": "[REDACTED]"}), [(0, "arguments-invalid")]),
        (READY, call([1]), [(0, "params-invalid")]),
        (READY, call({}, name="odd") * 2, [(0, "schema-unchecked"), (2, "id-reused")]),
        (READY, call({"n": 1}, {**GOOD, "structuredContent": {}}), [(1, "output-invalid")]),
        (READY, call({"n": 1}, {"content": []}), [(1, "missing-structured-output")]),
        (READY, call({"n": 1}, {"content": [], "isError": True}), []),
        (READY, call({"n": 1}, {"content": [{"type": "text"}]}), [(1, "result-invalid")]),
        (READY, call({"n": 1}, {"task": TASK}, task={}), []),
        (READY, call({"n": 1}, {"task": {"taskId": "a"}}, task={}), [(1, "result-invalid")] * 4),
        (READY, [ask(2), ask(2), answer(2), answer(2)], [(1, "id-duplicate")]),
        (READY, [ask(2), answer(2), answer(2)], [(2, "reply-unmatched")]),
        (READY, [ask(2)], [(0, "request-unanswered")]),
        (READY, [ask(2), tell("notifications/cancelled", {"requestId": 2})], []),
        (READY, [ask(None), answer(None)], [(0, "request-invalid")]),
        (READY, [refuse(None)], []),
        (READY, [ask(2), frame("s2c", {"id": 2, "result": {}})], [(1, "not-json-rpc")]),
        (READY, [ask(2), frame("s2c", message(id=2, error="no"))], [(1, "reply-invalid")]),
        (READY, [ask(2), frame("s2c", message(id=2, result={}, error=None))], [(1, "reply-invalid")]),
        (READY, [ask(2), frame("s2c", message(id=2, result=None))], [(1, "result-invalid")]),
        (
            READY,
            [frame("s2c", {"level": "info"}), event("invalid_json", raw="hi")],
            [(0, "stdout-noise"), (1, "stdout-noise")],
        ),
        (READY, [event("invalid_json", raw="/messages", sse_event="endpoint")], []),
        (READY, [b"", b"{oops"], [(1, "line-damaged")]),
        (READY, [ask(2, "prompts/list"), refuse(2)], [(0, "capability-undeclared")]),
        (
            READY,
            [ask(2, "roots/list", direction="s2c"), answer(2, {"roots": []}, "c2s")],
            [(0, "capability-undeclared")],
        ),
        (
            READY,
            [tell("ping"), tell("notifications/message", {"level": "info", "data": 1})],
            [(0, "method-misused"), (1, "method-misused")],
        ),
        (READY, [tell("x/own")], [(0, "method-unknown")]),
        (READY, handshake(), [(0, "initialize-repeated")]),
        (READY, [frame("c2s", [message(id=2, method="ping")]), answer(2)], [(0, "batch-not-allowed")]),
        (handshake("2025-03-26"), [frame("c2s", [message(id=2, method="ping")]), answer(2)], []),
        (handshake("2025-06-18"), [ask(2, "tasks/list"), refuse(2)], [(0, "method-outside-revision")]),
        ([event("connect")], [ask(1), answer(1), *call({})], [(2, "initialize-not-first")]),
        ([], call({}), []),
        ([], [*call({}), *handshake()], [(0, "initialize-not-first")]),
        (handshake()[:2], call({}), [(0, "initialized-missing")]),
        (handshake()[:1], [*call({}), handshake()[1]], [(0, "request-early")]),
        (handshake()[:1], handshake()[:0:-1], [(0, "initialized-early")]),
        ([event("connect"), ask(9, "server/discover", META), refuse(9)], [*handshake(), *call({})], []),
        ([*READY, ask(2)], [*READY, ask(2), answer(2)], [(-1, "request-unanswered")]),
        (MODERN, call({}, {**GOOD, **DONE}, **META), []),
        (MODERN, call({}, {"resultType": "input_required", "requestState": "s"}, **META), []),
        (MODERN, call({}, {"resultType": "input_required"}, **META), [(1, "input-required-invalid")]),
        (MODERN, call({}, GOOD, **META), [(1, "result-invalid")]),
        (MODERN, call({}, {**GOOD, **DONE}), [(0, "envelope-missing")]),
        (MODERN, [ask(1, direction="s2c"), answer(1, DONE, "c2s")], [(0, "server-request")]),
        (MODERN, [ask(1, "tools/list", META, exchange_id="x"), event("hangup", exchange_id="x")], []),
    ],
)
def test_each_fault_is_found_on_its_line_and_nothing_else_is(start, lines, expected):
    assert [(each.number - len(start), each.rule) for each in checked(start + lines).findings()] == expected


def test_a_finding_has_the_level_and_citation_of_its_revision():
    late = [ask(2, "prompts/list"), refuse(2)]
    old, new = (checked(handshake(revision) + late).at(3)[0] for revision in ("2025-03-26", "2025-06-18"))
    assert (old.level, new.level) == ("warning", "error")
    assert new.url == "https://modelcontextprotocol.io/specification/2025-06-18/basic/lifecycle#operation"


def test_interleaved_sessions_keep_their_own_agreements():
    one, two = handshake(session_id="a"), handshake(offers=(), session_id="b")
    asks = [
        line for name in "ab" for line in (ask(1, "tools/list", session_id=name), refuse(1, session_id=name))
    ]
    found = checked([line for pair in zip(one, two, strict=True) for line in pair] + asks).findings()
    assert [(each.number, each.rule) for each in found] == [(8, "capability-undeclared")]


def test_clients_of_both_eras_may_share_a_server_without_sessions():
    http = {"transport": "http"}
    modern = [ask(1, "tools/list", META, **http), answer(1, {**LISTED, "tools": []}, **http)]
    legacy = [ask(1, "tools/list", **http), answer(1, {"tools": []}, **http)]
    assert checked([*modern, *handshake(**http), *handshake(**http), *modern, *legacy]).findings() == []


def test_a_flood_of_one_finding_is_counted_and_hides_no_other(monkeypatch):
    monkeypatch.setattr(log_findings, "MAX_PER_RULE", 2)
    checks = checked([b"x"] * 5 + [answer(1)])
    assert ([each.number for each in checks.findings()], checks.counts["error"]) == ([0, 1, 5], 6)


@pytest.mark.parametrize("revision", revisions.ALL)
def test_the_methods_are_those_of_the_specification(revision):
    schema = json.loads(shared_path(f"cases/mcp-schema/{revision}.json").read_text())
    definitions = schema.get("$defs") or schema["definitions"]
    for side, direction in (("Client", "c2s"), ("Server", "s2c")):
        unions = [
            definitions[name] for name in (f"{side}Request", f"{side}Notification") if name in definitions
        ]
        members = [
            definitions[each["$ref"].split("/")[-1]] if "$ref" in each else each
            for union in unions
            for each in union.get("anyOf", [union])
        ]
        for name in (each["properties"]["method"]["const"] for each in members):
            assert direction in METHODS[name].directions
            assert METHODS[name].first <= revision <= METHODS[name].last


NAMES = st.sampled_from("ab")
SCALARS = st.sampled_from([None, True, 0, 1, 2, 1.5, 2**70, "", "a", "ab"])
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner), max_leaves=4
)
TYPES = st.sampled_from(["string", "integer", "number", "boolean", "null", "array", "object"])


def _schemas(inner):
    bounds = {name: st.integers(0, 2) for name in ("minimum", "exclusiveMaximum", "minLength", "maxItems")}
    shape = {
        "properties": st.dictionaries(NAMES, inner),
        "required": st.lists(NAMES, unique=True),
        "additionalProperties": inner,
    }
    return st.one_of(
        st.fixed_dictionaries({"type": st.just("object")}, optional=shape),
        st.fixed_dictionaries({"type": st.just("array"), "items": inner}),
        st.fixed_dictionaries({"anyOf": st.lists(inner, min_size=1, max_size=2)}),
        st.fixed_dictionaries({"enum": st.lists(SCALARS, min_size=1, max_size=2, unique=True)}),
        *(
            st.fixed_dictionaries({"type": st.lists(TYPES, min_size=1, max_size=2, unique=True), name: bound})
            for name, bound in bounds.items()
        ),
    )


SCHEMAS = _schemas(
    st.recursive(st.booleans() | st.fixed_dictionaries({"type": TYPES}), _schemas, max_leaves=3)
)


@settings(max_examples=150)
@given(SCHEMAS, st.lists(VALUES, min_size=6, max_size=6))
def test_the_quick_path_never_changes_a_verdict(schema, values):
    quick = ToolSchema(schema)
    for value in values:
        assert bool(quick.problem(json.dumps(value).encode())) == bool(violations(schema, value))


KEYWORDS = (
    "$schema $comment $ref $defs definitions title description default examples format deprecated readOnly "
    "type properties required additionalProperties items enum const anyOf minimum exclusiveMaximum minLength "
    "maxItems"
).split()
ODD_VALUES = [None, True, -1, 1.5, "", "a", [], ["a", "a"], [1], [{}], {}, {"a": 1}, {"a": {"type": "x"}}]


@pytest.mark.parametrize("keyword", KEYWORDS)
def test_the_quick_path_admits_nothing_for_a_schema_that_the_validator_refuses(keyword):
    bases = [{}, {"type": "object", "properties": {"a": {}}}, {"type": ["string", "number", "array"]}]
    dialects = [{}, {"$schema": "http://json-schema.org/draft-07/schema#"}]
    for base, dialect, setting in product(bases, dialects, ODD_VALUES):
        schema = {**base, **dialect, keyword: setting}
        admits = fast_validator(schema)
        for value in ({}, {"a": 1}, "a", 1, []):
            assert not admits(json.dumps(value).encode()) or violations(schema, value) == []


def test_an_unusable_schema_says_so():
    with pytest.raises(UnusableSchema):
        ToolSchema({"$ref": "#/$defs/a", "$defs": {"a": {"$ref": "#/$defs/a"}}}).problem(b"1")


ODD = dict.fromkeys(("jsonrpc", "params", "result", "error"), VALUES)
FRAMES = st.fixed_dictionaries(
    {}, optional={**ODD, "id": st.just(1) | VALUES, "method": st.sampled_from(list(METHODS)) | VALUES}
)


@given(
    st.lists(st.tuples(st.sampled_from(["c2s", "s2c", "?"]), FRAMES | st.lists(FRAMES, max_size=2) | VALUES))
)
def test_any_frames_are_counted_alike_by_checks_and_stats(frames):
    lines, stats = READY + [frame(*each) for each in frames], Stats()
    stats.feed(lines)
    totals = stats.summary()
    assert checked(lines).frames == totals.frames >= len(lines) - 1 - totals.damaged
