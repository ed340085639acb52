"""Tells quickly whether a text holds a literal. Masking asks this some thirty times for each frame."""

LONG_TEXT = 4096


def contains(text: str, literal: str) -> bool:
    """The same as `literal in text`, and ten times as fast on a long text."""
    if len(text) < LONG_TEXT or not literal:
        return literal in text
    import stringzilla

    try:
        return bool(stringzilla.contains(text, literal))
    except UnicodeEncodeError:
        # It searches UTF-8, which cannot spell a lone surrogate.
        return literal in text
