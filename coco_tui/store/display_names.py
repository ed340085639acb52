"""Chooses the name under which a saved server is shown."""

import re
from collections.abc import Iterable

from coco_tui.store.servers import SavedServer


def display_name(server: SavedServer, reported: str, others: Iterable[tuple[SavedServer, str]]) -> str:
    """Return the server's name or, if it is saved under its address, the name that it reports.

    `others` are servers with their reported names. Equal names get a part of the address added, or the
    server's number among them if no part is its own.
    """
    if not (server.is_unnamed and reported):
        return server.name
    same_name = [
        each for each, name in others if name == reported and each.is_unnamed and each.id != server.id
    ]
    if not same_name:
        return reported
    theirs = {part for each in same_name for part in _address_parts(each)}
    own = (part for part in reversed(_address_parts(server)) if part not in theirs)
    number = 1 + sum(each.id < server.id for each in same_name)
    return f"{reported} {next(own, f'#{number}')}"


def _address_parts(server: SavedServer) -> list[str]:
    spec = server.masked
    words = re.split("[:?&]", spec.url) if spec.url else spec.command
    return [part for word in words for part in word.split("/") if part]
