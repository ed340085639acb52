"""Serves one client on stdin and stdout, one message per line."""

import asyncio
import os
import stat
from contextlib import suppress

from coco_tui.protocol.frames import INVALID_REQUEST, PARSE_ERROR
from coco_tui.protocol.lines import LineSplitter
from coco_tui.serving.service import Service
from coco_tui.serving.session import DROPPED, Reply, ServerSession
from coco_tui.util import limits
from coco_tui.util.jsonvalue import Json, JsonError, dumps, loads
from coco_tui.util.text import format_size

_READ_BYTES = 2**18
# How long replies may take after stdin closes, so that piped requests are still answered.
_LAST_REPLIES_SECONDS = 3.0


class StdioServer:
    """The stdio transport. It takes over stdout when created, so other output goes to stderr."""

    def __init__(self) -> None:
        self._output = os.dup(1)
        os.dup2(2, 1)
        self._loop = asyncio.get_running_loop()
        self._lines = LineSplitter(self._handle_line, self._refuse_oversized)
        self._unsent = bytearray()
        self._all_sent = asyncio.Event()
        self._all_sent.set()
        self._ended = asyncio.Event()

    async def serve(self, service: Service) -> None:
        """Serve until the client disconnects."""
        self._session = session = ServerSession(service)
        # A client that is busy writing must not stall the server by not reading.
        mode = os.fstat(self._output).st_mode
        os.set_blocking(self._output, not (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)))
        try:
            self._loop.add_reader(0, self._read)
        except PermissionError:
            self._loop.call_soon(self._read_file)
        try:
            with session.send_announcements(self._send):
                await self._ended.wait()
                await session.finish(_LAST_REPLIES_SECONDS)
            # The last replies are written by callbacks.
            await asyncio.sleep(0)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._all_sent.wait(), _LAST_REPLIES_SECONDS)
        finally:
            self._end()
            session.close()
            os.set_blocking(self._output, True)
            self._output, output = -1, self._output
            self._loop.remove_writer(output)
            os.close(output)

    def _end(self) -> None:
        self._loop.remove_reader(0)
        self._ended.set()

    def _read_file(self) -> None:
        """Read stdin when it is a regular file, which the event loop cannot watch."""
        if not self._ended.is_set():
            self._read()
            self._loop.call_soon(self._read_file)

    def _read(self) -> None:
        try:
            data = os.read(0, _READ_BYTES)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if data:
            self._lines.feed(data)
        else:
            self._lines.end_line()
            self._end()

    def _refuse_oversized(self, _beginning: bytes) -> None:
        problem = f"a message is larger than {format_size(limits.MESSAGE_BYTES)}"
        self._send(self._session.refusal(INVALID_REQUEST, problem).frame)

    def _handle_line(self, line: bytes) -> None:
        if not line or line.isspace():
            return
        try:
            frame = loads(line)
        except JsonError as error:
            self._send(self._session.refusal(PARSE_ERROR, f"Parse error: {error.message}").frame)
            return
        if pending := self._session.receive(frame, self._send):
            pending.add_done_callback(self._reply)

    def _reply(self, answered: "asyncio.Future[Reply]") -> None:
        if answered.cancelled():
            return
        if answered.result() is DROPPED:
            self._session.close()
            self._end()
        else:
            self._send(answered.result().frame)

    def _send(self, frame: Json) -> None:
        if self._output < 0:
            return
        self._unsent += dumps(frame).encode()
        self._unsent += b"\n"
        if self._all_sent.is_set():
            self._write()
            if self._unsent:
                self._all_sent.clear()
                self._loop.add_writer(self._output, self._write)

    def _write(self) -> None:
        try:
            while self._unsent:
                del self._unsent[: os.write(self._output, self._unsent)]
        except BlockingIOError:
            return
        except OSError:
            self._unsent.clear()
            self._end()
        if not self._all_sent.is_set():
            self._loop.remove_writer(self._output)
            self._all_sent.set()
