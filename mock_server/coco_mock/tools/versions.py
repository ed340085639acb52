"""The two versions of the tool list."""

from copy import deepcopy

from coco_mock.state import Json
from coco_mock.tools import basic, content, interactive, runtime
from coco_mock.tools.base import READ_ONLY, Call, Tool, record, structured, tool, typed


@tool(record("city", city=basic.CITY), annotations=READ_ONLY)
async def air_quality(call: Call) -> Json:
    """Air quality index for a city."""
    return structured({"city": call["city"], "index": 2, "rating": "good"})


def tools_of(schema: str) -> dict[str, Tool]:
    every = [*basic.TOOLS, *content.TOOLS, *runtime.TOOLS, *interactive.TOOLS]
    tools = {each.name: deepcopy(each) for each in every}
    if schema == "v2":
        # Breaking.
        tools["forecast"].definition["inputSchema"]["properties"]["days"]["maximum"] = 7
        del tools["siren"]
        # Compatible.
        tools["echo"].definition["inputSchema"]["properties"]["tag"] = typed("string")
        tools[air_quality.name] = air_quality
        # Cosmetic.
        tools["stations"].definition["description"] = "List the weather stations in the network."
    return tools
