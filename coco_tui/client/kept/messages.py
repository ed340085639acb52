"""The messages between a kept session and an attached client: a JSON header, and a frame's own bytes."""

import asyncio
import socket
import struct
from contextlib import suppress

from coco_tui.client.failures import Failure, HttpFailure, Step
from coco_tui.util.jsonvalue import Json, JsonObject, dumps, loads

# Raise it whenever a message changes. A session outlives an upgrade of Coco.
VERSION = 2
_SIZES = struct.Struct("!II")
_READ_BUFFER = 2**20

Message = tuple[JsonObject, bytes]


def encode(kind: str, body: bytes = b"", /, **fields: Json) -> bytes:
    header = dumps({"kind": kind, **fields}).encode()
    return b"".join((_SIZES.pack(len(header), len(body)), header, body))


def read_header(peer: socket.socket) -> JsonObject:
    """Read one message that has no body from a blocking socket. Raises EOFError if it is closed."""

    def read(size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (part := peer.recv(size - len(data))):
                raise EOFError
            data += part
        return data

    header: JsonObject = loads(read(_SIZES.unpack(read(_SIZES.size))[0]))
    return header


class Link:
    """One end of an attached client's socket."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    @classmethod
    async def over(cls, peer: socket.socket) -> "Link":
        return cls(*await asyncio.open_unix_connection(sock=peer, limit=_READ_BUFFER))

    @property
    def unsent(self) -> int:
        return self._writer.transport.get_write_buffer_size()

    def send(self, kind: str, body: bytes = b"", /, **fields: Json) -> None:
        if not self._writer.is_closing():
            self._writer.write(encode(kind, body, **fields))

    async def receive(self) -> Message | None:
        """Return the next message, or None once the other end has gone."""
        try:
            header, body = _SIZES.unpack(await self._reader.readexactly(_SIZES.size))
            return loads(await self._reader.readexactly(header)), await self._reader.readexactly(body)
        except (EOFError, OSError):
            return None

    async def close(self, seconds: float = 1) -> None:
        """Close it, giving the other end this long to take what is unsent."""
        self._writer.close()
        with suppress(OSError):
            async with asyncio.timeout(seconds):
                await self._writer.wait_closed()
        if self.unsent:
            self._writer.transport.abort()


def failure_to_json(failure: Failure) -> JsonObject:
    document: JsonObject = {"words": [failure.step.value, failure.message, failure.hint, failure.evidence]}
    if isinstance(failure, HttpFailure):
        document["http"] = [failure.status, dict(failure.headers), failure.rpc_error]
    return document


def failure_from_json(document: JsonObject) -> Failure:
    step, message, hint, evidence = document["words"]
    if "http" not in document:
        return Failure(Step(step), message, hint, evidence)
    status, headers, rpc_error = document["http"]
    failure = HttpFailure(Step(step), message, hint, evidence, status, headers)
    failure.rpc_error = rpc_error
    return failure
