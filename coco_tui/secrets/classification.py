"""Judges from a name and a value whether the value is a secret."""

import re
from enum import IntEnum
from functools import lru_cache

from coco_tui.util.lazy_pattern import lazy_pattern


class Secrecy(IntEnum):
    """How sure it is that a value is a secret, and so how widely it is masked."""

    NONE = 0
    # Both are kept in the secret store. In traffic they are masked only beside a sensitive name.
    DOUBTFUL = 1
    SECRET = 2
    # So unlike ordinary text that it can be masked wherever it appears.
    CREDENTIAL = 3


TOKEN_SHAPE = (
    r"(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|sk-|[sr]k_(?:live|test)_|ntn_|hf_|AIza)"
    r"(?=[\w-]{0,200}\d)[\w-]{16,}|AKIA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"
    r"|whsec_[A-Za-z0-9+/]{32,}={0,2}"
)
_PASSWORD = lazy_pattern(r"(?:secret|passw(?:or)?d|passphrase|(?:api|access|private|secret)key)\Z")
_CREDENTIAL = lazy_pattern(
    r"(?:token|credentials?|authorization|bearer|cookie|jwt)\Z|\A(?:pass|pwd|pat|pw)\Z"
)
_VAGUE = frozenset("key keys apikeys tokens secrets passwords auth authentication sig signature dsn".split())
_SECRET_KEYS = frozenset("api access private secret license encryption signing master subscription".split())
_ORDINARY_KEYS = frozenset(
    "by cache column dedup field foreign group hash id idempotency index join lookup object order partition "
    "primary project public queue range routing row shard sort space unique".split()
)
_AMOUNTS = frozenset("max min num".split())
# A last word that makes the value a fact about a secret, as in TOKEN_FILE or AUTH_MODE.
_ABOUT_A_SECRET = frozenset(
    "algorithm audience backend budget command count dir directory domain email enabled encoding endpoint "
    "env expiry field file flags format helper host id issuer length level lifetime limit method mode model "
    "name path policy port prefix provider region required scheme scope scopes seconds size sock source "
    "stdin store strategy timeout ttl type uri url user username var version".split()
)
# Default passwords, which protect nothing and are ordinary words in results.
_COMMON_WORDS = frozenset(
    "admin changeme default demo dummy elastic example guest local localhost minio mongo mysql neo4j "
    "password postgres public redis root secret test testing token user".split()
)
_SWITCH = lazy_pattern(r"(?i)(?:true|false|yes|no|on|off|none|null|oauth2?|basic|bearer|\d{0,3})\Z")
_PATH = lazy_pattern(
    r"(?:~|\.\.?|[A-Z]:|/(?:[a-z]+|Users|Volumes|Library)|\$\{(?:workspaceFolder|userHome|HOME)\})[/\\]"
    r"|[\w./\\ -]+\.(?:json|pem|key|crt|p12|pfx|txt|ya?ml|toml|ini|env)\Z"
)
_WORDS = lazy_pattern(r"(?:[A-Za-z][a-z]*(?:[A-Z][a-z]{2,})*|[A-Z]+)(?:[_.:, -](?:[A-Z]?[a-z]+|[A-Z]+))*\Z")
# Words that make a token a place in a list or a name for a request.
_CURSORS = frozenset(
    "after before cancellation change continuation continue cursor delta idempotency next page pagination "
    "paging prev previous progress resume resumption scroll sync".split()
)
# Words that may follow a sensitive one, as in `password_confirmation`.
_QUALIFIERS = frozenset("again b base confirm confirmation hash new old plain prod raw string value".split())
_PLURALS = frozenset("apikeys passwords secrets".split())
_RELATIVE_PATH = lazy_pattern(
    r"(?:[\w.-]+/)+[\w.-]*\.[A-Za-z]\w{0,6}\Z|/?(?>(?:[a-z._-]+\d*|[\d.-]+)(?:/|\Z)){2,}\Z"
)
_PLACEHOLDER = lazy_pattern(
    r"(?i)(?:bearer +)?(?:|true|false|null|none|\*+|•+|\[REDACTED\]|\$\{\w+\}|<[\w -]+>)\Z"
)
_SHORTEST_ECHO = 6
_SHORTEST_SUSPECT = 12
_SHORTEST_PHRASE = 20
_SHORTEST_UNCOMMON = 8
_LONGEST_COMMON = 15


def hints_at_secret(name: str) -> bool:
    """Return whether `secrecy` takes any value at all for a secret under this name."""
    return bool(_name_secrecy(words_in(name)))


def is_secret_name(name: str) -> bool:
    """Return whether a setting of this name may hold a secret. This is looser than `is_sensitive_name`."""
    words = words_in(name)
    return bool(_name_secrecy(words)) and name != "PWD" and not _is_ordinary_key(words)


@lru_cache(maxsize=4096)
def is_sensitive_name(name: str) -> bool:
    """Return whether any string under this name is a secret, as under `password` or `access_token`."""
    words = words_in(name)
    while len(words) > 1 and words[-1] in _QUALIFIERS:
        words.pop()
    if not words or name in ("PWD", "OLDPWD") or is_cursor_name(name) or _AMOUNTS.intersection(words):
        return False
    is_key = words[-1] in ("key", "keys") and bool(_SECRET_KEYS.intersection(words))
    return (
        is_key or words[-1] in _PLURALS or bool(_PASSWORD.search(words[-1]) or _CREDENTIAL.search(words[-1]))
    )


