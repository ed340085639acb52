"""Converts between server settings and a collection's `server` entries, which may hold `${VARIABLE}`."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from coco_tui.client.secret_variables import VariableNames, secrets_to_variables, setting_variable
from coco_tui.client.sources import SAVED_SERVER, parse_address
from coco_tui.collections.variables import expand, literal, variables_in
from coco_tui.config.secret_detection import map_secrets
from coco_tui.config.server_spec import ServerSpec
from coco_tui.contract.masks import MASK
from coco_tui.errors import CocoError
from coco_tui.util.jsonvalue import JsonObject, dumps, map_strings

# The settings that a collection keeps: each one's name in the file, and in ServerSpec.
SETTINGS = {
    "env": "env",
    "headers": "headers",
    "bearerToken": "bearer_token",
    "transport": "transport",
    "protocol": "protocol",
}


def portable(spec: ServerSpec, taken: Iterable[str] = ()) -> JsonObject:
    """Return the settings as a `server` entry, with a variable not in `taken` for each secret."""
    # No setting can hold a NUL, so it marks a variable while literal text is escaped.
    hidden = secrets_to_variables(spec, lambda variable: f"\0{{{variable}}}", taken)

    def spell(text: str) -> str:
        return str(literal(text)).replace("\0", "$")

    hidden = replace(hidden, command=tuple(map(spell, hidden.command)), url=spell(hidden.url))
    settings = {key: map_strings(getattr(hidden, name), spell) for key, name in SETTINGS.items()}
    source = hidden.url or f"stdio:{hidden.address}"
    return {"source": source} | {key: value for key, value in settings.items() if value}


def server_without_secrets(server: JsonObject, names: VariableNames) -> JsonObject:
    """Return the server with a variable for each secret that its author wrote out."""

    def substitute(name: str, secret: str) -> str:
        return secret if variables_in(secret) else f"${{{names.name(setting_variable(name), secret)}}}"

    source = server.get("source", "")
    spec = ServerSpec(url=source)
    if source.startswith("stdio:"):
        # A command that cannot be split is reported when it is run.
        with suppress(CocoError):
            spec = parse_address(source)
    spec = replace(spec, **{name: server[key] for key, name in SETTINGS.items() if key in server})
    hidden = map_secrets(spec, substitute)
    changed = {key: getattr(hidden, name) for key, name in SETTINGS.items() if key in server}
    if hidden.address != spec.address:
        changed["source"] = hidden.url or f"stdio:{hidden.address}"
    return server | changed


def saved_server_of(server: JsonObject) -> str:
    """Return the NAME of a `server:NAME` source, or "" for any other."""
    source: str = server.get("source", "")
    return str(expand(source.removeprefix(SAVED_SERVER))) if source.startswith(SAVED_SERVER) else ""


def settings_of(server: JsonObject) -> JsonObject:
    """Return the settings beside the source, by their names in ServerSpec, with each variable read."""
    if MASK in dumps(server):
        raise CocoError(
            f"this call's server has {MASK} in place of a secret", "Write ${VARIABLE} there, and export it."
        )
    return {name: expand(server[key]) for key, name in SETTINGS.items() if key in server}


def spec_of(server: JsonObject) -> ServerSpec:
    """Return the settings of a server that is given by its address, with each variable read."""
    if not server:
        raise CocoError("the collection names no server for this call", "Give a SOURCE to run it against.")
    source = server["source"]
    if source.startswith("stdio:"):
        # Split first, so that a value with spaces or quotes stays one word.
        spec = parse_address(source)
        spec = replace(spec, command=tuple(map(expand, spec.command)))
    else:
        spec = ServerSpec(url=expand(source))
    spec = replace(spec, **settings_of(server))
    spec.check()
    return spec
