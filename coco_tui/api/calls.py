"""Calls a tool: lists it, types and validates its arguments, sends them and checks the result."""

from collections.abc import Callable, Mapping
from importlib import import_module
from itertools import islice
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from coco_tui.client import tool_validation
from coco_tui.client.calls import CALL_TOOL, Call, Outcome
from coco_tui.client.connection import Connection
from coco_tui.client.tool_list import list_tools_before
from coco_tui.errors import CocoError
from coco_tui.schema.errors import UnusableSchema
from coco_tui.util.jsonvalue import Json, JsonObject, dumps, format_path

if TYPE_CHECKING:
    from coco_tui.schema.file_values import ArgumentFile

_MOST_FORMAT_WARNINGS = 10

Warn = Callable[[str], None]


def refuse_violations(
    connection: Connection, definition: JsonObject, values: Json, warn: Warn, noun: str
) -> bool:
    """Raise a CocoError if the arguments break the input schema. Return False if that schema is unusable."""
    try:
        found = tool_validation.argument_violations(definition, values)
    except UnusableSchema as error:
        warn(f"the arguments are not checked: {error.message}")
        return False
    if found:
        lines = connection.masker.text("\n".join(map(tool_validation.describe, found)))
        hint = "To send them anyway, add --no-validate."
        raise CocoError(f"the arguments break the {noun}'s schema\n{lines}", hint)
    return True


class ToolCall(NamedTuple):
    """A call of a tool, as a user gave it."""

    name: str
    arguments: Json
    # More arguments, as text or files that the tool's schema gives a type.
    texts: Mapping[str, "str | ArgumentFile"] = MappingProxyType({})
    validate: bool = True
    as_task: bool = False
    timeout: float | None = None

    def load_libraries(self) -> None:
        """Import what `prepare` needs, which costs nothing while a server is starting."""
        if self.texts:
            import_module("coco_tui.schema.typed_arguments")
        if self.validate:
            import_module("coco_tui.schema.fast_validation")

    async def prepare(self, connection: Connection, warn: Warn) -> Call:
        """Return the request to send. Raises a CocoError if the arguments break the tool's schema."""
        session, values = connection.live, self.arguments
        await list_tools_before(connection, CALL_TOOL, always=self.validate or bool(self.texts))
        if "tools" in session.lists:
            self._warn_if_unlisted(connection, warn)
        definition = session.tool(self.name)
        if self.texts:
            from coco_tui.schema.typed_arguments import typed_values

            values = typed_values(definition.get("inputSchema"), self.texts, values)
        if self.validate:
            self._check_arguments(connection, definition, values, warn)
        return Call(CALL_TOOL, self.name, values, self.timeout, self.as_task, sends_null=values is None)

    def check_result(self, definition: JsonObject, outcome: Outcome, warn: Warn) -> None:
        """Warn of each way in which the result breaks the tool's output schema."""
        if outcome.result is not None and self.validate:
            for problem in tool_validation.output_problems(definition, outcome.result):
                warn(f"the result breaks the output schema: {problem}")

    def _warn_if_unlisted(self, connection: Connection, warn: Warn) -> None:
        listing = connection.live.lists["tools"]
        if listing.find(self.name):
            return
        if listing.failure:
            warn(f"the arguments are not checked: {listing.failure.headline}")
            return
        from difflib import get_close_matches

        similar = get_close_matches(self.name, [item.key for item in listing.items])
        guess = f"; did you mean {' or '.join(similar)}?" if similar else ""
        warn(f"the server lists no tool named {self.name}{guess}")

    def _check_arguments(
        self, connection: Connection, definition: JsonObject, values: Json, warn: Warn
    ) -> None:
        if not refuse_violations(connection, definition, values, warn, "tool"):
            return
        if '"format"' in dumps(schema := definition.get("inputSchema")):
            from coco_tui.schema.formats import format_problems

            for path, problem in islice(format_problems(schema, values), _MOST_FORMAT_WARNINGS):
                warn(f"{format_path(path)} is {problem}")
