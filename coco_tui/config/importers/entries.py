"""Converts one entry of a client's config into a server's settings."""

import re
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from coco_tui.config import placeholder_syntax
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.server_spec import ServerSpec
from coco_tui.config.setting_syntax import is_url, split_command
from coco_tui.errors import CocoError
from coco_tui.protocol.frames import CLIENT_CAPABILITIES, LOG_LEVELS
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text

URL_KEYS = ("httpUrl", "url", "serverUrl", "baseUrl")
# An entry's member for the settings that only Coco has, and their names in ServerSpec.
OWN_KEY = "coco"
OWN_SETTINGS = tuple(
    "default_cwd allow_insecure_token ca_file cert_file key_file verify_tls proxy protocol timeout max_time "
    "startup_timeout capabilities roots log_level meta watch placeholders origin questions".split()
)

Transport = Literal["", "http", "sse"]

# Plain `http` is not pinned, since several clients fall back from it to SSE.
_TRANSPORTS: dict[str, Transport] = {"http": "", "remote": "", "streamablehttp": "http", "sse": "sse"}
_LOCAL_TYPES = ("stdio", "local")
_TIMEOUTS = {
    "requestTimeout": ("timeout", 1000),
    "connectionTimeout": ("startup_timeout", 1000),
    "startup_timeout_ms": ("startup_timeout", 1000),
    "startup_timeout_sec": ("startup_timeout", 1),
    "tool_timeout_sec": ("timeout", 1),
}
# OpenCode 2 gives `timeout` as an object, in milliseconds.
_TIMEOUT_MEMBERS = {"startup": "startup_timeout", "request": "timeout", "execution": "timeout"}
# These run the rest of the command elsewhere, where `~` is another folder.
_REMOTE_RUNNERS = ("ssh", "docker", "podman", "kubectl", "wsl", "wsl.exe")
_TOOL_FILTERS = "Coco shows every tool"
_UNSUPPORTED_KEYS = {
    "headersHelper": "Coco runs no command for headers, so add them in the settings",
    "env_vars": "the server inherits these with the rest of your environment",
    "sandboxEnabled": "Coco starts the server without a sandbox",
    "authProviderType": "use a bearer token or OAuth",
    "includeTools": _TOOL_FILTERS,
    "excludeTools": _TOOL_FILTERS,
    "enabled_tools": _TOOL_FILTERS,
    "disabled_tools": _TOOL_FILTERS,
    "disabledTools": _TOOL_FILTERS,
    "available_tools": _TOOL_FILTERS,
    "allowedTools": _TOOL_FILTERS,
    "blockedTools": _TOOL_FILTERS,
    "oauthCommand": "Coco runs no command to sign in",
    "socket": "Coco connects to the URL over TCP",
}
_OAUTH_FIELDS = {name.replace("_", ""): name for name in asdict(OAuthSettings())} | {"scope": "scopes"}


@dataclass(frozen=True)
class ClientConventions:
    """The rules for reading an entry, which depend on its client and the rest of its file."""

    dialect: str = placeholder_syntax.TILDE
    # How many of the unit of `timeout` make a second; zero where the client is unknown.
    per_second: int = 0
    untyped_url: Transport = ""
    origin: str = ""
    workspace: str = ""
    questions: JsonObject = field(default_factory=dict)
    oauth: JsonObject = field(default_factory=dict)
    # The redirect that the client's users register with a provider, and its port if the entry has none.
    redirect: str = "http://localhost:{port}/callback"
    default_port: int = 0
    # The file's own `timeout` object, below each entry's.
    timeouts: JsonObject = field(default_factory=dict)


@dataclass
class DeclaredServer:
    """One way to reach a declared server: an entry with its inputs, or the reason why there is none."""

    name: str
    entry: JsonObject = field(default_factory=dict)
    questions: JsonObject = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    problem: str = ""
    dialect: str = placeholder_syntax.STANDARD


