"""The installed program in a real terminal."""

import fcntl
import os
import select
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress

import pyte


class PtyProcess:
    def __init__(self, *arguments, columns=80, rows=24, environment=None):
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        self.output = b""
        self._screen = pyte.Screen(columns, rows)
        self._stream = pyte.ByteStream(self._screen)
        self.process = subprocess.Popen(
            [sys.executable, *arguments],
            env={**os.environ, "TERM": "xterm-256color", **(environment or {})},
            preexec_fn=lambda: os.login_tty(slave),
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.hang_up()

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
            self.master = None

    def send(self, keys):
        os.write(self.master, keys.encode(errors="surrogateescape"))

    def wait_until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, self.text()
            if select.select([] if self.master is None else [self.master], [], [], 0.02)[0]:
                with suppress(OSError):
                    data = os.read(self.master, 2**16)
                    self.output += data
                    self._stream.feed(data)

    def text(self):
        return "\n".join(self._screen.display)

    def see(self, text):
        self.wait_until(lambda: text in self.text())

    def exit_code(self):
        self.wait_until(lambda: self.process.poll() is not None)
        return self.process.returncode
