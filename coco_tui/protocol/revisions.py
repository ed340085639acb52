"""The protocol's revisions. Their names are dates, so they compare as strings."""

LEGACY = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
MODERN = ("2026-07-28",)
ALL = LEGACY + MODERN
# Each is named for what it brought.
FIRST, STREAMABLE, STRUCTURED, DIALECTS, STATELESS = ALL
PROTOCOL_CHOICES = ("legacy", "auto", "modern", *ALL)


def is_modern(revision: str) -> bool:
    return revision >= MODERN[0]


def nearest(revision: str) -> str:
    """Return the revision itself if it is known, or else the last one of its era."""
    return revision if revision in ALL else MODERN[-1] if is_modern(revision) else LEGACY[-1]


def era(revision: str) -> str:
    return "Modern" if is_modern(revision) else "Legacy"