class EntryReader:
    """Reads one config entry. Its errors and notes name keys but never values, which may be secrets."""

    def __init__(self, entry: Json, conventions: ClientConventions) -> None:
        if not isinstance(entry, dict):
            raise CocoError("the entry is not an object")
        self._entry: JsonObject = {key: value for key, value in entry.items() if value is not None}
        self._conventions = conventions
        self.notes: list[str] = []
        self.lacks_token = False

    def read(self, name: str) -> ServerSpec:
        entry, conventions = self._entry, self._conventions
        spec = self._local() if self._is_local() else self._remote()
        spec = replace(
            spec,
            name=name,
            enabled=_boolean(entry, "enabled", True) and not _boolean(entry, "disabled", False),
            protocol=_text(entry.get("protocolEra"), "protocolEra"),
            roots=tuple(filter(None, map(_root, as_list(entry.get("roots"))))),
            meta=_metadata(entry.get("metadata")),
            origin=conventions.origin,
            placeholders=conventions.dialect,
            **self._timeouts(),
        )
        spec = _with_what_placeholders_need(spec, conventions)
        spec = replace(spec, **self._own_settings())
        self.notes += [
            f"{key} is not used: {why}" for key, why in _UNSUPPORTED_KEYS.items() if entry.get(key)
        ]
        self.notes += _literal_text_notes(spec) if OWN_KEY not in entry else []
        spec.check()
        return spec

    def _is_local(self) -> bool:
        entry = self._entry
        has_command, has_url = bool(entry.get("command")), any(entry.get(key) for key in URL_KEYS)
        if not has_command and not has_url:
            if "settings" in entry or entry.get("source") == "extension":
                raise CocoError("it belongs to a Zed extension, and names nothing to start")
            raise CocoError("it has neither a command nor a URL")
        if not (kind := self._type()):
            if has_command and has_url and self._conventions.dialect != placeholder_syntax.GEMINI:
                raise CocoError("it has both a command and a URL, and no type that chooses one")
            return not has_url
        if kind not in (*_LOCAL_TYPES, *_TRANSPORTS):
            raise CocoError(f"its transport {kind[:20]!r} is not stdio, streamable HTTP or SSE")
        if not (has_command if kind in _LOCAL_TYPES else has_url):
            raise CocoError(f"its type needs a {'command' if kind in _LOCAL_TYPES else 'URL'}")
        return kind in _LOCAL_TYPES

    def _type(self) -> str:
        entry = self._entry
        kind = entry.get("type") or entry.get("transportType") or as_text(entry.get("transport"))
        return re.sub("[_-]", "", _text(kind, "type").lower())

    def _local(self) -> ServerSpec:
        entry = self._entry
        command = entry["command"]
        if isinstance(command, dict):
            entry = entry | command
            command = command.get("path")
        arguments = _words(entry.get("args"), "args")
        program = _words(command, "command") if isinstance(command, list) else (_text(command, "command"),)
        if not program or not program[0].strip():
            raise CocoError("its command is empty")
        # Cursor takes a whole line. A path may hold spaces, so only a bare program's line is split.
        if isinstance(command, str) and "args" not in entry and re.match(r"[\w.-]+ +\S", command):
            program = split_command(command)
            self.notes.append("the command was split into words")
        return ServerSpec(
            command=program + arguments,
            env=_texts(entry, "env") | _texts(entry, "environment"),
            cwd=_text(entry.get("cwd"), "cwd"),
            env_file=_text(entry.get("envFile"), "envFile"),
            default_cwd=self._conventions.workspace,
        )

    def _remote(self) -> ServerSpec:
        entry = self._entry
        key = next(key for key in URL_KEYS if entry.get(key))
        url = _text(entry[key], key).strip()
        if not is_url(url) and (scheme := re.match(r"([A-Za-z]{2,8}):/", url)):
            raise CocoError(f"{scheme[1]}: addresses are not supported, only http: and https:")
        headers = _texts(entry, "headers") | _texts(entry, "http_headers")
        headers |= {name: f"${{{variable}}}" for name, variable in _texts(entry, "env_http_headers").items()}
        token = _text(entry.get("bearer_token"), "bearer_token")
        if variable := _text(entry.get("bearer_token_env_var"), "bearer_token_env_var"):
            token = f"${{{variable}}}"
        for name, value in list(headers.items()):
            if name.lower() == "authorization" and (
                bearer := re.fullmatch(r"(?i)\s*bearer +(.+?)\s*", value)
            ):
                token = token or bearer[1]
                del headers[name]
        if re.fullmatch(r"<[^<>]*>", token):
            token, self.lacks_token = "", True
            self.notes.append("its bearer token is only a placeholder, so it has none")
        untyped = "http" if key == "httpUrl" else self._conventions.untyped_url
        return ServerSpec(
            url=url,
            transport=_TRANSPORTS.get(self._type(), untyped),
            headers=headers,
            bearer_token=token,
            oauth=self._oauth(),
        )

    def _oauth(self) -> OAuthSettings | None:
        entry = self._entry
        block = entry.get("oauth", entry.get("auth"))
        beside = {"scopes": entry.get("scopes"), "resource": entry.get("oauth_resource")}
        given = {key: value for key, value in (beside | as_object(block)).items() if value is not None}
        if block is False or given.pop("enabled", True) is False:
            return None
        if not given and block is not True and not isinstance(block, dict) and not self._conventions.oauth:
            return None
        values: dict[str, Any] = {}
        for key, value in (self._conventions.oauth | given).items():
            if name := _OAUTH_FIELDS.get(key.lower().replace("_", "")):
                value = " ".join(_words(value, key)) if isinstance(value, list) else value
                values[name] = _coerce(getattr(OAuthSettings(), name), value, f"oauth.{key}")
            else:
                self.notes.append(f"oauth.{key} is not used: Coco discovers the provider's settings")
        port = values.get("callback_port") or (
            self._conventions.default_port if values.get("client_id") else 0
        )
        if port and self._conventions.redirect and "redirect_uri" not in values:
            values["redirect_uri"] = self._conventions.redirect.format(port=int(port))
        return OAuthSettings(**values)

    def _timeouts(self) -> dict[str, Any]:
        seconds: dict[str, float] = {}
        timeout = self._entry.get("timeout")
        members = self._conventions.timeouts | as_object(timeout)
        given = [(f"timeout.{key}", members.get(key), name, 1000) for key, name in _TIMEOUT_MEMBERS.items()]
        if not isinstance(timeout, dict):
            given.append(("timeout", timeout, "timeout", self._conventions.per_second))
        given += [(key, self._entry.get(key), *meaning) for key, meaning in _TIMEOUTS.items()]
        for key, value, name, per_second in given:
            if value is None:
                continue
            if isinstance(value, str) and re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
                value = float(value)
            if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < 1e12:
                self.notes.append(f"{key} is not used: it is not a number above zero")
                continue
            if not per_second:
                per_second = 1000 if value >= 1000 else 1
                self.notes.append(f"timeout {value:g} has no unit, and was read as {value / per_second:g} s")
            seconds[name] = value / per_second
        if seconds.get("timeout", 0) > ServerSpec.max_time:
            seconds["max_time"] = seconds["timeout"]
        return seconds

    def _own_settings(self) -> dict[str, Any]:
        given, defaults = as_object(self._entry.get(OWN_KEY)), ServerSpec()
        own = {
            name: _coerce(getattr(defaults, name), given[name], f"{OWN_KEY}.{name}")
            for name in OWN_SETTINGS
            if name in given
        }
        choices = {"placeholders": placeholder_syntax.DIALECTS, "log_level": LOG_LEVELS}
        for name, known in choices.items():
            if own.get(name, "") not in ("", *known):
                raise CocoError(f"{OWN_KEY}.{name} is not one of {', '.join(known)}")
        if set(own.get("capabilities", ())) - set(CLIENT_CAPABILITIES):
            raise CocoError(f"{OWN_KEY}.capabilities may hold only {', '.join(CLIENT_CAPABILITIES)}")
        if "questions" in own:
            own["questions"] = {name: declared_input(asked) for name, asked in own["questions"].items()}
        if own.get("verify_tls") is False or own.get("allow_insecure_token") or own.get("proxy"):
            self.notes.append("it sets a proxy or turns off a safety check, so look at its settings")
        return own


