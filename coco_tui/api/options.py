"""The connection options of the Python API."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict

from coco_tui.config.oauth_settings import FILE_FIELDS, OAuthSettings
from coco_tui.errors import CocoError
from coco_tui.protocol.frames import CLIENT_CAPABILITIES, LOG_LEVELS
from coco_tui.util.jsonvalue import Json, dumps, loads

FilePath: TypeAlias = str | os.PathLike[str]


class ConnectOptions(TypedDict, total=False):
    """The keyword arguments of `connect`, `diff` and `lint`. Each mirrors an option of the command line."""

    env: Mapping[str, str]
    cwd: FilePath
    headers: Mapping[str, str]
    bearer_token: str
    oauth: bool | Mapping[str, Any]
    transport: Literal["http", "sse"]
    proxy: str
    ca_file: FilePath
    cert_file: FilePath
    key_file: FilePath
    verify_tls: bool
    allow_insecure_token: bool
    protocol: str
    timeout: float
    max_time: float
    startup_timeout: float
    capabilities: Sequence[str]
    roots: Sequence[FilePath]
    log_level: str
    meta: Mapping[str, Any]
    answers: Mapping[str, Any] | FilePath
    db: FilePath


def read_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Check the options, and give each the type that ServerSpec has for it. None leaves one unset."""
    values = {}
    for name, value in options.items():
        if name not in ConnectOptions.__annotations__:
            raise CocoError(f"unknown option {name!r}", f"Use {', '.join(ConnectOptions.__annotations__)}.")
        if value is not None and (name != "oauth" or value is not False):
            try:
                values[name] = _convert(name, value)
            except (TypeError, ValueError) as error:
                raise CocoError(f"the option {name} cannot be used: {error}") from None
    return values


def as_json(what: str, value: object) -> Json:
    """Return a copy that is plain JSON, or raise a CocoError that names `what`."""
    try:
        return loads(dumps(dict(value) if isinstance(value, Mapping) else value))
    except (TypeError, ValueError, RecursionError) as error:
        raise CocoError(f"{what} cannot be written as JSON: {error}") from None


def _convert(name: str, value: Any) -> object:
    match name:
        case "env" | "headers":
            return {_checked(key, str): _checked(text, str) for key, text in _checked(value, Mapping).items()}
        case "cwd" | "ca_file" | "cert_file" | "key_file":
            return os.path.abspath(os.path.expanduser(value))
        case "answers" if isinstance(value, Mapping):
            return as_json(name, value)
        case "answers" | "db":
            return Path(value).expanduser().absolute()
        case "meta":
            return as_json(name, _checked(value, Mapping))
        case "oauth":
            return _oauth_settings({} if value is True else _checked(value, Mapping))
        case "roots":
            roots = map(os.fspath, _checked(value, list, tuple))
            return tuple(
                root if "://" in root else os.path.abspath(os.path.expanduser(root)) for root in roots
            )
        case "capabilities":
            return tuple(_one_of(each, CLIENT_CAPABILITIES) for each in _checked(value, list, tuple))
        case "transport":
            return _one_of(value, ("http", "sse"))
        case "log_level":
            return _one_of(value, LOG_LEVELS)
        case "timeout" | "max_time" | "startup_timeout":
            return _checked(value, float, int)
        case "verify_tls" | "allow_insecure_token":
            return _checked(value, bool)
    return _checked(value, str)


def _oauth_settings(given: Mapping[str, Any]) -> OAuthSettings:
    defaults = vars(OAuthSettings())
    values: dict[str, Any] = {}
    for name, value in given.items():
        _one_of(name, tuple(defaults))
        if value and name in FILE_FIELDS:
            values[name] = _convert("ca_file", value)
        elif value is not None:
            values[name] = (
                _convert("env", value) if name == "auth_params" else _checked(value, type(defaults[name]))
            )
    return OAuthSettings(**values)


def _checked(value: Any, *types: type) -> Any:
    if not isinstance(value, types):
        raise TypeError(f"expected {types[0].__name__}, not {type(value).__name__}")
    return value


def _one_of(value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise ValueError(f"{value!r} is not one of {', '.join(choices)}")
    return value
