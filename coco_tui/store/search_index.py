"""Extracts the words by which a call is found, each once and case-folded."""

import unicodedata
from collections.abc import Iterator

from coco_tui.util.jsonvalue import Json, JsonError, as_list, as_object, dumps, loads
from coco_tui.util.lazy_pattern import lazy_pattern

# Each step on a piece takes about a millisecond, so other threads are not held up.
_PIECE = 2**16
# Pieces overlap, so that one of them holds whole any word that a person would type.
_OVERLAP = 1024
_MAX_REMEMBERED = 50_000
_SEPARATORS = bytes.maketrans(b'"\\{}[],:\0', b" " * 9)
_BINARY = lazy_pattern(rb'"(?:data|blob)": ?"(?:[A-Za-z0-9+]|\\?/){200}')
# JSON inside a string doubles the backslashes.
_NESTED_ESCAPE = lazy_pattern(rb"\\\\{1,6}(?=u[0-9A-Fa-f]{4})")
_SHORT_ESCAPE = lazy_pattern(rb"\\[\\bfnrt]")
_ENVELOPE = ("_meta", "resultType", "ttlMs", "cacheScope", "isError", "type", "role")
_BLOCKS = ("content", "contents", "messages", "resource")


def words_of(text: str) -> list[bytes]:
    return _split(text.encode(errors="ignore").decode())


def index_of(text: str, arguments: bytes, reply: bytes) -> bytes:
    """Build a call's search text. `text` is plain text; `arguments` and `reply` are JSON."""
    seen = set(words_of(text))
    parts = [b" ".join(seen)]
    for document in (arguments, _without_envelope(reply)):
        for piece in _pieces(document):
            if fresh := set(_split(_unescaped(piece))) - seen:
                parts.append(b" ".join(fresh))
                if len(seen) < _MAX_REMEMBERED:
                    seen |= fresh
    return b" ".join(parts)


def _split(text: str) -> list[bytes]:
    # Half of a surrogate pair is left out of a query, as it is of the index.
    return (
        unicodedata.normalize("NFC", text.casefold()).encode(errors="ignore").translate(_SEPARATORS).split()
    )


def _without_envelope(reply: bytes) -> bytes:
    """Strip the protocol's own members from a reply.

    A large one keeps them: parsing it would stall threads.
    """
    if len(reply) > 4 * _PIECE:
        return reply
    try:
        message = as_object(loads(reply))
    except JsonError:
        return reply
    values = [
        _payload_values(part) for part in (message.get("result"), message.get("error")) if part is not None
    ]
    return dumps(values).encode()


def _payload_values(value: Json) -> Json:
    """Return the values of the protocol's own members, without their names."""
    if not isinstance(value, dict):
        return value
    return [
        list(map(_payload_values, as_list(member) or [member])) if name in _BLOCKS else member
        for name, member in value.items()
        if name not in _ENVELOPE and not (name == "data" and "mimeType" in value) and name != "blob"
    ]


def _pieces(document: bytes) -> Iterator[bytes]:
    """Split a document into overlapping pieces, skipping base64, which holds every short word by chance."""
    start = 0
    while 0 <= start < len(document):
        end = start + _PIECE + _OVERLAP
        binary = _BINARY.search(document, start, end)
        yield document[start : binary.start() if binary else end]
        start = document.find(b'"', binary.end()) if binary else start + _PIECE


def _unescaped(piece: bytes) -> str:
    """Decode a piece's JSON escapes. A character that is cut at either end is dropped."""
    if b"\\" not in piece:
        return piece.decode(errors="ignore")
    if b"\\u" in piece:
        piece = _NESTED_ESCAPE.sub(rb"\\", piece)
    text = _SHORT_ESCAPE.sub(b" ", piece).replace(b"\\/", b"/").decode(errors="ignore")
    if "\\u" not in text:
        return text
    text = text.encode("raw_unicode_escape").decode("raw_unicode_escape", "ignore")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
