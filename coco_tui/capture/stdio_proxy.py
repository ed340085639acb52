"""A recording proxy for a stdio server, which passes all bytes on unchanged."""

import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from functools import partial
from queue import SimpleQueue
from typing import TypeAlias

from coco_tui.capture.capture_writer import CaptureWriter, new_id
from coco_tui.config.secret_detection import masked
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError
from coco_tui.protocol.lines import LineSplitter
from coco_tui.util import limits, posix
from coco_tui.util.files import write_all
from coco_tui.util.text import format_size

_CHUNK_BYTES = 2**16
_MAX_WAITING_CHUNKS = 4096
_GATHER_SECONDS = 0.005
_STDERR_LINE_BYTES = 2**16
# What a dead server can have left in a pipe. Any more comes from a process that it left behind.
_PIPE_BYTES = 2**20
_IDLE_SECONDS = 0.1
_FORWARDED_SIGNALS = (*posix.QUIT_SIGNALS, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
_STDIN, _STDOUT, _STDERR = range(3)

# When it was read, from which stream, and what. An empty chunk ends its stream.
_Chunk: TypeAlias = tuple[int, int, bytes]


def run_proxy(command: Sequence[str], writer: CaptureWriter) -> int:
    """Run the server and return its exit code, or minus the number of the signal that ended it."""
    recording = _RecorderThread(writer)
    target = masked(ServerSpec(command=tuple(command))).address
    (stdin, to_server), (from_server, stdout), (from_stderr, stderr) = os.pipe(), os.pipe(), os.pipe()
    try:
        server = subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=stderr)
    except OSError as error:
        problem = f"cannot start {command[0]}: {error.strerror}"
        recording.write_event("error", text=problem)
        raise CocoError(problem, f"Give its full path, or check PATH: {os.environ.get('PATH', '')}") from None
    for number in _FORWARDED_SIGNALS:
        signal.signal(number, lambda number, _frame: server.send_signal(number))
    for descriptor in (stdin, stdout, stderr):
        os.close(descriptor)
    recording.write_event("connect", transport="stdio", target=target, pid=str(server.pid))
    outputs = [
        _StreamCopier(_STDOUT, from_server, _STDOUT, recording.queue),
        _StreamCopier(_STDERR, from_stderr, _STDERR, recording.queue),
    ]
    for thread in (recording, _StreamCopier(_STDIN, _STDIN, to_server, recording.queue), *outputs):
        thread.start()
    code = server.wait()
    for number in _FORWARDED_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    for copier in outputs:
        copier.drain()
    recording.finish()
    recording.write_event("disconnect", reason=f"the server {posix.describe_exit(code)}", exit_code=str(code))
    return code


class _StreamCopier(threading.Thread):
    """Copies one stream. Another thread records it, so that recording adds nothing to a round trip."""

    def __init__(self, stream: int, source: int, sink: int, queue: "SimpleQueue[_Chunk | None]") -> None:
        super().__init__(daemon=True)
        self._stream, self._source, self._sink, self._queue = stream, source, sink, queue
        self._copied = 0
        self._is_writing = False

    def run(self) -> None:
        stream, source, queue = self._stream, self._source, self._queue
        try:
            while True:
                try:
                    chunk = os.read(source, _CHUNK_BYTES)
                except BlockingIOError:
                    select.select([source], [], [])
                    continue
                if not chunk:
                    break
                # Queued first, so that no reply is recorded before its request.
                queue.put((time.time_ns(), stream, chunk))
                self._write(chunk)
                while queue.qsize() > _MAX_WAITING_CHUNKS:
                    time.sleep(_GATHER_SECONDS)
        except OSError:
            # Whoever writes to this stream learns that nobody reads it, as they would without a proxy.
            _close_keeping_number(source)
        queue.put((time.time_ns(), stream, b""))
        if stream != _STDERR:
            _close_keeping_number(self._sink)

    def _write(self, chunk: bytes) -> None:
        self._is_writing = True
        self._copied += len(chunk)
        write_all(self._sink, chunk)
        self._is_writing = False

    def drain(self) -> None:
        """Wait for what the server wrote, but not for a child of its that keeps the pipe open."""
        start, seen = self._copied, -1
        while self.is_alive() and (self._is_writing or self._copied != seen) and seen - start <= _PIPE_BYTES:
            seen = self._copied
            self.join(_IDLE_SECONDS)


def _close_keeping_number(descriptor: int) -> None:
    """Close a descriptor, but keep its number from being given to another file."""
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, descriptor)
    os.close(nothing)


class _RecorderThread(threading.Thread):
    """Cuts the chunks into lines and records them, with the times at which they were read."""

    def __init__(self, writer: CaptureWriter) -> None:
        super().__init__(daemon=True)
        self.queue: SimpleQueue[_Chunk | None] = SimpleQueue()
        self._writer = writer
        self._now = 0
        self._recorder = writer.recorder("stdio", lambda: self._now, session_id=new_id())
        self._lines = {
            _STDIN: LineSplitter(partial(self._recorder.message, "c2s"), self._note_oversized),
            _STDOUT: LineSplitter(partial(self._recorder.message, "s2c"), self._note_oversized),
            _STDERR: LineSplitter(self._record_stderr, self._note_oversized),
        }

    def write_event(self, event: str, **meta: str) -> None:
        """Write an event directly. Call this only while the thread is not running."""
        self._now = time.time_ns()
        self._recorder.event(event, **meta)
        self._writer.flush()

    def finish(self) -> None:
        for stream in (_STDIN, _STDOUT, _STDERR):
            self.queue.put((time.time_ns(), stream, b""))
        self.queue.put(None)
        self.join()

    def run(self) -> None:
        try:
            self._write_all()
        except Exception as error:
            self._writer.stop(repr(error))
            while self.queue.get():
                pass

    def _write_all(self) -> None:
        unflushed = 0
        while item := self.queue.get():
            self._now, stream, chunk = item
            self._take(stream, chunk)
            unflushed += len(chunk)
            if unflushed > _PIPE_BYTES or self.queue.empty():
                self._writer.flush()
                unflushed = 0
                if self.queue.empty():
                    time.sleep(_GATHER_SECONDS)

    def _take(self, stream: int, chunk: bytes) -> None:
        lines = self._lines[stream]
        lines.feed(chunk)
        if not chunk or (stream == _STDERR and lines.held > _STDERR_LINE_BYTES):
            lines.end_line()

    def _record_stderr(self, line: bytes) -> None:
        self._recorder.event("stderr", text=line.rstrip(b"\r").decode(errors="backslashreplace"))

    def _note_oversized(self, _beginning: bytes) -> None:
        size = format_size(limits.MESSAGE_BYTES)
        self._recorder.event("warning", text=f"a line above {size} was passed on, but not recorded")
