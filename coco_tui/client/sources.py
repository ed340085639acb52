"""Turns a source, as typed on a command line, into a server's settings."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from coco_tui.auth.detection import mask_url
from coco_tui.errors import CocoError
from coco_tui.server_spec import ServerSpec, is_url, split_command

if TYPE_CHECKING:
    from coco_tui.store.library import Library
    from coco_tui.store.servers import SavedServer

SAVED_SERVER = "server:"
_LIVE_FORMS = "Write stdio:COMMAND, stdio -- COMMAND ARGS, an http(s):// URL or server:NAME."
_HTTP_ONLY = (
    "headers",
    "bearer_token",
    "oauth",
    "transport",
    "ca_file",
    "verify_tls",
    "proxy",
    "allow_insecure_token",
)
_STDIO_ONLY = ("env", "cwd")


def is_live(source: str) -> bool:
    return source == "stdio" or source.startswith(("stdio:", SAVED_SERVER)) or is_url(source)


def parse_address(source: str, words: Sequence[str] = ()) -> ServerSpec:
    """`words` are those after `--`."""
    if words and source != "stdio":
        raise CocoError("words after -- need the source `stdio`", _LIVE_FORMS)
    if is_url(source):
        return ServerSpec(url=source)
    if source != "stdio" and not source.startswith("stdio:"):
        raise CocoError(f"{mask_url(source)!r} is not a live server", _LIVE_FORMS)
    command = tuple(words) or split_command(source.partition(":")[2])
    if not command:
        raise CocoError("the stdio source has no command", _LIVE_FORMS)
    return ServerSpec(command=command, default_cwd=os.getcwd())


def override(spec: ServerSpec, settings: Mapping[str, Any]) -> ServerSpec:
    """Apply settings by their names in ServerSpec, merging maps and ignoring another transport's."""
    changes: dict[str, Any] = {
        name: {**getattr(spec, name), **value} if isinstance(value, dict) else value
        for name, value in settings.items()
        if name not in (_STDIO_ONLY if spec.url else _HTTP_ONLY)
    }
    changed = replace(spec, **changes)
    changed.check()
    return changed


def resolve_saved(
    library: "Library", source: str, words: Sequence[str], settings: Mapping[str, Any]
) -> tuple["SavedServer", ServerSpec]:
    """The saved server that a source means, and the settings for this run. A new address is saved."""
    from coco_tui.store.servers import only

    servers = library.servers
    if source.startswith(SAVED_SERVER):
        saved = servers.find(source.removeprefix(SAVED_SERVER))
        return saved, override(servers.reveal(saved), settings)
    given = parse_address(source, words)
    if matches := servers.at_address(given):
        saved = only(matches)
        spec = replace(
            servers.reveal(saved), command=given.command, url=given.url, default_cwd=given.default_cwd
        )
        return saved, override(spec, settings)
    spec = override(given, settings)
    saved = servers.save(spec)
    return saved, replace(spec, name=saved.name)
