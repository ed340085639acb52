"""Tools that need something from the client, and tools that run as tasks."""

import asyncio

import mcp_types as types
from mcp.shared.exceptions import MCPError

from coco_mock import weather
from coco_mock.input_requests import missing_capability
from coco_mock.state import Json, is_modern
from coco_mock.tools.base import Call, record, structured, text, tool, typed

FORCE = typed("boolean", "Ask even a client that has not declared the capability.", default=False)
FORM: Json = {"elicitation": {"form": {}}}
PREFERENCES = record(
    "city",
    city=typed("string", title="Home city", default="Oslo"),
    days=typed("integer", title="Days ahead", minimum=1, maximum=10, default=3),
    threshold=typed("number", title="Warn below", default=-2.5),
    units=typed("string", title="Units", enum=["celsius", "fahrenheit"], default="celsius"),
    time=typed(
        "string",
        title="Send at",
        oneOf=[{"const": "am", "title": "Morning"}, {"const": "pm", "title": "Evening"}],
    ),
    skies=typed("array", title="Tell me about", items=typed("string", enum=weather.SKIES)),
    alerts=typed("boolean", title="Send alerts", default=True),
)


async def _ask(call: Call, needs: Json, key: str, method: str, **params: object) -> Json:
    declared = call.ctx.session.check_client_capability(types.ClientCapabilities.model_validate(needs))
    if not declared and not call.arguments.get("force"):
        error = missing_capability(needs)
        raise error if is_modern(call.ctx) else MCPError(types.INVALID_REQUEST, error.message)
    return await call.ask(key, {"method": method, "params": params})


async def _elicit(call: Call, key: str, message: str, schema: Json) -> Json:
    return await _ask(
        call, FORM, key, "elicitation/create", mode="form", message=message, requestedSchema=schema
    )


@tool(record(force=FORCE))
async def ask_form(call: Call) -> Json:
    """Ask for your preferences in a form."""
    return structured(await _elicit(call, "preferences", "How would you like your forecast?", PREFERENCES))


@tool(record(url=typed("string", default="https://weather.example/connect"), force=FORCE))
async def ask_url(call: Call) -> Json:
    """Ask you to visit a web page."""
    params = {"mode": "url", "message": "Connect your weather station.", "url": call["url"]}
    elicitation_id = f"connect-{call.ctx.request_id}"
    if not is_modern(call.ctx):
        params["elicitationId"] = elicitation_id
    answer = await _ask(call, {"elicitation": {"url": {}}}, "visit", "elicitation/create", **params)
    if not is_modern(call.ctx) and answer["action"] == "accept":
        await call.ctx.session.send_elicit_complete(elicitation_id, call.ctx.request_id)
    return structured(answer)


@tool(record(prompt=typed("string", default="Write a haiku about rain."), force=FORCE))
async def ask_model(call: Call) -> Json:
    """Ask the client's language model for a reply."""
    params = {
        "messages": [{"role": "user", "content": {"type": "text", "text": call["prompt"]}}],
        "systemPrompt": "You are a cheerful weather presenter.",
        "maxTokens": 100,
    }
    return structured(await _ask(call, {"sampling": {}}, "reply", "sampling/createMessage", **params))


@tool(record(force=FORCE))
async def ask_roots(call: Call) -> Json:
    """Ask for the client's roots."""
    return structured(await _ask(call, {"roots": {}}, "roots", "roots/list"))


async def _questions(call: Call) -> list[Json]:
    rounds = int(call["rounds"])
    schema = record("answer", answer=typed("string", default="yes"))
    return [
        await _elicit(call, f"round-{n}", f"Question {n} of {rounds}", schema) for n in range(1, rounds + 1)
    ]


@tool(record(rounds=typed("integer", minimum=0, default=2), force=FORCE))
async def ask_rounds(call: Call) -> Json:
    """Ask several questions, one after another."""
    return structured({"answers": await _questions(call)})


SIMULATION = record(
    seconds=typed("number", "How long to work.", minimum=0, default=1),
    rounds=typed("integer", "Questions to ask first.", minimum=0, default=0),
    fail=typed("boolean", "End with a JSON-RPC error.", default=False),
)


@tool(SIMULATION, execution={"taskSupport": "optional"})
async def simulate(call: Call) -> Json:
    """Simulate a storm, as a task if the client can follow one."""
    answers = await _questions(call)
    await asyncio.sleep(call["seconds"])
    if call["fail"]:
        raise MCPError(types.INTERNAL_ERROR, "The simulation diverged.")
    return text("The storm passes north of Oslo.") | {"structuredContent": {"answers": answers}}


@tool(SIMULATION, execution={"taskSupport": "required"})
async def simulate_season(call: Call) -> Json:
    """Simulate a whole season, only ever as a task."""
    return await simulate.handler(call)


TOOLS = [ask_form, ask_url, ask_model, ask_roots, ask_rounds, simulate, simulate_season]
