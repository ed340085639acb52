"""Builds the gateway's tool names from a server's prefix, two underscores and the tool's own name."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection

from coco_tui.store.servers import SavedServer

SEPARATOR = "__"

_MAX_PREFIX_LENGTH = 48
_MAX_LISTED_LENGTH = 64
_HASH_LENGTH = 6


def qualify(prefix: str, tool: str) -> str:
    return f"{prefix}{SEPARATOR}{tool}"


def split(name: str) -> tuple[str, str]:
    """Return the prefix and the tool's own name. A prefix never contains `__` or ends in `_`."""
    prefix, _, tool = name.partition(SEPARATOR)
    return prefix, tool


def prefixes(servers: Collection[SavedServer]) -> dict[int, str]:
    """Return the prefixes by server id. Pass all saved servers, so that prefixes stay stable."""
    wanted = {server.id: _sanitize_prefix(_label(server)) for server in servers}
    claims = Counter(wanted.values())
    return {
        server.id: prefix
        if (prefix := wanted[server.id]) and (prefix == server.name or claims[prefix] == 1)
        else f"{prefix or 'server'}-{_hash(server.name)}"
        for server in servers
    }


def listed_names(tools: Collection[str], served: Collection[str]) -> dict[str, str]:
    """Return each tool's name for `tools/list`, since model APIs refuse a dot or over 64 characters.

    `served` holds the prefixes, so that a name does not depend on which servers have come up.
    """
    wanted = {name: _portable(name) for name in tools}
    claims, prefix_claims = Counter(wanted.values()), Counter(map(_portable, served))

    def choose(name: str, portable: str) -> str:
        prefix = split(name)[0]
        is_shared = claims[portable] > 1 or ("." in prefix and prefix_claims[_portable(prefix)] > 1)
        if len(portable) <= _MAX_LISTED_LENGTH and (portable == name or not is_shared):
            return portable
        return _hashed(name)

    return {name: choose(name, portable) for name, portable in wanted.items()}


def spellings(name: str) -> tuple[str, ...]:
    """Return a tool's full name, and each name under which `tools/list` might show it."""
    return name, _portable(name), _hashed(name)


def _hashed(name: str) -> str:
    return f"{_portable(name)[: _MAX_LISTED_LENGTH - _HASH_LENGTH - 1]}-{_hash(name)}"


def _portable(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "-", name)


def _hash(name: str) -> str:
    return hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:_HASH_LENGTH]


def _label(server: SavedServer) -> str:
    return server.reported_name if server.is_unnamed and server.reported_name else server.name


def _sanitize_prefix(label: str) -> str:
    letters = "".join(c for c in unicodedata.normalize("NFKD", label) if not unicodedata.combining(c))
    return re.sub("_+", "_", re.sub(r"[^A-Za-z0-9_.-]+", "-", letters))[:_MAX_PREFIX_LENGTH].strip("_-")
