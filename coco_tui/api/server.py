"""A connected server and its results, as the Python API gives them."""

import asyncio
import os
from collections.abc import Callable, Coroutine, Mapping
from concurrent import futures
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from coco_tui.api.calls import ToolCall
from coco_tui.api.event_loop import Job
from coco_tui.api.extensions import require
from coco_tui.api.keywords import has_keyword_hints, keyword_hints
from coco_tui.api.options import as_json, read_options
from coco_tui.client.call_stderr import run_with_stderr
from coco_tui.client.calls import GET_PROMPT, READ_RESOURCE, Call, Outcome, Status
from coco_tui.client.connection import Connection
from coco_tui.client.content import parts_of
from coco_tui.errors import CocoError
from coco_tui.protocol.primitives import EVENTS, SKILLS
from coco_tui.schema.arguments import prompt_arguments
from coco_tui.util.jsonvalue import JsonError, JsonObject, as_object, dumps, loads
from coco_tui.util.text import clip, milliseconds, sanitize_block

if TYPE_CHECKING:
    from coco_tui.api.events import AsyncEventStream, EventStream

T = TypeVar("T")
Arguments = Mapping[str, Any] | None


@dataclass(frozen=True, repr=False)
class Result:
    """What a tool, resource or prompt returned."""

    # The `result` member of the reply, as the server sent it.
    raw: dict[str, Any]
    elapsed_ms: float
    # What a stdio server wrote to stderr during the call.
    stderr: str = ""
    # What was amiss without being an error, such as a result that breaks the output schema.
    warnings: tuple[str, ...] = ()

    @property
    def is_error(self) -> bool:
        """Whether the tool reported an error."""
        return self.raw.get("isError") is True

    @cached_property
    def text(self) -> str:
        """The text parts, joined by line feeds."""
        return "\n".join(part.body for part in parts_of(self.raw) if part.kind == "text")

    @cached_property
    def data(self) -> Any:
        """The structured content; or else the JSON in the text; or else None."""
        if (structured := self.raw.get("structuredContent")) is not None:
            return structured
        try:
            return loads(self.text)
        except JsonError:
            return None

    def __repr__(self) -> str:
        return f"<Result is_error={self.is_error} text={clip(self.text, 200)!r}>"


@dataclass(frozen=True)
class App:
    """The HTML resource of an MCP App."""

    uri: str
    html: str = field(repr=False)
    # Its `_meta.ui`, with members such as `csp` and `permissions`.
    settings: dict[str, Any]
    # What lint finds in it.
    warnings: tuple[str, ...] = ()


class _Declarations:
    """What a connected server declares. A list that could not be read raises its CocoError."""

    _connection: Connection

    @property
    def info(self) -> dict[str, Any]:
        """The server's name and version."""
        return self._connection.live.handshake_result.server_info

    @property
    def tools(self) -> list[dict[str, Any]]:
        return self._list("tools")

    @property
    def resources(self) -> list[dict[str, Any]]:
        return self._list("resources")

    @property
    def resource_templates(self) -> list[dict[str, Any]]:
        return self._list("resourceTemplates")

    @property
    def prompts(self) -> list[dict[str, Any]]:
        return self._list("prompts")

    @property
    def skills(self) -> list[dict[str, Any]]:
        with keyword_hints():
            require(self._connection, SKILLS)
        return self._list("skills")

    @property
    def events(self) -> list[dict[str, Any]]:
        """The event types."""
        with keyword_hints():
            require(self._connection, EVENTS)
        return self._list("events")

    @keyword_hints()
    def _list(self, kind: str) -> list[dict[str, Any]]:
        listing = self._connection.lists[kind]
        if listing.failure:
            raise listing.failure
        # A copy, since validation reads the original.
        return list(loads(dumps(listing.entries)))


