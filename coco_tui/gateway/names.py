"""A tool's name in the gateway: its server's prefix, two underscores, and its own name unchanged."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection

from coco_tui.store.servers import SavedServer

SEPARATOR = "__"

_LONGEST = 48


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
        else f"{prefix or 'server'}-{hashlib.sha256(server.name.encode()).hexdigest()[:6]}"
        for server in servers
    }


def _label(server: SavedServer) -> str:
    return server.reported_name if server.is_unnamed and server.reported_name else server.name


def _legal(label: str) -> str:
    letters = "".join(c for c in unicodedata.normalize("NFKD", label) if not unicodedata.combining(c))
    return re.sub("_+", "_", re.sub(r"[^A-Za-z0-9_.-]+", "-", letters))[:_LONGEST].strip("_-")
