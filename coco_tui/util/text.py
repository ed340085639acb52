"""Formats text for display: escapes control characters, and writes sizes, durations and times."""

import re
import time
from collections.abc import Iterable

from coco_tui.util.lazy_pattern import lazy_pattern

# Controls, line separators, bidirectional overrides, lone surrogates and the non-characters that XML forbids.
_UNSAFE = "\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff"
_UNSAFE_IN_LINE = lazy_pattern(f"[\n{_UNSAFE}]")
_UNSAFE_IN_BLOCK = lazy_pattern(f"[{_UNSAFE}]")
_UNENCODABLE = lazy_pattern("[\ud800-\udc7f\udd00-\udfff]")
_SHORT_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}


def _escape(match: re.Match[str]) -> str:
    return _SHORT_ESCAPES.get(match[0]) or f"\\u{ord(match[0]):04x}"


def sanitize(text: str) -> str:
    """Escape line breaks and all that a terminal acts on. The escapes are JSON's, so JSON keeps its value."""
    return text if text.isprintable() else _UNSAFE_IN_LINE.sub(_escape, text)


def sanitize_block(text: str) -> str:
    """Escape as `sanitize` does, but keep line feeds."""
    return text if text.replace("\n", "").isprintable() else _UNSAFE_IN_BLOCK.sub(_escape, text)


def sanitize_document(text: str) -> str:
    """Escape as `sanitize_block` does, but also keep tabs, and turn CRLF into a line feed."""
    return "\t".join(map(sanitize_block, text.replace("\r\n", "\n").split("\t")))


def to_bytes(text: str) -> bytes:
    """Encode any text. A lone surrogate becomes the byte that it stands for, or else a JSON escape."""
    return _UNENCODABLE.sub(_escape, text).encode(errors="surrogateescape")


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def as_sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def format_size(size: float) -> str:
    if size < 1000:
        return f"{size:.0f} B"
    for unit in ("kB", "MB", "GB"):  # noqa: B007
        size /= 1000
        if size < 999.95:
            break
    return f"{size:.1f} {unit}"


def format_duration(seconds: float) -> str:
    if seconds < 0.00995:
        return f"{seconds * 1000:.1f} ms"
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if rest else f"{minutes} min"


def milliseconds(seconds: float) -> float:
    """Convert seconds to rounded milliseconds, for JSON reports."""
    return round(seconds * 1000, 3)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def first_names(names: Iterable[str], most: int = 10) -> str:
    """List names for a message, and say how many are left out."""
    names = list(names)
    listed = ", ".join(names[:most]) or "none"
    return f"{listed} and {len(names) - most:,} more" if len(names) > most else listed


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a hint with the known names that are close to this one, or "" if none is."""
    from difflib import get_close_matches

    similar = get_close_matches(name, known)
    return f"Did you mean {' or '.join(similar)}?" if similar else ""


def format_utc(timestamp: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(timestamp))


def format_local(timestamp: float) -> str:
    """Format a local date and time, for a column of text."""
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(timestamp))


def format_timestamp(timestamp: float, *, brief: bool = False) -> str:
    """Format a local time, leaving out the date of today and yesterday. `brief` gives a time or a date."""
    moment = time.localtime(timestamp)
    now, yesterday = time.localtime(), time.localtime(time.time() - 24 * 3600)
    if moment[:3] == now[:3]:
        return time.strftime("%H:%M" if brief else "%H:%M:%S today", moment)
    if brief:
        return time.strftime("%m-%d", moment)
    return time.strftime("yesterday %H:%M" if moment[:3] == yesterday[:3] else "%Y-%m-%d %H:%M", moment)