def declared_input(declared: Json) -> JsonObject:
    """Extract the fields that Coco uses from a declared input, such as one of VS Code's `inputs`."""
    declared = as_object(declared)
    kept: JsonObject = {
        key: declared[key] for key in ("description", "default") if as_text(declared.get(key))
    }
    return kept | {key: True for key in ("password", "optional") if declared.get(key)}


def default_text(value: Json) -> str:
    """Return a declared default as text, or "" if it is a list or an object."""
    return "" if isinstance(value, dict | list) else _text(value, "default")


def _literal_text_notes(spec: ServerSpec) -> list[str]:
    """Point out what looks like a placeholder, but is none to the entry's client."""
    if (script := placeholder_syntax.shell_script_index(spec.command)) is not None:
        spec = replace(spec, command=spec.command[:script] + spec.command[script + 1 :])
    filled = {each.text for each in placeholder_syntax.placeholders_in(spec)}
    apparent = {
        each.text
        for each in placeholder_syntax.placeholders_in(replace(spec, placeholders=placeholder_syntax.TILDE))
    }
    forms = sorted({"~" if text == "~" else "${…}" for text in apparent - filled if text[0] in "~$"})
    return [f"{form} is passed on as written, as its client does" for form in forms]


def _with_what_placeholders_need(spec: ServerSpec, conventions: ClientConventions) -> ServerSpec:
    if spec.placeholders == placeholder_syntax.TILDE and not _has_local_tilde(spec.command):
        spec = replace(spec, placeholders=placeholder_syntax.STANDARD)
    found = placeholder_syntax.placeholders_in(spec)
    # Expansion also reads the env file, and anchors a relative folder in the project.
    if not (
        found or spec.env_file or (spec.cwd and spec.default_cwd) or placeholder_syntax.appends_to_path(spec)
    ):
        return replace(spec, placeholders="")
    asked = {each.question_id for each in found}
    questions = {name: each for name, each in conventions.questions.items() if name in asked}
    return replace(spec, questions=questions, default_cwd=conventions.workspace)


