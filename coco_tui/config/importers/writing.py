"""Exports servers as an `mcpServers` block, with a placeholder for each secret."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, replace

from coco_tui.config import placeholder_syntax
from coco_tui.config.importers.entries import OWN_KEY, OWN_SETTINGS
from coco_tui.config.secret_detection import map_secrets, masked, saved_name
from coco_tui.config.server_spec import ServerSettings
from coco_tui.contract.masks import MASK
from coco_tui.util.jsonvalue import JsonObject

_TOKEN = "<token>"
_TYPES = {"": "http", "http": "streamable-http", "sse": "sse"}
_BLANK_DEFAULT = re.compile(r"(\$\{\w+):-<\w+>\}")


def export(specs: Iterable[ServerSettings]) -> JsonObject:
    """Build the block from settings with real or masked secrets. The keyring is never asked."""
    return {"mcpServers": {saved_name(spec): _entry(_with_blanks(spec)) for spec in specs}}


def _with_blanks(spec: ServerSettings) -> ServerSettings:
    used: Counter[str] = Counter()

    def blank(name: str, _secret: str = "") -> str:
        name = re.sub("[^A-Z0-9]+", "_", name.upper()).strip("_")
        name = name if re.match("[A-Z]..", name) else f"SECRET_{name}"
        used[name] += 1
        return f"<{name}>" if used[name] == 1 else f"<{name}_{used[name]}>"

    def finish(text: str) -> str:
        return _BLANK_DEFAULT.sub(r"\1}", re.sub(re.escape(MASK), lambda _: blank("secret"), text))

    hidden = masked(spec)
    questions = {
        name: {key: value for key, value in asked.items() if MASK not in str(value)}
        for name, asked in hidden.questions.items()
    }
    token = hidden.bearer_token.replace(f":-{MASK}}}", "}")
    headers = dict(hidden.headers)
    for name, value in hidden.headers.items():
        if name.lower() == "authorization" and value.lower() == f"bearer {MASK}".lower():
            token = token or MASK
            del headers[name]
    rest = replace(hidden, name="", bearer_token="", headers=headers, questions={}, answers={})
    blanked = map_secrets(rest, blank).map_text(finish)
    dialect = spec.placeholders or (placeholder_syntax.BLANKS if used else "")
    return replace(
        blanked, bearer_token=_TOKEN if MASK in token else token, questions=questions, placeholders=dialect
    )


def _entry(spec: ServerSettings) -> JsonObject:
    entry: JsonObject
    if spec.url:
        token = {"Authorization": f"Bearer {spec.bearer_token}"} if spec.bearer_token else {}
        entry = {"type": _TYPES[spec.transport], "url": spec.url}
        optional: JsonObject = {"headers": spec.headers | token}
        if spec.oauth:
            entry["oauth"] = {_camel_case(name): value for name, value in asdict(spec.oauth).items() if value}
            if spec.oauth.callback_port:
                # A port alone would be read as Claude Code's, which redirects to localhost.
                entry["oauth"].setdefault("redirectUri", "")
    else:
        entry = {"command": spec.command[0], "args": list(spec.command[1:])}
        optional = {"env": spec.env, "cwd": spec.cwd, "envFile": spec.env_file}
    optional |= {"disabled": not spec.enabled, OWN_KEY: _own_settings(spec)}
    return entry | {key: value for key, value in optional.items() if value}


def _own_settings(spec: ServerSettings) -> JsonObject:
    own = {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in spec.to_json().items()
        if name in OWN_SETTINGS and name not in ("placeholders", "origin")
    }
    if spec.bearer_token == _TOKEN:
        spec = replace(spec, bearer_token="")
    found = placeholder_syntax.placeholders_in(spec)
    # The dialect that an import assumes needs no mention where it reads the same.
    assumed = placeholder_syntax.placeholders_in(replace(spec, placeholders=placeholder_syntax.TILDE))
    if found != assumed or placeholder_syntax.appends_to_path(spec):
        own["placeholders"] = spec.placeholders
    has_relative_file = any(each.kind == "file" and not each.name.startswith(("/", "~")) for each in found)
    if has_relative_file or any(
        each.name in (*placeholder_syntax.FOLDER_NAMES, "CLAUDE_PLUGIN_ROOT") for each in found
    ):
        own["origin"] = spec.origin
    return own


def _camel_case(name: str) -> str:
    return re.sub("_(.)", lambda match: match[1].upper(), name)
