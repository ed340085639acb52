"""How a tool is declared, called and answered."""

import inspect
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from coco_mock.input_requests import Ask
from coco_mock.state import Context, Json, State

READ_ONLY = {"readOnlyHint": True}


@dataclass
class Call:
    """One call of a tool, as its handler sees it."""

    ctx: Context
    state: State
    tool: "Tool"
    arguments: Json
    ask: Ask

    def __getitem__(self, name: str) -> Any:
        """An argument, or its default."""
        return self.arguments.get(name, self.tool.input_schema["properties"][name].get("default"))


Handler = Callable[[Call], Awaitable[Json]]


@dataclass
class Tool:
    definition: Json
    handler: Handler

    @property
    def name(self) -> str:
        return str(self.definition["name"])

    @property
    def input_schema(self) -> Json:
        return dict(self.definition["inputSchema"])

    @property
    def task_support(self) -> str:
        return str(self.definition.get("execution", {}).get("taskSupport", "forbidden"))

    async def run(self, ctx: Context, state: State, ask: Ask) -> Json:
        arguments = (ctx.params or {}).get("arguments") or {}
        if error := best_match(Draft202012Validator(self.input_schema).iter_errors(arguments)):
            return failure(f"Invalid arguments at {error.json_path}: {error.message}")
        return await self.handler(Call(ctx, state, self, arguments, ask))


def tool(schema: Json | None = None, **fields: Any) -> Callable[[Handler], Tool]:
    """Declare a tool that takes its name and description from the function."""

    def declare(handler: Handler) -> Tool:
        described = {"name": handler.__name__.rstrip("_"), "description": inspect.getdoc(handler)}
        return Tool({**described, "inputSchema": schema or record(), **fields}, handler)

    return declare


def record(*required: str, **properties: Json) -> Json:
    """Build an object schema with these required names and properties."""
    return {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})


def typed(kind: str, description: str = "", **keywords: Any) -> Json:
    """Build a schema of one type."""
    return {"type": kind} | ({"description": description} if description else {}) | keywords


def text(value: str) -> Json:
    return {"content": [{"type": "text", "text": value}]}


def failure(message: str) -> Json:
    return text(message) | {"isError": True}


def structured(value: Json) -> Json:
    return text(json.dumps(value, ensure_ascii=False)) | {"structuredContent": value}