class AsyncServer(_Declarations):
    """A connected server, from `aconnect`."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @has_keyword_hints
    async def call(
        self, tool: str, arguments: Arguments = None, *, validate: bool = True, timeout: float | None = None
    ) -> Result:
        """Call a tool. With `validate`, the arguments and the result are checked against its schemas."""
        connection, warnings = self._connection, list[str]()
        tool_call = ToolCall(tool, _object(arguments), validate=validate, timeout=_seconds(timeout))
        request = await tool_call.prepare(connection, warnings.append)
        definition = connection.live.tool(tool)
        outcome, stderr = await run_with_stderr(connection, request)
        tool_call.check_result(definition, outcome, warnings.append)
        return self._result(outcome, stderr, *warnings)

    @has_keyword_hints
    async def read(self, uri: str, *, timeout: float | None = None) -> Result:
        """Read a resource."""
        request = Call(READ_RESOURCE, uri, timeout=_seconds(timeout))
        return self._result(*await run_with_stderr(self._connection, request))

    @has_keyword_hints
    async def prompt(self, name: str, arguments: Arguments = None, *, timeout: float | None = None) -> Result:
        """Get a prompt. Its arguments are sent as strings."""
        request = Call(GET_PROMPT, name, prompt_arguments(_object(arguments)), _seconds(timeout))
        return self._result(*await run_with_stderr(self._connection, request))

    @has_keyword_hints
    async def read_skill(self, uri: str) -> bytes:
        """Read a skill's file, by its URI or as NAME or NAME/PATH. One that fails verification raises."""
        from coco_tui.client.skills import find_file, read_file

        require(self._connection, SKILLS)
        found = await read_file(self._connection, *await find_file(self._connection, uri))
        if found.faults:
            facts = "\n".join(fault.fact for fault in found.faults)
            raise CocoError(self._connection.masker.text(f"{found.file.uri} fails verification\n{facts}"))
        return found.data

    @has_keyword_hints
    async def app(self, tool: str) -> App:
        """Read the App that shows a tool's results."""
        from coco_tui.client.apps import read_app
        from coco_tui.contract.apps import resource_uri

        if not (uri := resource_uri(self._connection.live.tool(tool))):
            hint = 'A server may list its Apps only with capabilities=["apps"].'
            raise CocoError(f"the server lists no tool named {tool} that has an App", hint)
        found = await read_app(self._connection, uri)
        facts = tuple(self._connection.masker.text(fault.fact) for fault in found.faults)
        if found.html is None:
            raise CocoError(facts[0])
        return App(uri, found.html, found.settings, facts)

    @has_keyword_hints
    async def follow(
        self,
        name: str,
        arguments: Arguments = None,
        *,
        mode: Literal["stream", "poll"] | None = None,
        cursor: str | None = None,
        validate: bool = True,
    ) -> "AsyncEventStream":
        """Follow an event type from now, or from `cursor`. It returns once the server has agreed."""
        from coco_tui.api.events import AsyncEventStream

        return await AsyncEventStream(self._connection, name, _object(arguments), cursor)._open(
            mode, validate
        )

    @has_keyword_hints
    async def subscribe_webhook(
        self,
        name: str,
        url: str,
        arguments: Arguments = None,
        *,
        secret: str | None = None,
        cursor: str | None = None,
        ttl: float | None = None,
    ) -> dict[str, Any]:
        """Subscribe or renew a webhook. Return the server's grant with the secret, given or made."""
        from coco_tui.client import events

        secret = secret or events.new_secret()
        request = events.subscribe_call(name, _object(arguments), url, secret, cursor, ttl)
        return await self._manage_webhook(name, request) | {"secret": secret}

    @has_keyword_hints
    async def unsubscribe_webhook(self, name: str, url: str, arguments: Arguments = None) -> None:
        """End the webhook that has this address and these arguments."""
        from coco_tui.client import events

        await self._manage_webhook(name, events.unsubscribe_call(name, _object(arguments), url))

    async def _manage_webhook(self, name: str, request: Call) -> dict[str, Any]:
        from coco_tui.api.events import find_event_type, manage_webhook

        await find_event_type(self._connection, name)
        return await manage_webhook(self._connection, request)

    @has_keyword_hints
    async def snapshot(self) -> dict[str, Any]:
        """Read the lists again, and return the contract as the `snapshot` command writes it."""
        session = self._connection.live
        await self._connection.load_lists()
        return as_object(loads(dumps(self._connection.snapshot(session).to_json())))

    def _result(self, outcome: Outcome, stderr: str, *warnings: str) -> Result:
        mask = self._connection.masker.text
        if outcome.failure:
            raise outcome.failure
        if outcome.status is Status.RPC_ERROR:
            raise CocoError(mask("\n".join(filter(None, [outcome.problem, stderr]))))
        return Result(
            outcome.result, milliseconds(outcome.elapsed), stderr and mask(stderr), tuple(map(mask, warnings))
        )


