"""`mock` of a snapshot and of a collection, and of files that are neither."""

import asyncio
import json
import shlex

import jsonschema
import pytest

from coco_tui.contract.sample_values import sample_value
from coco_tui.contract.values import ABSENT
from tests.capture.commands import expect
from tests.gateway.support import COCO, LEGACY, text_of, tool
from tests.mock_command.support import mock_process, mocked, sdk_client, write_json
from tests.schema.builders import obj
from tests.support.scripted import MODERN
from tests.support.shared import SHARED, shared_path

pytestmark = pytest.mark.filterwarnings("ignore::mcp.MCPDeprecationWarning")


@pytest.mark.parametrize("revision", ["2025-06-18", LEGACY, MODERN])
async def test_a_snapshot_checks_arguments_and_fits_the_output_schema(revision, tmp_path):
    output = obj("id", id={"type": "integer", "minimum": 7}, tags={"type": "array", "items": {"enum": ["x"]}})
    contract = {
        "tools": [tool("get", inputSchema=obj("id", id={"type": "integer"}), outputSchema=output)],
        "resourceTemplates": [{"name": "n", "uriTemplate": "note://{id}", "mimeType": "application/json"}],
        "prompts": [{"name": "hello", "arguments": [{"name": "who", "required": True}]}],
    }
    async with mocked(write_json(tmp_path / "c.json", contract), revision=revision) as peer:
        assert (await peer.use("get", id=1))["structuredContent"] == {"id": 7, "tags": ["x"]}
        refused = await peer.ask("tools/call", name="get", arguments={"id": "1"})
        assert ("error" in refused, "$.id" in str(refused)) == (revision < LEGACY, True)
        assert "error" in refused or refused["result"]["isError"]
        assert "The nearest is get" in (await peer.ask("tools/call", name="gte"))["error"]["message"]
        assert (await peer.ask("resources/read", uri="note://4"))["result"]["contents"][0]["text"] == "{}"
        missing = await peer.ask("resources/read", uri="other://4")
        assert missing["error"]["code"] == (-32602 if revision == MODERN else -32002)
        assert "needs who" in (await peer.ask("prompts/get", name="hello"))["error"]["message"]
        assert (await peer.ask("prompts/get", name="hello", arguments={"who": "A"}))["result"]["messages"]


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (obj(at={"type": "string", "format": "date"}), {"at": "2026-01-01"}),
        (
            obj(at={"anyOf": [{"type": "null"}, {"type": "string", "format": "date"}]}),
            {"at": "2026-01-01"},
        ),
        (obj(n={"type": "integer", "default": "wrong", "examples": [4]}), {"n": 4}),
        (obj(title={"type": "string"}, never=False), {"title": "title"}),
        (obj(code={"type": "string", "pattern": "^Z{3}$"}), {"code": "ZZZ"}),
        (obj("a", a={"type": "object", "nullable": True}), {"a": {}}),
        (obj(child={"$ref": "#"}), {"child": {}}),
        (obj("a", a={"const": 1}, b={"const": 2}) | {"maxProperties": 1}, {"a": 1}),
        (obj("a", a={"type": "integer", "minimum": 2, "maximum": 1}), ABSENT),
    ],
)
def test_a_sample_fills_in_what_the_schema_allows(schema, expected):
    assert sample_value(schema) == expected


@pytest.mark.parametrize("name", sorted(each.name for each in SHARED.glob("cases/contracts/*")) or ["none"])
async def test_the_sdk_calls_every_tool_of_a_published_contract(name):
    path = shared_path(f"cases/contracts/{name}")
    declared = json.loads(path.read_text())["tools"]
    for mode in ("legacy", "auto"):
        async with sdk_client([*COCO, "mock", path], mode=mode) as client:
            tools = (await client.list_tools()).tools
            assert [each.name for each in tools] == [each["name"] for each in declared]
            for each in tools:
                result = await client.call_tool(each.name, sample_value(each.input_schema))
                assert not result.is_error, result
                if each.output_schema:
                    jsonschema.validate(result.structured_content, each.output_schema)


