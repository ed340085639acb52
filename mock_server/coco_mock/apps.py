"""The Apps extension: a map and its two tools, which only a client that declares the extension is shown."""

from coco_mock import weather
from coco_mock.state import Context, Json
from coco_mock.tools.base import READ_ONLY, Call, record, structured, tool, typed

EXTENSION = "io.modelcontextprotocol/ui"
MAP_URI = "ui://weather/map.html"
MAP = {
    "uri": MAP_URI,
    "mimeType": "text/html;profile=mcp-app",
    "text": '<!DOCTYPE html>\n<title>Weather map</title>\n<canvas id="map"></canvas>\n',
    "_meta": {
        "ui": {
            "csp": {"resourceDomains": ["https://tiles.example.com"]},
            "permissions": {"geolocation": {}},
            "prefersBorder": True,
        }
    },
}
_CITY = record("city", city=typed("string", "The city in the middle."))


@tool(_CITY, annotations=READ_ONLY, _meta={"ui": {"resourceUri": MAP_URI}})
async def show_map(call: Call) -> Json:
    """Show a city's weather on a map."""
    return structured({"days": weather.forecast(call["city"], 1, "celsius")})


@tool(_CITY, annotations=READ_ONLY, _meta={"ui": {"resourceUri": MAP_URI, "visibility": ["app"]}})
async def move_map(call: Call) -> Json:
    """Give the map the weather of the city that it was moved to."""
    return await show_map.handler(call)


TOOLS = {each.name: each for each in (show_map, move_map)}


def is_declared(ctx: Context) -> bool:
    capabilities = ctx.session.client_capabilities
    return bool(capabilities and EXTENSION in (capabilities.extensions or {}))
