"""A tool's name in the gateway: its server's prefix, two underscores, and its own name unchanged."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection

from coco_tui.store.servers import SavedServer

SEPARATOR = "__"

_LONGEST = 48
_LONGEST_LISTED = 64
_HASH_LENGTH = 6


def qualify(prefix: str, tool: str) -> str:
    return f"{prefix}{SEPARATOR}{tool}"


def split(name: str) -> tuple[str, str]:
    """No prefix holds the separator or ends in a part of it, so the first one is the right one."""
    prefix, _, tool = name.partition(SEPARATOR)
    return prefix, tool


def prefixes(servers: Collection[SavedServer]) -> dict[int, str]:
    """By server id. Give every saved server, so that a prefix does not depend on which are served."""
    wanted = {server.id: _legal(_label(server)) for server in servers}
    claims = Counter(wanted.values())
    return {
        server.id: prefix
        if (prefix := wanted[server.id]) and (prefix == server.name or claims[prefix] == 1)
        else f"{prefix or 'server'}-{_hash(server.name)}"
        for server in servers
    }


def listed(tools: Collection[str], served: Collection[str]) -> dict[str, str]:
    """Each tool's name in `tools/list`, where model APIs refuse a dot or more than 64 characters.

    `served` holds the prefixes, so that a name does not depend on which servers have come up.
    """
    wanted = {name: _portable(name) for name in tools}
    claims, prefix_claims = Counter(wanted.values()), Counter(map(_portable, served))

    def choose(name: str, portable: str) -> str:
        prefix = split(name)[0]
        is_shared = claims[portable] > 1 or ("." in prefix and prefix_claims[_portable(prefix)] > 1)
        if len(portable) <= _LONGEST_LISTED and (portable == name or not is_shared):
            return portable
        return f"{portable[: _LONGEST_LISTED - _HASH_LENGTH - 1]}-{_hash(name)}"

    return {name: choose(name, portable) for name, portable in wanted.items()}


def _portable(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "-", name)


def _hash(name: str) -> str:
    return hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:_HASH_LENGTH]


def _label(server: SavedServer) -> str:
    return server.reported_name if server.is_unnamed and server.reported_name else server.name


def _legal(label: str) -> str:
    letters = "".join(c for c in unicodedata.normalize("NFKD", label) if not unicodedata.combining(c))
    return re.sub("_+", "_", re.sub(r"[^A-Za-z0-9_.-]+", "-", letters))[:_LONGEST].strip("_-")
