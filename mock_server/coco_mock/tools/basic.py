"""The everyday tools, which come first in the list."""

from coco_mock import weather
from coco_mock.state import Json
from coco_mock.tools.base import READ_ONLY, Call, record, structured, text, tool, typed

CITY = typed("string", "Name of the city, such as Oslo.")
UNITS = typed("string", "Temperature scale.", enum=["celsius", "fahrenheit"], default="celsius")
DAY = record(
    *("date", "high", "low", "sky"),
    date=typed("string", format="date"),
    high=typed("number"),
    low=typed("number"),
    sky=typed("string", enum=weather.SKIES),
)


@tool(
    record(
        "city",
        city=CITY,
        days=typed("integer", "How many days ahead.", minimum=1, maximum=10, default=3),
        units=UNITS,
    ),
    outputSchema=record(
        "city", "units", "days", city=typed("string"), units=typed("string"), days=typed("array", items=DAY)
    ),
    annotations=READ_ONLY,
)
async def forecast(call: Call) -> Json:
    """Daily forecast for a city."""
    days = weather.forecast(call["city"], int(call["days"]), call["units"])
    return structured({"city": call["city"], "units": call["units"], "days": days})


@tool(
    record(region=typed("string", "Only this region.", enum=[alert["region"] for alert in weather.ALERTS])),
    annotations=READ_ONLY,
)
async def alerts(call: Call) -> Json:
    """Weather warnings now in force."""
    return structured(
        {"alerts": [each for each in weather.ALERTS if call["region"] in (None, each["region"])]}
    )


@tool(
    record(n=typed("integer", "How many stations.", minimum=0, maximum=1_000_000, default=5)),
    annotations=READ_ONLY,
)
async def stations(call: Call) -> Json:
    """List the measuring stations."""
    return structured({"stations": [weather.station(number) for number in range(int(call["n"]))]})


@tool(record("a", "b", a=typed("number"), b=typed("number")), annotations=READ_ONLY)
async def add(call: Call) -> Json:
    """Add two numbers."""
    return text(str(call["a"] + call["b"]))


@tool(record(message=typed("string")) | {"additionalProperties": True}, annotations=READ_ONLY)
async def echo(call: Call) -> Json:
    """Return the arguments as they arrived."""
    return structured(call.arguments)


PLACE = {"$ref": "#/$defs/place"}
TRIP = record(
    "name",
    "start",
    name=typed("string", "What to call the trip.", minLength=1),
    start=PLACE | {"description": "Where it begins."},
    stops=typed(
        "array",
        "Places on the way.",
        items=record("place", place=PLACE, nights=typed("integer", minimum=1, default=1)),
    ),
    travel={
        "description": "How to get around.",
        "oneOf": [
            {"title": "Train"} | record("mode", mode={"const": "train"}, sleeper=typed("boolean")),
            {"title": "Bicycle"} | record("mode", "km", mode={"const": "bicycle"}, km=typed("number")),
        ],
    },
    avoid=typed(
        "array", "Weather to stay out of.", items=typed("string", enum=weather.SKIES), uniqueItems=True
    ),
    packing=typed("object", "How many of each thing.", additionalProperties=typed("integer")),
    budget={"description": "In euros; null for no limit.", "anyOf": [typed("number"), typed("null")]},
    units=UNITS,
    flexible=typed("boolean", "Whether the dates may move.", default=False),
) | {
    "$defs": {
        "place": record(
            "city",
            city=CITY,
            position=record("lat", "lon", lat=typed("number"), lon=typed("number")),
        )
    }
}


@tool(TRIP)
async def plan_trip(call: Call) -> Json:
    """Plan a trip around the weather."""
    return structured({"trip": call.arguments, "firstDay": weather.forecast(call["start"]["city"], 1)[0]})


TOOLS = [forecast, alerts, stations, add, echo, plan_trip]
