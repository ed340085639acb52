"""Chooses the name under which a saved server is shown."""

from collections.abc import Iterable, Sequence

from coco_tui.store.servers import SavedServer


def display_name(server: SavedServer, reported: str, others: Iterable[tuple[SavedServer, str]]) -> str:
    """Return the server's name or, if it is saved under its address, the name that it reports.

    `others` are servers with their reported names. Equal names get a word of the address added.
    """
    if not (server.is_unnamed and reported):
        return server.name
    same_name = [
        each for each, name in others if name == reported and each.is_unnamed and each.id != server.id
    ]
    if not same_name:
        return reported
    words, theirs = _address_words(server), [_address_words(each) for each in same_name]
    distinguishing = (word for word in reversed(words) if all(word not in other for other in theirs))
    return f"{reported} {next(distinguishing, ' '.join(words))}"


def _address_words(server: SavedServer) -> Sequence[str]:
    spec = server.masked
    return [spec.url.partition("://")[2]] if spec.url else spec.command
