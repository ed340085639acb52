"""A server's settings with `capture` put in between, for a client's config."""

import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from coco_tui.config.server_spec import ServerSpec

DEFAULT_LISTEN = "127.0.0.1:9090"


class WrappedServer(NamedTuple):
    """`spec` goes into the client. For an HTTP server, the `proxy` command must be run first."""

    spec: ServerSpec
    proxy: tuple[str, ...] = ()


def wrap(spec: ServerSpec, file: Path, listen: str = DEFAULT_LISTEN) -> WrappedServer:
    # Full paths, since a client starts its servers in a folder and with a PATH of its own.
    program = shutil.which("coco-mcp", path=os.path.dirname(sys.executable))
    start = (program,) if program else (sys.executable, "-m", "coco_tui")
    capture = (*start, "--cli", "capture", "-o", os.path.abspath(file.expanduser()))
    if not spec.url:
        return WrappedServer(replace(spec, command=(*capture, "--", *spec.command)))
    proxy = (
        *capture,
        *("--upstream", spec.url, "--listen", listen),
        *(("--ca-file", spec.ca_file) if spec.ca_file else ()),
        *(("--proxy", spec.proxy) if spec.proxy else ()),
        *(() if spec.verify_tls else ("--insecure",)),
    )
    url = f"http://{'127.0.0.1' * listen.startswith(':')}{listen}{urlsplit(spec.url).path}"
    return WrappedServer(replace(spec, url=url, ca_file="", proxy="", verify_tls=True), proxy)
