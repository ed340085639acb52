"""The stdio transport, which runs a server as a child process and exchanges one message per line."""

import asyncio
import codecs
import errno
import os
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from subprocess import Popen

from coco_tui.client.call_output import STDERR_BYTES
from coco_tui.client.failures import Failure, Step
from coco_tui.client.replies import out_of_memory_failure
from coco_tui.client.transports.base import STDERR_EXCERPT, Transport, TransportListener
from coco_tui.client.transports.server_process import Launch, ServerProcess, take_process
from coco_tui.config.server_spec import ServerSpec
from coco_tui.protocol.lines import LineSplitter
from coco_tui.util import posix
from coco_tui.util.jsonvalue import Json

_MESSAGES_PER_WRITE = 4
_STDERR_PIECE = 2**14
_STDERR_TAIL_LINES = 20
_STDERR_SILENCE = 0.3
_LAST_OUTPUT_GRACE = 0.2
_EXIT_GRACE = 1.0
# A Python server on a busy machine needs more than a second to exit.
_CLOSED_STDIN_GRACE = 2.0
_QUICK_EXIT_GRACE = 0.5


class _Output(asyncio.Protocol):
    """Passes on the data of one of the server's output streams, and its end."""

    def __init__(self, on_data: Callable[[bytes], None], on_end: Callable[[], None]) -> None:
        self._on_data = on_data
        self._on_end = on_end

    def data_received(self, data: bytes) -> None:
        self._on_data(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._on_end()


class StderrTail:
    """The end of what a server has written to stderr, and the size of the whole."""

    def __init__(self) -> None:
        self.size = 0
        self.data = b""

    def add(self, data: bytes) -> None:
        self.size += len(data)
        self.data = (self.data + data)[-STDERR_BYTES:]

    def since(self, size: int, most: int) -> str:
        if not (written := self.size - size):
            return ""
        data = self.data[max(len(self.data) - min(written, most), 0) :]
        if len(data) < written:
            # A line that lost its beginning could hold half of a secret, which no mask would find.
            data = "…\n".encode() + data.partition(b"\n")[2]
        return data.decode(errors="backslashreplace").replace("\r\n", "\n").rstrip()


class StdioTransport(Transport):
    kind = "stdio"

    def __init__(self, spec: ServerSpec, link: TransportListener, exits_quickly: bool) -> None:
        super().__init__(link)
        self._exits_quickly = exits_quickly
        self._spec = spec
        self._loop = asyncio.get_running_loop()
        self._process: ServerProcess | None = None
        # The ends of stdout, of stderr and of the process itself.
        self._ends_to_come = 3
        self._lines = LineSplitter(self._take_line, link.refuse_oversized)
        self._arrived = 0
        self._unsent: list[bytes] | None = None
        self._stderr_line = b""
        self._stderr = StderrTail()
        self._decode_stderr = codecs.getincrementaldecoder("utf-8")("backslashreplace").decode
        self._stderr_timer: asyncio.TimerHandle | None = None
        self._exited = asyncio.Event()
        self._drained = asyncio.Event()
        self._closing = False

    async def open(self) -> None:
        launch = Launch.of(self._spec)
        if launch.folder and not os.path.isdir(launch.folder):
            raise Failure(
                Step.LAUNCH, f"the working directory {launch.folder} does not exist", "Correct or clear it."
            )
        if self._closing:
            return
        try:
            self._process = take_process(launch)
        except OSError as error:
            raise _launch_failure(launch.command[0], launch.environment, error) from None
        except UnicodeEncodeError as error:
            raise Failure(
                Step.LAUNCH,
                f"the command or one of its variables has a character that {error.encoding} cannot hold",
                "Use a UTF-8 locale, such as LC_ALL=C.UTF-8, or remove the character.",
            ) from None
        self._attaching = asyncio.create_task(self._attach(self._process.popen))
        # Even after a cancel, `close` needs the pipes.
        await asyncio.shield(self._attaching)

    async def _attach(self, process: "Popen[bytes]") -> None:
        loop = self._loop

        def wait_for_exit() -> None:
            process.wait()
            # The loop may have closed meanwhile.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(self._on_exit)

        (self._stdin, _), *outputs = await asyncio.gather(
            loop.connect_write_pipe(asyncio.Protocol, process.stdin),
            loop.connect_read_pipe(lambda: _Output(self._read_stdout, self._on_stdout_end), process.stdout),
            loop.connect_read_pipe(lambda: _Output(self._read_stderr, self._count_end), process.stderr),
        )
        self._outputs = [pipe for pipe, _ in outputs]
        threading.Thread(target=wait_for_exit, daemon=True).start()

    def send(self, raw: bytes, awaited: list[Json], headers: Mapping[str, str]) -> None:
        # Waking the server costs more than a message does, so what is sent in one turn of the loop
        # shares writes. The first goes at once.
        if self._unsent is None:
            self._write([raw])
            self._unsent = []
            self._loop.call_soon(self._flush_unsent)
        else:
            self._unsent.append(raw)
            if len(self._unsent) >= _MESSAGES_PER_WRITE:
                self._write(self._unsent)
                self._unsent = []

    def _flush_unsent(self) -> None:
        unsent, self._unsent = self._unsent, None
        if unsent:
            self._write(unsent)

    def _write(self, lines: list[bytes]) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(b"\n".join(lines) + b"\n")

    def _read_stdout(self, data: bytes) -> None:
        self._arrived = time.time_ns()
        try:
            self._lines.feed(data)
        except MemoryError:
            self._lines.clear()
            self._link.on_connection_lost(out_of_memory_failure())

    def _take_line(self, line: bytes) -> None:
        if line := line.removesuffix(b"\r"):
            self._link.receive(line, self._arrived)

    def _read_stderr(self, data: bytes) -> None:
        self._stderr.add(data)
        self.stderr_size = self._stderr.size
        *lines, self._stderr_line = (self._stderr_line + data).split(b"\n")
        for line in lines:
            self._log_stderr(line.removesuffix(b"\r"), is_whole=True)
        if self._stderr_timer:
            self._stderr_timer.cancel()
        if len(self._stderr_line) > _STDERR_PIECE:
            self._flush_stderr()
        elif self._stderr_line:
            # A prompt ends in no line feed, and is often why a server seems to hang.
            self._stderr_timer = self._loop.call_later(_STDERR_SILENCE, self._flush_stderr)

    def _flush_stderr(self) -> None:
        if self._stderr_line:
            self._log_stderr(self._stderr_line, is_whole=self._drained.is_set())
            self._stderr_line = b""

    def _log_stderr(self, line: bytes, *, is_whole: bool) -> None:
        self._link.recorder.event("stderr", text=self._decode_stderr(line, is_whole))

    @property
    def tree_identity(self) -> tuple[int, int]:
        """What another process needs to find the server's processes."""
        assert self._process
        return self._process.tree.identity

    def stderr_since(self, size: int, most: int = STDERR_EXCERPT) -> str:
        return self._stderr.since(size, most)

    def stderr_tail(self) -> str:
        """Return the last lines of stderr, or its last traceback whole if that is longer."""
        from coco_tui.util.tracebacks.finding import find_crash, readable

        text = readable(self._stderr.since(0, STDERR_BYTES))
        if crash := find_crash(text):
            lines = text.split("\n")
            return "\n".join(lines[min(crash.start, max(len(lines) - _STDERR_TAIL_LINES, 0)) :])
        lines = self._stderr.data[-STDERR_EXCERPT:].decode(errors="backslashreplace").rstrip().splitlines()
        return "\n".join(lines[-_STDERR_TAIL_LINES:])

    def _on_stdout_end(self) -> None:
        self._lines.end_line()
        self._loop.call_later(_EXIT_GRACE, self._report_end)
        self._count_end()

    def _on_exit(self) -> None:
        self._exited.set()
        # A grandchild may hold the pipes open for ever.
        self._loop.call_later(_LAST_OUTPUT_GRACE, self._report_end)
        self._count_end()

    def _count_end(self) -> None:
        self._ends_to_come -= 1
        if not self._ends_to_come:
            self._report_end()

    def _report_end(self) -> None:
        if self._drained.is_set() or self._process is None:
            return
        self._drained.set()
        self._flush_stderr()
        if not self._closing:
            code = self._process.popen.returncode
            ending = "closed its stdout" if code is None else posix.describe_exit(code)
            self._link.on_connection_lost(
                Failure(Step.DISCONNECT, f"the server {ending}", evidence=self.stderr_tail())
            )

    async def close(self) -> dict[str, str]:
        self._closing = True
        if self._process is None:
            return {}
        tree = self._process.tree
        try:
            await asyncio.shield(self._attaching)
            tree.find_descendants()
            self._flush_unsent()
            self._stdin.close()
            if self._exits_quickly:
                await _wait_for_event(self._exited, _QUICK_EXIT_GRACE)
            # A server that has not finished starting is not warned about.
            elif not await _wait_for_event(self._exited, _CLOSED_STDIN_GRACE) and self.revision:
                fact = f"the server was still running {_CLOSED_STDIN_GRACE:g} s after its stdin closed"
                self._link.warn("ignores-closed-stdin", fact)
            tree.find_descendants()
            tree.terminate()
            deadline = self._loop.time() + _EXIT_GRACE
            while tree.is_alive() and self._loop.time() < deadline:
                await asyncio.sleep(0.01)
        finally:
            tree.find_descendants()
            tree.kill()
        await _wait_for_event(self._exited, _EXIT_GRACE)
        await _wait_for_event(self._drained, _EXIT_GRACE)
        for pipe in self._outputs:
            pipe.close()
        return {"exit_code": str(self._process.popen.returncode)}


async def _wait_for_event(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


def _launch_failure(program: str, environment: Mapping[str, str], error: OSError) -> Failure:
    if error.errno == errno.ENOENT and os.sep not in program:
        path = environment.get("PATH", os.defpath)
        return Failure(
            Step.LAUNCH, f"command not found: {program}", "Install it or give its full path.", f"PATH={path}"
        )
    hints = {
        errno.ENOENT: "Check the path, and the interpreter on the script's #! line.",
        errno.EACCES: "Make it executable, or put its interpreter in front of it.",
        errno.ENOEXEC: "Give it a #! line, or put its interpreter in front of it.",
    }
    return Failure(Step.LAUNCH, f"cannot run {program}: {error.strerror}", hints.get(error.errno or 0, ""))