async def test_a_collection_matches_variables_and_fills_in_missing_results(tmp_path):
    def said(text):
        return {"result": {"content": [{"type": "text", "text": text}]}}

    calls = [
        {"tool": "get", "arguments": {"id": "${id}", "full": True}, **said("any")},
        {"tool": "get", "arguments": {"id": "$${id}", "full": True}, **said("literal")},
        {"tool": "poll"},
        {"tool": "poll", **said("soon")},
        {"tool": "poll", **said("done")},
        {"tool": "bare"},
        {"tool": "bad", "error": {"code": 5, "message": "no", "data": [1]}},
        {"resource": "note://${id}", "result": {"contents": []}},
    ]
    async with mocked(write_json(tmp_path / "c.json", {"cocoCollection": 1, "calls": calls})) as peer:
        schema = (await peer.listed())["get"]["inputSchema"]
        assert schema["properties"] == {"id": {}, "full": {"type": "boolean"}}
        assert text_of(await peer.use("get", id={"deep": 1}, full=True)) == "any"
        assert text_of(await peer.use("get", id="${id}", full=True)) == "literal"
        assert [text_of(await peer.use("poll")) for _ in range(3)] == ["soon", "soon", "done"]
        assert text_of(await peer.use("bare")) == "A mock result of bare."
        assert (await peer.ask("tools/call", name="bad"))["error"] == calls[6]["error"]
        assert (await peer.ask("resources/read", uri="note://7"))["result"] == {"contents": []}


def test_a_flow_without_saved_results_passes_against_its_own_mock(tmp_path):
    def at(path, **test):
        return {"path": f"$.structuredContent.{path}", **test}

    checks = [
        *(at("id", equals="${id}"), at("labels", count=2), at("labels[1].name", contains="bug")),
        *(at("age", greaterThan=3), at("age", type="integer"), at("key", matches="^A-[0-9]+$")),
        at("gone", exists=False),
    ]
    calls = [
        {"tool": "create", "capture": {"id": "$.content[0].json.id"}},
        {"tool": "get", "arguments": {"id": "${id}"}, "expect": checks},
        {"tool": "bad", "expect": [{"path": "$.error.code", "equals": -32602}]},
        {"tool": "fails", "expect": [{"path": "$.isError", "equals": True}]},
    ]
    path = tmp_path / "flow.json"
    server = f"stdio:{shlex.join([*COCO, 'mock', str(path)])}"
    write_json(path, {"cocoCollection": 1, "server": server, "calls": calls})
    expect(0, "run", path)


@pytest.mark.parametrize(
    "saved",
    [{}, {"result": {"content": [{"type": "text", "text": "Made #4"}], "structuredContent": {"n": "7"}}}],
)
def test_a_flow_that_captures_by_pattern_passes_on_its_own_mock(saved, tmp_path):
    capture = {
        "id": {"path": "$.content[0].text", "pattern": r"#(\d+)"},
        "n": {"path": "$.structuredContent.n", "pattern": ".+", "type": "number"},
    }
    echoes = [{"path": f"$.structuredContent.{name}", "equals": f"${{{name}}}"} for name in capture]
    calls = [{"tool": "create", "capture": capture, **saved}, {"tool": "get", "expect": echoes}]
    path = tmp_path / "flow.json"
    server = f"stdio:{shlex.join([*COCO, 'mock', str(path)])}"
    write_json(path, {"cocoCollection": 1, "server": server, "calls": calls})
    expect(0, "run", path)


async def test_a_built_result_holds_nothing_from_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("PRIVATE", "hidden")
    calls = [{"tool": "me", "expect": [{"path": "$.structuredContent.key", "equals": "${PRIVATE}"}]}]
    async with mocked(write_json(tmp_path / "c.json", {"cocoCollection": 1, "calls": calls})) as peer:
        assert await peer.use("me") == {"content": [{"type": "text", "text": "A mock result of me."}]}


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "is empty"),
        ("[1]", "not a capture, a snapshot or a collection"),
        ('{"tools": 1}', "`tools` is not a list"),
        ('{"cocoCollection": 1, "calls": []}', "nothing to serve"),
        ('{"cocoCollection": 1, "calls": [{}]}', "$.calls[0]"),
    ],
)
def test_a_file_that_cannot_be_served_is_refused(text, problem, tmp_path):
    (tmp_path / "file").write_text(text)
    assert problem in expect(2, "mock", tmp_path / "file").stderr


async def test_the_mock_passes_the_live_check_over_http(tmp_path):
    contract = {"capabilities": {"logging": {}, "tools": {}}, "tools": [tool("get")]}
    async with mock_process(write_json(tmp_path / "c.json", contract), transport="http") as running:
        checked = await asyncio.to_thread(expect, 0, "check", running.url, "--strict")
    assert MODERN in checked.stdout
    assert checked.stdout.count("log levels") == 2
