"""Turns a source, as typed on a command line, into a server's settings, and deletes saved ones."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from coco_tui.config.server_spec import ServerSpec
from coco_tui.config.setting_syntax import is_url, stdio_command
from coco_tui.errors import CocoError
from coco_tui.util import session_folders
from coco_tui.util.lazy_pattern import lazy_pattern

if TYPE_CHECKING:
    from coco_tui.store.servers import SavedServer
    from coco_tui.store.store import Store

SAVED_SERVER = "server:"
SAVED_SNAPSHOT = "saved:"
_SNAPSHOT = lazy_pattern(rf"{SAVED_SNAPSHOT}(.*?)(?:~([0-9]{{1,9}}))?", re.DOTALL)
_LIVE_FORMS = "Write stdio:COMMAND, stdio -- COMMAND ARGS, an http(s):// URL, server:NAME or session:NAME."
_HTTP_ONLY = (
    "headers",
    "bearer_token",
    "oauth",
    "transport",
    "ca_file",
    "cert_file",
    "key_file",
    "verify_tls",
    "proxy",
    "allow_insecure_token",
)
_STDIO_ONLY = ("env", "cwd")


def is_live(source: str) -> bool:
    return is_address(source) or is_session(source) or source.startswith(SAVED_SERVER)


def is_address(source: str) -> bool:
    return source == "stdio" or source.startswith("stdio:") or is_url(source)


def is_session(source: str) -> bool:
    return source.startswith(session_folders.PREFIX)


def parse_saved_snapshot(source: str) -> tuple[str, int] | None:
    """Return the server name and the number of steps back in `saved:NAME[~N]`, or None."""
    match = _SNAPSHOT.fullmatch(source)
    return (match[1], int(match[2] or 0)) if match else None


def parse_address(source: str, words: Sequence[str] = ()) -> ServerSpec:
    """Return the settings for a URL or a stdio source. `words` are those after `--`."""
    if words and source != "stdio":
        raise CocoError("words after -- need the source `stdio`", _LIVE_FORMS)
    if is_url(source):
        return ServerSpec(url=source)
    if is_session(source):
        raise CocoError(f"{source} is a session, and a server's address is needed", "`session` lists those.")
    if source != "stdio" and not source.startswith("stdio:"):
        from coco_tui.config.secret_detection import mask_url

        raise CocoError(f"{mask_url(source)!r} is not a live server", _LIVE_FORMS)
    command = stdio_command(source, words)
    if not command:
        raise CocoError("the stdio source has no command", _LIVE_FORMS)
    return ServerSpec(command=command, default_cwd=os.getcwd())


def override(spec: ServerSpec, settings: Mapping[str, Any]) -> ServerSpec:
    """Apply settings, named as in ServerSpec, merging maps and OAuth. Another transport's are ignored."""
    changes: dict[str, Any] = {
        name: {**getattr(spec, name), **value} if isinstance(value, dict) else value
        for name, value in settings.items()
        if name not in (_STDIO_ONLY if spec.url else _HTTP_ONLY)
    }
    if "headers" in changes:
        # A header replaces the saved one however that is spelled, and the token is such a header.
        given = {name.lower() for name in settings["headers"]}
        kept = {name: value for name, value in spec.headers.items() if name.lower() not in given}
        changes["headers"] = kept | settings["headers"]
        if "authorization" in given:
            changes.setdefault("bearer_token", "")
    if "cert_file" in changes:
        changes.setdefault("key_file", "")
    if spec.oauth and changes.get("oauth"):
        changes["oauth"] = spec.oauth.overridden_by(changes["oauth"])
    if "max_time" in changes:
        # A longer wait for a reply would lift the overall limit that was asked for.
        changes["timeout"] = min(changes.get("timeout", spec.timeout), changes["max_time"])
    changed = replace(spec, **changes)
    changed.check()
    return changed


def resolve_saved(
    store: "Store", source: str, words: Sequence[str], settings: Mapping[str, Any]
) -> tuple["SavedServer", ServerSpec]:
    """Return the saved server that a source names, and this run's settings. A new address is saved."""
    from coco_tui.store.servers import single_match

    servers = store.servers
    if source.startswith(SAVED_SERVER):
        saved = servers.find(source.removeprefix(SAVED_SERVER))
        return saved, override(servers.reveal(saved), settings)
    given = parse_address(source, words)
    if matches := servers.at_address(given):
        saved = single_match(matches)
        spec = replace(
            servers.reveal(saved), command=given.command, url=given.url, default_cwd=given.default_cwd
        )
        return saved, override(spec, settings)
    spec = override(given, settings)
    saved = servers.save(spec)
    return saved, replace(spec, name=saved.name)


async def delete_server(
    store: "Store", server: "SavedServer", inputs: Mapping[str, str] | None = None
) -> str:
    """Delete it with its secrets, and its OAuth credentials unless another saved server has its URL.

    `inputs` are the answers for its placeholders. Gives a warning about what may be left, or "".
    """
    from coco_tui.client.oauth.credential_store import CredentialStore
    from coco_tui.secrets.masking import Masker

    def unshared_url() -> str | None:
        url = _real_url(store, server, inputs or {})
        others = [each for each in store.servers.all() if each.id != server.id and each.stored_spec.url]
        is_shared = bool(url) and any(_real_url(store, each, inputs or {}) == url for each in others)
        return "" if is_shared else url

    # The credentials go first: without the server, nothing would lead to them.
    url = await store.write(unshared_url)
    if url:
        credential_store = CredentialStore(store.secrets, url, Masker())
        async with credential_store.locked():
            await credential_store.clear()
    if not await store.write(store.servers.delete, server):
        return "the keyring did not answer, so its secrets stay there until Coco next reaches it"
    if url is None:
        return "its URL could not be worked out, so any OAuth sign-in stays; `--cli logout URL` forgets it"
    return ""


def _real_url(store: "Store", server: "SavedServer", inputs: Mapping[str, str]) -> str | None:
    from coco_tui.client.placeholders import expand
    from coco_tui.secrets.masking import Masker

    try:
        spec = (
            server.stored_spec
            if server.stored_spec.url == server.masked.url and not server.stored_spec.answers
            else store.servers.reveal(server)
        )
        address = ServerSpec(
            url=spec.url, placeholders=spec.placeholders, origin=spec.origin, questions=spec.questions
        )
        return expand(replace(address, answers=spec.answers), inputs, Masker()).url
    except CocoError:
        return None