def is_password_name(name: str) -> bool:
    return any(map(_PASSWORD.search, words_in(name)))


@lru_cache(maxsize=4096)
def is_cursor_name(name: str) -> bool:
    words = words_in(re.sub("(?i)(?<=[a-z])token", "_token", name))
    is_credential = is_password_name(name) or {"access", "api", "auth", "refresh"}.intersection(words)
    return bool(_CURSORS.intersection(words)) and not is_credential


def is_placeholder(value: str) -> bool:
    """Return whether the value is empty or only stands for a secret, as `***` or `<token>` do."""
    return bool(_PLACEHOLDER.match(value))


def is_distinctive(value: str) -> bool:
    """Return whether a secret differs enough from a word or a number to be masked wherever it recurs."""
    if len(value) < _SHORTEST_ECHO or value.lower() in _COMMON_WORDS or _is_path(value):
        return False
    is_plain = _WORDS.match(value) or not any(map(str.isalpha, value))
    is_phrase = len(value) >= _SHORTEST_SUSPECT and bool(re.search("[a-z][ _.-][a-z]", value))
    return is_phrase or not is_plain or _is_strong(value, Secrecy.SECRET)


def secrecy(name: str, value: str) -> Secrecy:
    level = _level(name, value)
    is_strong = level is Secrecy.SECRET and _is_strong(value, _name_secrecy(words_in(name)))
    return Secrecy.CREDENTIAL if is_strong else level


def _is_path(value: str) -> bool:
    return bool(_PATH.match(value) or _RELATIVE_PATH.match(value))


def _is_strong(value: str, name_level: Secrecy) -> bool:
    """Return whether the value is long and random. Under an unambiguous name, a long phrase counts too."""
    if looks_random(value) or re.match(TOKEN_SHAPE, value):
        return True
    if len(value) < _SHORTEST_UNCOMMON or _is_path(value):
        return False
    parts = re.split(r"[_.:/ -]", value)
    changes = sum(max(len(re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+|.", part)) - 1, 0) for part in parts)
    if name_level is not Secrecy.SECRET:
        return changes >= max(4, len(value) / 5) or (len(value) > _LONGEST_COMMON and "secret" in value)
    says_so = len(value) >= _SHORTEST_SUSPECT and re.search("(?i)secret|token|pass|key", value)
    is_long = len(value) > _LONGEST_COMMON or (len(value) >= _SHORTEST_SUSPECT and len(parts) > 2)
    has_digit = is_long and re.search(r"\d", value)
    return bool(changes >= 3 or len(value) >= _SHORTEST_PHRASE or says_so or has_digit)


def _level(name: str, value: str) -> Secrecy:
    words = words_in(name)
    name_level = _name_secrecy(words)
    if not name_level or _SWITCH.match(value) or _PATH.match(value) or name == "PWD":
        return Secrecy.NONE
    if name_level is Secrecy.SECRET:
        return Secrecy.DOUBTFUL if value.lower() in _COMMON_WORDS else Secrecy.SECRET
    if re.match(r"\w+://|\d{0,7}\Z", value):
        return Secrecy.NONE
    if _WORDS.match(value) and not _PASSWORD.search(words_in(value)[-1]) and "secret" not in value:
        if _is_ordinary_key(words) or (words == ["key"] and len(value) <= _LONGEST_COMMON):
            return Secrecy.NONE
        return Secrecy.SECRET if len(value) > _LONGEST_COMMON else Secrecy.DOUBTFUL
    if _is_ordinary_key(words) and len(value) <= _LONGEST_COMMON:
        return Secrecy.NONE
    is_common = len(value) < _SHORTEST_UNCOMMON or value.lower() in _COMMON_WORDS
    return Secrecy.DOUBTFUL if is_common else Secrecy.SECRET


def looks_random(text: str) -> bool:
    """Return whether a nameless value, such as a part of a URL's path, reads as a token and not as words."""
    if re.fullmatch(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", text):
        return True
    if len(text) < 16 or not re.fullmatch(r"(?:[\w=+-]|%[0-9A-Fa-f]{2})+", text, re.ASCII):
        return False
    # Words run long between changes of case and digits.
    runs = [re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", part) for part in re.split("[_-]", text)]
    changes = sum(len(each) - 1 for each in runs if each)
    return changes >= max(5, len(text) / (5 if re.search(r"\d", text) else 3))


def words_in(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _name_secrecy(words: list[str]) -> Secrecy:
    """Judge the secrecy from the name alone."""
    if not words or words[-1] in _ABOUT_A_SECRET or _AMOUNTS.intersection(words):
        return Secrecy.NONE
    if (
        any(map(_PASSWORD.search, words))
        or _CREDENTIAL.search(words[-1])
        or (words[-1] == "key" and _SECRET_KEYS.intersection(words))
    ):
        return Secrecy.SECRET
    is_vague = any(word in _VAGUE or _CREDENTIAL.search(word) for word in words)
    return Secrecy.DOUBTFUL if is_vague else Secrecy.NONE


def _is_ordinary_key(words: list[str]) -> bool:
    return len(words) > 1 and words[-1] in ("key", "keys") and words[-2] in _ORDINARY_KEYS
