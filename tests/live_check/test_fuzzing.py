import pytest

from coco_tui.client.tool_validation import argument_violations
from coco_tui.errors import CocoError
from coco_tui.live_check.result import FuzzOptions
from tests.live_check.flawed_server import FlawedServer, check, found, tool
from tests.support.scripted import text_result

PROPERTIES = {
    "city": {"type": "string"},
    "days": {"type": "integer", "minimum": 1, "maximum": 7},
    "units": {"enum": ["c", "f"]},
}
OUTPUT = {"type": "object", "properties": {"high": {"type": "number"}}, "required": ["high"]}
GOOD = {"content": [], "structuredContent": {"high": 1}}


def refusal(text="no"):
    return text_result(text) | {"isError": True}


async def fuzzed(serve, trigger, fault, is_valid=True, timeout=20):
    """`fault` answers the calls that meet `trigger`, and that are valid or invalid as given."""
    flawed = FlawedServer(await serve())
    [forecast] = flawed.server.tools = [tool("forecast", PROPERTIES, ["city"], outputSchema=OUTPUT)]

    def run(asked):
        arguments = asked.params["arguments"]
        is_refused = bool(argument_violations(forecast, arguments))
        if is_refused != is_valid and trigger(arguments):
            return fault(asked)
        return refusal() if is_refused else GOOD

    flawed.run_tool = run
    return await check(flawed.server, FuzzOptions(1), timeout, protocol="legacy")


def last_day(arguments):
    return arguments.get("days") == 7


def print_first(asked):
    asked.out.write(b"debug\n")
    return GOOD


@pytest.mark.parametrize(
    ("fault", "rule"),
    [
        (lambda asked: asked.out.close(), "server-died"),
        (lambda asked: -32603, "tool-internal-error"),
        (lambda asked: refusal("TypeError: Cannot read properties of undefined"), "tool-internal-error"),
        (lambda asked: refusal("Error executing tool forecast: division by zero"), "tool-internal-error"),
        (lambda asked: refusal("Output validation error: 'high' is required"), "tool-internal-error"),
        (lambda asked: refusal("Error executing tool forecast"), "tool-internal-error"),
        (print_first, "stdout-noise"),
        (lambda asked: GOOD | {"structuredContent": {"high": "mild"}}, "output-invalid"),
        (lambda asked: text_result("mild"), "missing-structured-output"),
        (lambda asked: GOOD | {"content": [{"type": "text"}]}, "result-invalid"),
    ],
)
async def test_a_fault_at_a_bound_is_found_with_its_smallest_call(serve, fault, rule):
    [failure] = (await fuzzed(serve, last_day, fault)).findings
    assert (failure.finding.rule, failure.finding.path) == (rule, ("tools", "forecast"))
    assert failure.failing_call.call.arguments == {"city": "city", "days": 7}


async def test_the_call_that_kills_an_http_server_for_good_is_reported(serve):
    flawed = FlawedServer(await serve("http"))
    flawed.server.tools = [tool("forecast", PROPERTIES, ["city"])]

    def run(asked):
        if not last_day(asked.params["arguments"]):
            return refusal()
        flawed.server._server.close()
        return asked.out.close()

    flawed.run_tool = run
    result = await check(flawed.server, FuzzOptions(1), protocol="legacy")
    assert found(result) == [("server-died", "error")]
    assert result.findings[0].failing_call.call.arguments["days"] == 7
    assert list(result.not_checked) == ["the rest of 2025-11-25"]


async def test_a_hang_is_found(serve):
    result = await fuzzed(serve, lambda arguments: arguments == {"city": ""}, lambda asked: None, timeout=1)
    assert found(result) == [("tool-hung", "warning")]


async def test_a_failing_text_is_shrunk_to_the_character(serve):
    result = await fuzzed(serve, lambda arguments: "世" in arguments["city"], lambda asked: -32603)
    assert [each.failing_call.call.arguments for each in result.findings] == [{"city": "世"}]


async def test_a_fault_that_needs_two_arguments_keeps_both(serve):
    result = await fuzzed(
        serve, lambda arguments: {"days", "units"} <= arguments.keys(), lambda asked: -32603
    )
    assert [each.failing_call.call.arguments for each in result.findings] == [
        {"city": "city", "days": 1, "units": "c"}
    ]


async def test_invalid_input_that_is_accepted_is_found(serve):
    result = await fuzzed(
        serve, lambda arguments: arguments.get("days") == 8, lambda asked: GOOD, is_valid=False
    )
    [failure] = result.findings
    assert failure.finding.fact == "it accepts arguments that break its schema: $.days: must be at most 7"
    assert """forecast --no-validate --args '{"city":"city","days":8}'""" in failure.failing_call.command


@pytest.mark.parametrize(
    "answer",
    [refusal("Error executing tool forecast: No such city"), refusal("Cannot divide by zero"), -32602],
)
async def test_an_ordinary_refusal_is_no_finding(serve, answer):
    result = await fuzzed(serve, lambda arguments: True, lambda asked: answer)
    counts = result.fuzzed["forecast"]
    assert (found(result), counts.succeeded, counts.valid > 10, counts.invalid > 5) == ([], 0, True, True)


async def test_a_tool_that_requires_a_task_must_refuse_a_plain_call(serve):
    flawed = FlawedServer(await serve())
    flawed.server.tools = [tool("slow", execution={"taskSupport": "required"})]
    flawed.capabilities = lambda _: {"tools": {}, "tasks": {"requests": {"tools": {"call": {}}}}}
    assert found(await check(flawed.server, FuzzOptions(1), protocol="legacy")) == [("task-invalid", "error")]


async def test_only_safe_and_named_tools_are_called(serve):
    server = FlawedServer(await serve()).server
    server.tools = [
        tool("safe"),
        tool("named", annotations={"destructiveHint": True}),
        tool("silent", annotations={"title": "Silent"}),
        tool("sloppy", annotations={"readOnlyHint": "true"}),
        tool("web", annotations={"readOnlyHint": True, "openWorldHint": True}),
        tool("twin"),
        tool("twin", annotations={"readOnlyHint": False}),
    ]
    result = await check(server, FuzzOptions(1, ("named",)), protocol="legacy")
    called = {asked.params["name"] for asked in server.got("tools/call")}
    assert called == {"safe", "named", "coco-check-does-not-exist"}
    assert list(result.left_out) == ["silent", "sloppy", "web", "twin"]
    assert result.left_out["web"] == "marked open-world"


async def test_a_misspelt_tool_is_refused_before_any_call(serve):
    server = FlawedServer(await serve()).server
    with pytest.raises(CocoError, match="has no tool 'wrok'"):
        await check(server, FuzzOptions(1, ("wrok",)))
    assert server.got("tools/call") == []


async def test_fuzzing_that_called_nothing_does_not_pass(serve):
    server = FlawedServer(await serve()).server
    server.tools = [tool("write", annotations={"readOnlyHint": False})]
    assert list((await check(server, FuzzOptions(1), protocol="legacy")).not_checked) == ["the tools"]