class Server(_Declarations):
    """A connected server, from `connect`. Any thread may use it."""

    def __init__(self, opening: AbstractAsyncContextManager[AsyncServer]) -> None:
        opened: futures.Future[AsyncServer] = futures.Future()

        async def hold_open() -> None:
            async with opening as server:
                opened.set_result(server)
                await asyncio.Event().wait()

        self._process_id = os.getpid()
        self._job = Job(hold_open())
        try:
            either: list[futures.Future[Any]] = [opened, self._job.future]
            futures.wait(either, return_when=futures.FIRST_COMPLETED)
            if not opened.done():
                self._job.result()
        except BaseException:
            self._job.stop()
            raise
        self._server = opened.result()
        self._connection = self._server._connection

    def call(
        self, tool: str, arguments: Arguments = None, *, validate: bool = True, timeout: float | None = None
    ) -> Result:
        """Call a tool. With `validate`, the arguments and the result are checked against its schemas."""
        return self._run(lambda: self._server.call(tool, arguments, validate=validate, timeout=timeout))

    def read(self, uri: str, *, timeout: float | None = None) -> Result:
        """Read a resource."""
        return self._run(lambda: self._server.read(uri, timeout=timeout))

    def prompt(self, name: str, arguments: Arguments = None, *, timeout: float | None = None) -> Result:
        """Get a prompt. Its arguments are sent as strings."""
        return self._run(lambda: self._server.prompt(name, arguments, timeout=timeout))

    def read_skill(self, uri: str) -> bytes:
        """Read a skill's file, by its URI or as NAME or NAME/PATH. One that fails verification raises."""
        return self._run(lambda: self._server.read_skill(uri))

    def app(self, tool: str) -> App:
        """Read the App that shows a tool's results."""
        return self._run(lambda: self._server.app(tool))

    def follow(
        self,
        name: str,
        arguments: Arguments = None,
        *,
        mode: Literal["stream", "poll"] | None = None,
        cursor: str | None = None,
        validate: bool = True,
    ) -> "EventStream":
        """Follow an event type from now, or from `cursor`. It returns once the server has agreed."""
        from coco_tui.api.events import EventStream

        opening = partial(self._server.follow, name, arguments, mode=mode, cursor=cursor, validate=validate)
        return EventStream(self._run(opening), self._run)

    def subscribe_webhook(
        self,
        name: str,
        url: str,
        arguments: Arguments = None,
        *,
        secret: str | None = None,
        cursor: str | None = None,
        ttl: float | None = None,
    ) -> dict[str, Any]:
        """Subscribe or renew a webhook. Return the server's grant with the secret, given or made."""
        subscribe = self._server.subscribe_webhook
        return self._run(lambda: subscribe(name, url, arguments, secret=secret, cursor=cursor, ttl=ttl))

    def unsubscribe_webhook(self, name: str, url: str, arguments: Arguments = None) -> None:
        """End the webhook that has this address and these arguments."""
        self._run(lambda: self._server.unsubscribe_webhook(name, url, arguments))

    def snapshot(self) -> dict[str, Any]:
        """Read the lists again, and return the contract as the `snapshot` command writes it."""
        return self._run(self._server.snapshot)

    def close(self) -> None:
        """Disconnect, and return once a stdio server's processes are gone."""
        self._job.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if os.getpid() != self._process_id:
            raise CocoError("this server was connected in another process", "Connect again after a fork.")
        return Job(work()).result()


def is_connected(server: Server) -> bool:
    return server._connection.is_connected


def watch_stderr(server: Server) -> Callable[[], str]:
    """Return a function that gives the end of what the server has written to stderr from now on, masked."""
    connection = server._connection
    transport = connection.live.channel.transport
    start = transport.stderr_size

    async def read() -> str:
        return sanitize_block(connection.masker.strict.text(transport.stderr_since(start)))

    return lambda: Job(read()).result()


def _object(arguments: Arguments) -> JsonObject:
    if arguments is not None and not isinstance(arguments, Mapping):
        raise CocoError(f"the arguments must be a dict, not {type(arguments).__name__}")
    return as_object(as_json("the arguments", arguments))


def _seconds(timeout: float | None) -> float | None:
    if timeout is not None and not 0 < read_options({"timeout": timeout})["timeout"] < float("inf"):
        raise CocoError("a timeout must be a number of seconds above zero")
    return timeout
