"""Sends the request of `call`, `read`, `prompt` or `send`. It is imported while a stdio server starts."""

from collections.abc import Awaitable, Callable
from importlib import import_module

from coco_tui.api import connections
from coco_tui.api.calls import ToolCall
from coco_tui.cli.invocation import Invocation
from coco_tui.cli.outcomes import perform, report
from coco_tui.client.calls import CALL_TOOL, GET_PROMPT, READ_RESOURCE, Call, Outcome
from coco_tui.client.connection import Connection
from coco_tui.client.tool_list import list_tools_before
from coco_tui.config.setting_syntax import is_url
from coco_tui.util.jsonvalue import Json

# What a pipe is sure to take without waiting for its reader.
_PIPE_BYTES = 2**12


def call_tool(invocation: Invocation, source: str, tool_call: ToolCall) -> int:
    async def exchange(connection: Connection) -> Outcome:
        request = await tool_call.prepare(connection, invocation.warn)
        definition = connection.live.tool(tool_call.name)
        outcome = await perform(invocation, connection, "Calling", request)
        tool_call.check_result(definition, outcome, invocation.warn)
        return outcome

    return _exchange(invocation, source, exchange, tool_call.load_libraries)


def read_resource(invocation: Invocation, source: str, uri: str) -> int:
    request = Call(READ_RESOURCE, uri)
    return _exchange(
        invocation, source, lambda connection: perform(invocation, connection, "Reading", request)
    )


def get_prompt(invocation: Invocation, source: str, name: str, arguments: Json) -> int:
    request = Call(GET_PROMPT, name, arguments)
    return _exchange(
        invocation, source, lambda connection: perform(invocation, connection, "Getting", request)
    )


def send_message(
    invocation: Invocation, source: str, method: str | None, params: Json, notify: bool, raw: str | None
) -> int:
    """Send the `raw` frame, or else `method` with `params`."""

    async def exchange(connection: Connection) -> Outcome:
        if CALL_TOOL in (raw or method or ""):
            await list_tools_before(connection, CALL_TOOL, is_verbatim=True)
        if raw is not None:
            invocation.console.status("Sending", "one frame")
            return await connection.send_frame(raw)
        assert method is not None
        if notify or method.startswith("notifications/"):
            invocation.console.status("Sending", method)
            return await connection.send_notification(method, params)
        return await perform(invocation, connection, "Sending", Call(method, arguments=params))

    return _exchange(invocation, source, exchange)


def _exchange(
    invocation: Invocation,
    source: str,
    exchange: Callable[[Connection], Awaitable[Outcome]],
    meanwhile: Callable[[], None] | None = None,
) -> int:
    async def work() -> int | Outcome:
        async with connections.connected(invocation, source, meanwhile=meanwhile) as connection:
            outcome = await exchange(connection)
            # A pager can hold up a long result for ever, and signals with it, so the server goes first.
            return outcome if len(outcome.raw) > _PIPE_BYTES else report(invocation, outcome)

    if is_url(source):
        # The connection would start a thread for this, in case there is a screen to keep alive.
        import_module("httpx2")
    ending = invocation.run(work())
    return report(invocation, ending) if isinstance(ending, Outcome) else ending
