"""Resources and resource templates."""

import base64
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mcp.shared.uri_template import UriTemplate

from coco_mock import weather
from coco_mock.state import Json, State

LIVE_URI = "weather://live"
JSON = "application/json"


@dataclass(frozen=True)
class Resource:
    uri: str
    name: str
    mime_type: str
    description: str
    render: Callable[..., str | bytes]
    """Takes a template's variables by name."""

    def definition(self, uri_key: str) -> Json:
        return {
            uri_key: self.uri,
            "name": self.name,
            "mimeType": self.mime_type,
            "description": self.description,
        }

    def contents(self, uri: str, **variables: Any) -> Json:
        body = self.render(**variables)
        payload = {"text": body} if isinstance(body, str) else {"blob": base64.b64encode(body).decode()}
        return {"uri": uri, "mimeType": self.mime_type, **payload}


def _stations() -> str:
    return json.dumps([weather.station(number) for number in range(5)])


def _forecast(city: str, days: str = "3", units: str = "celsius") -> str:
    return json.dumps(
        {"city": city, "units": units, "days": weather.forecast(city, min(int(days), 10), units)}
    )


TEMPLATES = [
    Resource("weather://report/{city}", "report", "text/markdown", "A report for any city.", weather.report),
    Resource(
        "weather://forecast/{city}{?days,units}", "forecast", JSON, "A forecast for any city.", _forecast
    ),
]


def _resources(state: State) -> list[Resource]:
    def resource(name: str, mime_type: str, description: str, render: Callable[[], str | bytes]) -> Resource:
        return Resource(f"weather://{name}", name, mime_type, description, render)

    readings = state.counts["readings"]
    found = [
        resource("about", "text/plain", "What this server is.", lambda: "Invented weather for any city.\n"),
        resource("report.md", "text/markdown", "Today's report for Oslo.", lambda: weather.report("Oslo")),
        resource("stations.json", JSON, "The nearest stations.", _stations),
        resource("chart.png", "image/png", "Ten days in Oslo.", lambda: weather.chart("Oslo")),
        resource("radar.bin", "application/octet-stream", "A raw radar sweep.", lambda: bytes(range(256))),
        resource("live", JSON, "Changes with each take_reading.", lambda: json.dumps({"reading": readings})),
    ]
    if state.pollen_season:
        found.append(resource("pollen", "text/plain", "Today's pollen count.", lambda: "Birch: high.\n"))
    return found


def listed(state: State) -> list[Json]:
    return [resource.definition("uri") for resource in _resources(state)]


def read(uri: str, state: State) -> Json:
    """Raises ValueError if there is no such resource."""
    for resource in _resources(state):
        if resource.uri == uri:
            return resource.contents(uri)
    for template in TEMPLATES:
        if (variables := UriTemplate.parse(template.uri).match(uri)) is not None:
            return template.contents(uri, **variables)
    raise ValueError(f"Resource not found: {uri}")
