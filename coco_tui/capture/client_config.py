"""Rewrites a server's settings so that a client's traffic passes through `capture`."""

import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from coco_tui.config.server_spec import ServerSettings, ServerSpec

DEFAULT_LISTEN = "127.0.0.1:9090"


class WrappedServer(NamedTuple):
    """The settings to give the client and, for an HTTP server, the proxy command to run first."""

    spec: ServerSettings
    proxy: tuple[str, ...] = ()


def _capture_command(file: Path, *options: str) -> tuple[str, ...]:
    # Full paths, since a client starts its servers in a folder and with a PATH of its own.
    program = shutil.which("coco-mcp", path=os.path.dirname(sys.executable))
    start = (program,) if program else (sys.executable, "-m", "coco_tui")
    return (*start, "--cli", *options, "capture", "-o", os.path.abspath(file.expanduser()))


def wrap_saved(name: str, file: Path, database: Path) -> WrappedServer:
    """Reach a saved server through Coco's own sign-in, since a client cannot sign in through a proxy."""
    capture = _capture_command(file, "--db", os.path.abspath(database))
    return WrappedServer(ServerSpec(name=name, command=(*capture, "--upstream", f"server:{name}")))


def wrap(spec: ServerSettings, file: Path, listen: str = DEFAULT_LISTEN) -> WrappedServer:
    capture = _capture_command(file)
    if not spec.url:
        return WrappedServer(replace(spec, command=(*capture, "--", *spec.command)))
    proxy = (
        *capture,
        *("--upstream", spec.url, "--listen", listen),
        *(("--ca-file", spec.ca_file) if spec.ca_file else ()),
        *(("--cert", spec.cert_file) if spec.cert_file else ()),
        *(("--key", spec.key_file) if spec.key_file else ()),
        *(("--proxy", spec.proxy) if spec.proxy else ()),
        *(() if spec.verify_tls else ("--insecure",)),
    )
    address = f"127.0.0.1{listen}" if listen.startswith(":") else listen
    url = f"http://{address}{urlsplit(spec.url).path}"
    return WrappedServer(
        replace(spec, url=url, ca_file="", cert_file="", key_file="", proxy="", verify_tls=True), proxy
    )
