"""The words by which a call is found: each distinct one once, folded, in a text that is quick to scan."""

import re
import unicodedata
from collections.abc import Iterator

from coco_tui.util.jsonvalue import Json, JsonError, as_list, as_object, dumps, loads

# Each step on a piece takes about a millisecond, so other threads keep their turn.
_PIECE = 2**16
# Pieces overlap, so that one of them holds whole any word that a person would type.
_OVERLAP = 1024
_MOST_REMEMBERED = 50_000
_SEPARATORS = bytes.maketrans(b'"\\{}[],:\0', b" " * 9)
_BINARY = re.compile(rb'"(?:data|blob)": ?"(?:[A-Za-z0-9+]|\\?/){200}')
# JSON inside a string doubles the backslashes.
_NESTED_ESCAPE = re.compile(rb"\\\\{1,6}(?=u[0-9A-Fa-f]{4})")
_SHORT_ESCAPE = re.compile(rb"\\[\\bfnrt]")
_ENVELOPE = ("_meta", "resultType", "ttlMs", "cacheScope", "isError", "type", "role")
_BLOCKS = ("content", "contents", "messages", "resource")


def words_of(text: str) -> list[bytes]:
    return _split(text.encode(errors="ignore").decode())


def index_of(text: str, arguments: bytes, reply: bytes) -> bytes:
    """`text` is plain; the others are JSON."""
    seen = set(words_of(text))
    parts = [b" ".join(seen)]
    for document in (arguments, _without_envelope(reply)):
        for piece in _pieces(document):
            if fresh := set(_split(_unescaped(piece))) - seen:
                parts.append(b" ".join(fresh))
                if len(seen) < _MOST_REMEMBERED:
                    seen |= fresh
    return b" ".join(parts)


def _split(text: str) -> list[bytes]:
    # Half of a surrogate pair is left out of a query, as it is of the index.
    return (
        unicodedata.normalize("NFC", text.casefold()).encode(errors="ignore").translate(_SEPARATORS).split()
    )


def _without_envelope(reply: bytes) -> bytes:
    """Parsing a large reply would stall other threads, so those few keep their envelope."""
    if len(reply) > 4 * _PIECE:
        return reply
    try:
        message = as_object(loads(reply))
    except JsonError:
        return reply
    said = [_said(part) for part in (message.get("result"), message.get("error")) if part is not None]
    return dumps(said).encode()


def _said(value: Json) -> Json:
    """The values of the protocol's own members, without their names."""
    if not isinstance(value, dict):
        return value
    return [
        list(map(_said, as_list(member) or [member])) if name in _BLOCKS else member
        for name, member in value.items()
        if name not in _ENVELOPE and not (name == "data" and "mimeType" in value) and name != "blob"
    ]


def _pieces(document: bytes) -> Iterator[bytes]:
    """Base64 is left out: it holds every short word by chance."""
    start = 0
    while 0 <= start < len(document):
        end = start + _PIECE + _OVERLAP
        binary = _BINARY.search(document, start, end)
        yield document[start : binary.start() if binary else end]
        start = document.find(b'"', binary.end()) if binary else start + _PIECE


def _unescaped(piece: bytes) -> str:
    """A piece may begin or end within a character, which is then dropped."""
    if b"\\" not in piece:
        return piece.decode(errors="ignore")
    if b"\\u" in piece:
        piece = _NESTED_ESCAPE.sub(rb"\\", piece)
    text = _SHORT_ESCAPE.sub(b" ", piece).replace(b"\\/", b"/").decode(errors="ignore")
    if "\\u" not in text:
        return text
    text = text.encode("raw_unicode_escape").decode("raw_unicode_escape", "ignore")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
