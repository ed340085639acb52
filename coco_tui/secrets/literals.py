"""Tells quickly whether a text holds a literal. Masking asks this some thirty times for each frame."""

LONG_TEXT = 4096


def as_ascii(text: str) -> str:
    """Replace each non-ASCII character with `?`, so that every position stays as it was."""
    return text if text.isascii() else text.encode("ascii", "replace").decode()


def contains(text: str, literal: str) -> bool:
    """Return `literal in text`, ten times as fast on a long ASCII text."""
    # StringZilla must never see a lone surrogate, which crashes it.
    if len(text) < LONG_TEXT or not (literal and text.isascii() and literal.isascii()):
        return literal in text
    import stringzilla

    return bool(stringzilla.contains(text, literal))
