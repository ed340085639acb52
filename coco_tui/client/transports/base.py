"""Defines the interface between a transport and the channel that uses it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Protocol

from coco_tui.client.failures import Failure
from coco_tui.protocol.frames import TransportKind
from coco_tui.util.jsonvalue import Json, JsonObject
from coco_tui.wire.recorder import Recorder

STDERR_EXCERPT = 2**13


class TransportListener(Protocol):
    """Receives a transport's messages, failures and warnings."""

    recorder: Recorder

    def receive(self, raw: bytes, arrived: int, awaited: list[Json] | None = None) -> list[JsonObject]:
        """Handle one frame, or text that is not one, and return the messages in it.

        `arrived` is the `time_ns` at which its last byte was read. `awaited` holds the ids that it can
        answer, where the transport knows them.
        """

    def refuse_oversized(self, beginning: bytes) -> None: ...

    def is_waiting(self, request_id: Json) -> bool: ...

    def fail(self, request_id: Json, failure: Failure) -> None: ...

    def on_connection_lost(self, failure: Failure) -> None:
        """Report that the connection is gone."""

    def warn(self, observation: str, fact: str) -> None:
        """Report a server fault that does not end the connection."""

    def paused(self) -> AbstractContextManager[None]:
        """Stop every timeout while a person answers."""


class Transport(ABC):
    """Carries frames to and from one server."""

    kind: TransportKind
    # HTTP repeats these on each request, once the handshake has settled them.
    revision = ""
    session_id = ""
    # How many bytes the server has written to stderr.
    stderr_size = 0

    def __init__(self, link: TransportListener) -> None:
        self._link = link

    @abstractmethod
    async def open(self) -> None: ...

    @abstractmethod
    def send(self, raw: bytes, awaited: list[Json], headers: Mapping[str, str]) -> None:
        """Start sending without waiting. If that fails, so do the requests with the `awaited` ids."""

    @abstractmethod
    async def close(self) -> dict[str, str]:
        """End the connection, and return the details for the log's disconnect event."""

    def session_headers(self) -> dict[str, str]:
        """Return the headers that each HTTP request carries after the handshake."""
        return {}

    def stderr_since(self, size: int, most: int = STDERR_EXCERPT) -> str:
        """Return the last `most` bytes that the server wrote to stderr since `stderr_size` was `size`."""
        return ""

    def stderr_tail(self) -> str:
        """Return the end of the server's stderr, as evidence of why it failed."""
        return ""

    async def flush(self) -> None:  # noqa: B027
        """Wait until the notifications sent so far cannot be overtaken."""

    async def listen(self) -> None:  # noqa: B027
        """Start receiving messages that belong to no request."""

    def abandon(self, request_id: Json, grace: float) -> None:  # noqa: B027
        """After `grace` seconds, stop reading this request's own stream."""
