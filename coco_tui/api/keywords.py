"""Rewrites the flags in an error's hint as the Python API's keywords."""

import re
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from coco_tui.api.options import ConnectOptions
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.errors import CocoError

P = ParamSpec("P")
T = TypeVar("T")

# The settings whose flag is not named after them.
_FLAGS = {
    "headers": "--header",
    "roots": "--root",
    "bearer_token": "--bearer-env",
    "verify_tls": "--insecure",
    "cert_file": "--cert",
    "key_file": "--key",
    "scopes": "--scope",
    "client_secret": "--client-secret-env",
    "private_key_file": "--client-key",
    "auth_params": "--auth-param",
    "pushed_requests": "--par",
    "workload_token_file": "--workload-token",
    "idp_issuer": "--idp",
    "idp_client_secret": "--idp-client-secret-env",
    "id_token_file": "--id-token",
}
_SWITCHES = {"--no-validate": "validate=False", "--insecure": "verify_tls=False", "--oauth": "oauth=True"}
# The first alternative steps over a quoted command, whose flags are right as they are.
_FLAG = r"`[^`]*`|(?<![\w-])(--[a-z][a-z-]*)(?: FILE\b| (always|sse|auto)\b| (\w+)=URI)?"


def flag_of(setting: str) -> str:
    return _FLAGS.get(setting, f"--{setting.replace('_', '-')}")


def with_keywords(text: str) -> str:
    """Return the text with a keyword in place of each flag that has one."""
    return re.sub(_FLAG, _keyword, text)


@contextmanager
def keyword_hints() -> Iterator[None]:
    """Rewrite the hint of a CocoError that leaves the block, and a flag that starts its message."""
    try:
        yield
    except CocoError as error:
        error.hint = with_keywords(error.hint)
        # The rest of a message may quote a server.
        first, space, rest = error.message.partition(" ")
        error.message = with_keywords(first) + space + rest
        raise


def has_keyword_hints(method: Callable[P, Awaitable[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Apply `keyword_hints` to a coroutine function."""

    @wraps(method)
    async def rewriting(*args: P.args, **kwargs: P.kwargs) -> T:
        with keyword_hints():
            return await method(*args, **kwargs)

    return rewriting


def _keyword(match: re.Match[str]) -> str:
    flag, word, name = match.groups()
    if flag in _SWITCHES:
        return _SWITCHES[flag]
    value = f'"{word}"' if word else f'{{"{name}": URI}}' if name else "…"
    for setting, kind in ConnectOptions.__annotations__.items():
        if flag == flag_of(setting):
            return f"{setting}={True if kind is bool else value}"
    for setting, kind in OAuthSettings.__annotations__.items():
        if flag == flag_of(setting):
            return f'oauth={{"{setting}": {True if kind is bool else value}}}'
    return match[0]
