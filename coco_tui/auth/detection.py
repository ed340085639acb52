"""Finds the secret-looking parts of a server's settings."""

import base64
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from urllib.parse import unquote

from coco_tui.auth.masking import MASK
from coco_tui.server_spec import ServerSpec

# Takes the name that a secret goes by and the secret; gives the text that stands in its place.
Substitute = Callable[[str, str], str]

_SECRET_WORDS = re.compile(
    r"(?:token|secret|passw(?:or)?d|passphrase|credentials?|(?:api|access|private|secret)key)\d*\Z"
    r"|(?:key|pass|pwd|pat|auth|authorization|bearer|cookie|jwt|signature|sig|dsn)\d*\Z"
)
_WHOLE_WORDS_ONLY = ("key", "pass", "pwd", "pat", "auth", "sig", "dsn")
# A last word that makes the value a fact about a secret, as in TOKEN_FILE or AUTH_MODE.
_ABOUT_A_SECRET = frozenset(
    "dir enabled endpoint env file flags format host id length lifetime limit method mode name path port "
    "provider scope scopes sock store timeout ttl type uri url user username var".split()
)
_NOT_A_SECRET = re.compile(r"(?i)(?:true|false|yes|no|on|off|none|null|oauth2?|basic|bearer|\d{0,3})\Z")
_PLACEHOLDER = re.compile(
    r"(?:\$\{(?![^}]*:-[^}])[^}]*\}|\{(?:env|file):[^}]*\}|\$[A-Z_][A-Z0-9_]*|<[\w -]+>)\Z"
)
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token) +")
_NAMED_VALUE = re.compile(r"(?s)(-{0,2}[A-Za-z_][\w.-]*)(=|: *(?!//))(.+)")
_EMBEDDED = re.compile(
    r"(?<=://)[^/?#@:\s]*:(?P<password>[^/?#\s]+)@"
    r"|(?<=://)(?P<user>[^/?#@:\s]{20,})@"
    r"|(?<![\w.-])(?P<name>[\w.-]+)(?:=(?P<value>[^&;#?\s\"']+)|\"\s*:\s*\"(?P<quoted>(?:[^\"\\]|\\.)+)\")"
    r"|\b[Bb]earer +(?P<bearer>[^\s\"']{8,})"
    r"|(?<![A-Za-z0-9])(?P<token>(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|sk-|[sr]k_(?:live|test)_|ntn_|hf_|AIza)"
    r"(?=[\w-]*\d)[\w-]{16,}|AKIA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"
)
_SHORTEST_INHERITED = 8


def is_secret_name(name: str) -> bool:
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    if not words or words[-1] in _ABOUT_A_SECRET or name == "PWD":
        return False
    return any(
        (match := _SECRET_WORDS.search(word))
        and (match.start() == 0 or not match[0].startswith(_WHOLE_WORDS_ONLY))
        for word in words
    )


def map_secrets(spec: ServerSpec, substitute: Substitute) -> ServerSpec:
    """The settings with each secret replaced, and the text around it kept."""

    def unless_placeholder(name: str, secret: str) -> str:
        return secret if spec.placeholders and _PLACEHOLDER.match(secret) else substitute(name, secret)

    def declared(name: str, secret: str) -> str:
        return secret and unless_placeholder(name, secret)

    def named(name: str, value: str) -> str:
        return _map_named(name, value, unless_placeholder)

    oauth = spec.oauth
    return replace(
        spec,
        name=_map_embedded(spec.name, unless_placeholder),
        command=tuple(_map_words(spec.command, unless_placeholder)),
        env={name: named(name, value) for name, value in spec.env.items()},
        url=_map_embedded(spec.url, unless_placeholder),
        proxy=_map_embedded(spec.proxy, unless_placeholder),
        headers={name: named(name, value) for name, value in spec.headers.items()},
        bearer_token=declared("token", spec.bearer_token),
        oauth=oauth and replace(oauth, client_secret=declared("client_secret", oauth.client_secret)),
        meta={
            name: named(name, value) if isinstance(value, str) else value for name, value in spec.meta.items()
        },
    )


def masked(spec: ServerSpec) -> ServerSpec:
    return map_secrets(spec, lambda _name, _secret: MASK)


def secrets_in(spec: ServerSpec) -> set[str]:
    found: set[str] = set()

    def collect(_name: str, secret: str) -> str:
        found.update((secret, unquote(secret)))
        return secret

    map_secrets(spec, collect)
    for url in (spec.url, spec.proxy):
        if login := re.search(r"://([^/?#\s]+)@", url):
            found.add(base64.b64encode(unquote(login[1]).encode(errors="replace")).decode())
    return found


def inherited_secrets(environment: Mapping[str, str]) -> set[str]:
    """A stdio server inherits the user's environment, and may echo it."""
    candidates = {name: value for name, value in environment.items() if not value.startswith("/")}
    return {secret for secret in secrets_in(ServerSpec(env=candidates)) if len(secret) >= _SHORTEST_INHERITED}


def mask_header(name: str, value: str) -> str:
    return _map_named(name, value, lambda _name, _secret: MASK)


def mask_url(url: str) -> str:
    return _map_embedded(url, lambda _name, _secret: MASK)


def _map_named(name: str, value: str, substitute: Substitute) -> str:
    if not is_secret_name(name) or _NOT_A_SECRET.match(value):
        return _map_embedded(value, substitute)
    start = scheme.end() if (scheme := _SCHEME.match(value)) else 0
    return value[:start] + substitute(name.lstrip("-"), value[start:])


def _map_words(words: tuple[str, ...], substitute: Substitute) -> Iterator[str]:
    for previous, word in zip(("", *words), words, strict=False):
        is_flag = previous.startswith("-") and "=" not in previous and not previous.startswith("--no-")
        if is_flag and not word.startswith("-") and is_secret_name(previous):
            yield _map_named(previous, word, substitute)
        else:
            yield _map_word(word, substitute)


def _map_word(word: str, substitute: Substitute) -> str:
    """Handles `--token=x`, `TOKEN=x`, `Authorization: x` and `--env=TOKEN=x`."""
    if match := _NAMED_VALUE.match(word):
        name, separator, value = match.groups()
        if is_secret_name(name):
            return name + separator + _map_named(name, value, substitute)
        if name.startswith("-"):
            return name + separator + _map_word(value, substitute)
    return _map_embedded(word, substitute)


def _map_embedded(text: str, substitute: Substitute) -> str:
    def swap(match: re.Match[str]) -> str:
        group = str(match.lastgroup)
        if match["name"]:
            replacement = _map_named(match["name"], match[group], substitute)
        else:
            replacement = substitute("password" if group == "password" else "token", match[group])
        return text[match.start() : match.start(group)] + replacement + text[match.end(group) : match.end()]

    return _EMBEDDED.sub(swap, text)
