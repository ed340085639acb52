"""Prompts, and completion of their arguments and of template variables."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mcp.shared.exceptions import MCPError
from mcp_types import INVALID_PARAMS

from coco_mock import weather
from coco_mock.state import Json, State

CHOICES = {
    "city": weather.CITIES,
    "tone": ["cheerful", "formal", "dramatic"],
    "units": ["celsius", "fahrenheit"],
}


@dataclass(frozen=True)
class Prompt:
    description: str
    turns: list[str]
    """Format strings, spoken in turn by the user and the assistant."""
    arguments: Mapping[str, str | None] = field(default_factory=dict)
    """Each argument's default, or None if it is required."""


PROMPTS = {
    "briefing": Prompt(
        "A spoken weather briefing for a city.",
        ["Give a {tone} weather briefing for {city}."],
        {"city": None, "tone": "cheerful"},
    ),
    "packing_list": Prompt(
        "What to pack for a stay.",
        ["What should I pack for {city}?", "How long are you staying?", "{days} days."],
        {"city": None, "days": "3"},
    ),
    "small_talk": Prompt("An opening line about the weather.", ["Say something about the weather."]),
}
POLLEN = {"pollen": Prompt("Advice for hay fever.", ["How do I get through the pollen season?"])}


def _prompts(state: State) -> dict[str, Prompt]:
    return PROMPTS | POLLEN if state.pollen_season else PROMPTS


def listed(state: State) -> list[Json]:
    return [
        {
            "name": name,
            "description": prompt.description,
            "arguments": [
                {"name": key, "required": value is None} for key, value in prompt.arguments.items()
            ],
        }
        for name, prompt in _prompts(state).items()
    ]


def get(name: str, arguments: Mapping[str, str], state: State) -> Json:
    if (prompt := _prompts(state).get(name)) is None:
        raise MCPError(INVALID_PARAMS, f"Unknown prompt: {name}")
    values = {**prompt.arguments, **arguments}
    if missing := [key for key, value in values.items() if value is None]:
        raise MCPError(INVALID_PARAMS, f"Missing required argument: {', '.join(missing)}")
    messages = [
        {
            "role": ("user", "assistant")[index % 2],
            "content": {"type": "text", "text": turn.format_map(values)},
        }
        for index, turn in enumerate(prompt.turns)
    ]
    return {"description": prompt.description, "messages": messages}


def complete(argument: str, prefix: str) -> Json:
    values = [value for value in CHOICES.get(argument, []) if value.lower().startswith(prefix.lower())]
    return {"completion": {"values": values, "total": len(values), "hasMore": False}}
