"""One tool for each kind of content, and for each kind of failure."""

import base64
import json

from mcp.shared.exceptions import MCPError

from coco_mock import resources, weather
from coco_mock.state import Json
from coco_mock.tools.base import READ_ONLY, Call, failure, record, structured, text, tool, typed
from coco_mock.tools.basic import CITY

ANY_CITY = record(city=CITY | {"default": "Oslo"})


def _media(mime_type: str, data: bytes) -> Json:
    kind = mime_type.partition("/")[0]
    return {"content": [{"type": kind, "mimeType": mime_type, "data": base64.b64encode(data).decode()}]}


@tool(ANY_CITY, annotations=READ_ONLY)
async def summary(call: Call) -> Json:
    """Today's weather in one sentence."""
    today = weather.forecast(call["city"], 1)[0]
    return text(f"{call['city']}: {today['sky']}, from {today['low']} to {today['high']} °C.")


@tool(ANY_CITY, annotations=READ_ONLY)
async def observation(call: Call) -> Json:
    """The latest observation, as JSON inside text."""
    return text(json.dumps({"city": call["city"], "observed": weather.forecast(call["city"], 1)[0]}))


@tool(ANY_CITY, annotations=READ_ONLY)
async def report(call: Call) -> Json:
    """A three-day report in Markdown."""
    return text(weather.report(call["city"]))


@tool(ANY_CITY, annotations=READ_ONLY)
async def chart(call: Call) -> Json:
    """Ten days of highs and lows as a picture."""
    return _media("image/png", weather.chart(call["city"]))


@tool(annotations=READ_ONLY)
async def siren(call: Call) -> Json:
    """The sound of a storm warning."""
    return _media("audio/wav", weather.siren())


@tool(annotations=READ_ONLY)
async def attachments(call: Call) -> Json:
    """A text file and a binary file, embedded in the result."""
    uris = ["weather://about", "weather://radar.bin"]
    return {"content": [{"type": "resource", "resource": resources.read(uri, call.state)} for uri in uris]}


@tool(annotations=READ_ONLY)
async def links(call: Call) -> Json:
    """Links to the server's resources."""
    return {"content": [{"type": "resource_link", **each} for each in resources.listed(call.state)]}


@tool()
async def fail(call: Call) -> Json:
    """Report a tool error."""
    return failure("The station is offline.")


@tool(record(code=typed("integer", default=-32603)))
async def rpc_error(call: Call) -> Json:
    """Answer with a JSON-RPC error."""
    raise MCPError(int(call["code"]), "The satellite link is down.", {"retryAfterSeconds": 30})


@tool(outputSchema=record("temperature", temperature=typed("number")))
async def bad_output(call: Call) -> Json:
    """Return a result that breaks its own output schema."""
    return structured({"temperature": "mild"})


TOOLS = [summary, observation, report, chart, siren, attachments, links, fail, rpc_error, bad_output]
