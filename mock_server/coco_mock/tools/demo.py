"""Defines the demo's short list of tools, with a pair that creates a record and gets it back."""

import secrets
import traceback
from copy import deepcopy

from coco_mock import weather
from coco_mock.state import Json
from coco_mock.tools import basic
from coco_mock.tools.base import READ_ONLY, Call, Tool, failure, record, structured, tool, typed

WATCH = record(
    "id",
    "city",
    "below",
    "coldNights",
    id=typed("string"),
    city=typed("string"),
    below=typed("number"),
    coldNights=typed("integer"),
)


@tool(
    record("city", city=basic.CITY, below=typed("number", "The limit, in °C.", default=0)),
    outputSchema=record("id", id=typed("string")),
    annotations={"readOnlyHint": False, "destructiveHint": False},
)
async def create_watch(call: Call) -> Json:
    """Watch a city for cold nights. Give the `id` that this returns to `get_watch`."""
    watch_id = f"W-{secrets.token_hex(3)}"
    call.state.watches[watch_id] = {"id": watch_id, "city": call["city"], "below": call["below"]}
    return structured({"id": watch_id})


@tool(record("id", id=typed("string", "From `create_watch`.")), outputSchema=WATCH, annotations=READ_ONLY)
async def get_watch(call: Call) -> Json:
    """Get a watch, with the number of cold nights in the next week."""
    try:
        watch = call.state.watches[call["id"]]
    except KeyError:
        # Real servers log like this, and the tutorial shows what Coco makes of it.
        traceback.print_exc()
        return failure(f"There is no watch {call['id']}. Make one with create_watch.")
    nights = sum(day["low"] < watch["below"] for day in weather.forecast(watch["city"], 7))
    return structured(watch | {"coldNights": nights})


def demo_tools(tools: dict[str, Tool]) -> dict[str, Tool]:
    """Choose the demo's tools from the full list, in the order of the tutorial."""
    tools = tools | {each.name: each for each in (create_watch, get_watch)}
    stations = tools["stations"] = deepcopy(tools["stations"])
    # The fuzzer asks for the maximum, and a million rows take half of the time that it waits.
    stations.input_schema["properties"]["n"]["maximum"] = 10_000
    names = ["forecast", "stations", "create_watch", "get_watch", "alerts", "chart", "report", "plan_trip"]
    return {name: tools[name] for name in names}
