"""Compares two texts word by word."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

_MARKS = {"same": ("", ""), "removed": ("[-", "-]"), "added": ("{+", "+}")}
_CONTEXT_WORDS = 4
_MAX_REMOVED_WORDS = 12
# Matching is quadratic at worst. Beyond this, the texts' differing middles are shown as one replacement.
_MAX_PAIRS = 1_000_000


class Run(NamedTuple):
    """Consecutive words that were all kept, all removed or all added."""

    kind: Literal["same", "removed", "added"]
    words: list[str]


def word_runs(before: str, after: str) -> list[Run]:
    return [run for run in _runs(before.split(), after.split()) if run.words]


def _runs(old: list[str], new: list[str]) -> Iterator[Run]:
    shorter = min(len(old), len(new))
    head = next((n for n in range(shorter) if old[n] != new[n]), shorter)
    tail = next((n for n in range(shorter - head) if old[-1 - n] != new[-1 - n]), shorter - head)
    was, now = old[head : len(old) - tail], new[head : len(new) - tail]
    yield Run("same", old[:head])
    if len(was) * len(now) > _MAX_PAIRS:
        yield from (Run("removed", was), Run("added", now))
    else:
        for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, was, now).get_opcodes():
            yield Run("same" if tag == "equal" else "removed", was[old_start:old_end])
            yield Run("added", [] if tag == "equal" else now[new_start:new_end])
    yield Run("same", old[len(old) - tail :])


def shown_runs(before: str, after: str, *, verbose: bool = False) -> list[Run]:
    """Return the runs with long unchanged and removed ones cut short, or none if only the spacing differs.

    Added words are always kept whole, since a clipped tail is where an unwelcome instruction would hide.
    """
    runs = word_runs(before, after)
    if all(run.kind == "same" for run in runs):
        return []
    for index, (kind, words) in enumerate([] if verbose else runs):
        lead = words[:_CONTEXT_WORDS] if index else []
        trail = words[-_CONTEXT_WORDS:] if index < len(runs) - 1 else []
        if kind == "same" and len(words) > len(lead) + len(trail) + 1:
            runs[index] = Run(kind, [*lead, "…", *trail])
        elif kind == "removed" and len(words) > _MAX_REMOVED_WORDS:
            runs[index] = Run(kind, [*words[:_MAX_REMOVED_WORDS], "…"])
    return runs


def marked_words(run: Run) -> list[str]:
    """Return a run's words in git's notation: `[-removed-]` and `{+added+}`."""
    opening, closing = _MARKS[run.kind]
    return f"{opening}{' '.join(run.words)}{closing}".split(" ")


def word_diff(before: str, after: str, *, verbose: bool = False) -> str:
    """Return the shown runs as one line."""
    return " ".join(word for run in shown_runs(before, after, verbose=verbose) for word in marked_words(run))