def _has_local_tilde(command: tuple[str, ...]) -> bool:
    return (
        any(map(placeholder_syntax.starts_at_home, command))
        and command[0].rpartition("/")[2] not in _REMOTE_RUNNERS
    )


def _coerce(default: Json, value: Json, key: str) -> Json:
    """Convert the value to the default's type, or raise."""
    if key.startswith("oauth.") and isinstance(default, dict):
        return _texts({key: value}, key)
    if isinstance(default, tuple):
        return _words(value, key)
    if isinstance(default, str):
        return _text(value, key)
    if type(value) is type(default) or (type(default) is int and isinstance(value, float)):
        return value
    raise CocoError(f"{key} has a value of the wrong kind")


def _text(value: Json, key: str) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return repr(value)
    if value is None or isinstance(value, str):
        return value or ""
    raise CocoError(f"{key} must hold text")


def _words(value: Json, key: str) -> tuple[str, ...]:
    if value is not None and not isinstance(value, list):
        raise CocoError(f"{key} must be a list")
    return tuple(_text(word, key) for word in value or ())


def _texts(entry: JsonObject, key: str) -> dict[str, str]:
    members = entry.get(key) or {}
    if not isinstance(members, dict):
        raise CocoError(f"{key} must map names to values")
    return {name: _text(value, key) for name, value in members.items() if value is not None}


def _boolean(entry: JsonObject, key: str, default: bool) -> bool:
    word = _text(entry.get(key, default), key).lower()
    if word not in ("true", "false"):
        raise CocoError(f"{key} must be true or false")
    return word == "true"


def _root(root: Json) -> str:
    return as_text(root) or as_text(as_object(root).get("uri"))


def _metadata(value: Json) -> JsonObject:
    pairs = map(as_object, as_list(value))
    return as_object(value) or {pair["key"]: pair.get("value") for pair in pairs if as_text(pair.get("key"))}
