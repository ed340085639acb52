"""Judges from a name and a value whether the value is a secret."""

import re
from enum import IntEnum


class Secrecy(IntEnum):
    NONE = 0
    # Kept in the secret store, but left alone in traffic, where masking a common word hides the truth.
    DOUBTFUL = 1
    SECRET = 2


_PASSWORD = re.compile(r"(?:secret|passw(?:or)?d|passphrase|(?:api|access|private|secret)key)\Z")
_CREDENTIAL = re.compile(r"(?:token|credentials?|authorization|bearer|cookie|jwt)\Z|\A(?:pass|pwd|pat|pw)\Z")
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
_SWITCH = re.compile(r"(?i)(?:true|false|yes|no|on|off|none|null|oauth2?|basic|bearer|\d{0,3})\Z")
_PATH = re.compile(
    r"(?:~|\.\.?|[A-Z]:|/(?:[a-z]+|Users|Volumes|Library)|\$\{(?:workspaceFolder|userHome|HOME)\})[/\\]"
    r"|[\w./\\ -]+\.(?:json|pem|key|crt|p12|pfx|txt|ya?ml|toml|ini|env)\Z"
)
_WORDS = re.compile(r"(?:[A-Za-z][a-z]*(?:[A-Z][a-z]{2,})*|[A-Z]+)(?:[_.:, -](?:[A-Z]?[a-z]+|[A-Z]+))*\Z")
_SHORTEST_UNCOMMON = 8
_LONGEST_COMMON = 15


def is_secret_name(name: str) -> bool:
    words = _words(name)
    return bool(_promise(words)) and name != "PWD" and not _is_ordinary_key(words)


def secrecy(name: str, value: str) -> Secrecy:
    words = _words(name)
    promise = _promise(words)
    if not promise or _SWITCH.match(value) or _PATH.match(value) or name == "PWD":
        return Secrecy.NONE
    if promise is Secrecy.SECRET:
        return Secrecy.DOUBTFUL if value.lower() in _COMMON_WORDS else Secrecy.SECRET
    if re.match(r"\w+://|\d{0,7}\Z", value):
        return Secrecy.NONE
    if _WORDS.match(value) and not _PASSWORD.search(_words(value)[-1]) and "secret" not in value:
        if _is_ordinary_key(words) or (words == ["key"] and len(value) <= _LONGEST_COMMON):
            return Secrecy.NONE
        return Secrecy.SECRET if len(value) > _LONGEST_COMMON else Secrecy.DOUBTFUL
    if _is_ordinary_key(words) and len(value) <= _LONGEST_COMMON:
        return Secrecy.NONE
    is_common = len(value) < _SHORTEST_UNCOMMON or value.lower() in _COMMON_WORDS
    return Secrecy.DOUBTFUL if is_common else Secrecy.SECRET


def looks_random(text: str) -> bool:
    """Whether a nameless value, such as a part of a URL's path, reads as a token rather than as words."""
    if re.fullmatch(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", text):
        return True
    if len(text) < 16 or not re.fullmatch(r"(?:[\w=+-]|%[0-9A-Fa-f]{2})+", text, re.ASCII):
        return False
    # Words run long between changes of case and digits.
    runs = [re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", part) for part in re.split("[_-]", text)]
    changes = sum(len(each) - 1 for each in runs if each)
    return changes >= max(5, len(text) / (5 if re.search(r"\d", text) else 3))


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _promise(words: list[str]) -> Secrecy:
    """What a name alone says."""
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
