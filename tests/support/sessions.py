"""Starts kept sessions for a test, and stops them."""

import sys
import time
from contextlib import contextmanager
from pathlib import Path

from tests.capture.commands import coco, expect

LATE_ASKER = [sys.executable, str(Path(__file__).with_name("late_asker.py"))]


@contextmanager
def kept(server, *options, name="s", **process_options):
    """Yield the source of a session on `server`, which is a source or a command's words."""
    source = [server] if isinstance(server, str) else ["stdio", "--", *server]
    try:
        expect(0, "session", "start", name, *options, *source, **process_options)
        yield f"session:{name}"
    finally:
        coco("session", "stop", name)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return found
