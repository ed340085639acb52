"""Start the mock server as a real process. Its flags are listed in mock_server/README.md."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def mock_command(*flags: str) -> list[str]:
    """The command line of the mock server, which speaks stdio unless the flags say otherwise."""
    return [sys.executable, "-m", "coco_mock", *flags]


@contextmanager
def mock_http(*flags: str) -> Iterator[str]:
    """Yield the URL of a listening mock server: streamable HTTP, unless `--transport sse` is given."""
    command = mock_command("--transport", "http", *flags)
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            if not url:
                raise RuntimeError(f"The mock server exited with code {process.wait()} before it listened.")
            yield url
        finally:
            # It keeps nothing, and a graceful stop would wait for open streams.
            process.kill()
