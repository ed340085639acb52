"""What a saved server is called on screen."""

from collections.abc import Iterable, Sequence

from coco_tui.store.servers import SavedServer


def display_name(server: SavedServer, reported: str, others: Iterable[tuple[SavedServer, str]]) -> str:
    """Give its name or, where that is only its address, what it calls itself.

    `others` are servers with the names that they report. Namesakes are told apart by their addresses.
    """
    if not (server.is_unnamed and reported):
        return server.name
    namesakes = [
        each for each, name in others if name == reported and each.is_unnamed and each.id != server.id
    ]
    if not namesakes:
        return reported
    words, theirs = _address_words(server), [_address_words(each) for each in namesakes]
    telling = (word for word in reversed(words) if all(word not in other for other in theirs))
    return f"{reported} {next(telling, ' '.join(words))}"


def _address_words(server: SavedServer) -> Sequence[str]:
    spec = server.masked
    return [spec.url.partition("://")[2]] if spec.url else spec.command
