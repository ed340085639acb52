"""Describes the differences between two JSON values in short lines of text."""

from collections.abc import Iterator
from os.path import commonprefix

from coco_tui.contract.masks import MASK
from coco_tui.contract.values import ABSENT, Comparison, Difference
from coco_tui.secrets.masking import Masker
from coco_tui.util.jsonvalue import Json, dumps, format_path
from coco_tui.util.text import clip

_SHOWN = 10
_WIDTH = 100
# How much of the text after a mask is sought in the other text, to find where the hidden part ends.
_ANCHOR = 12


def masked_member(masker: Masker, name: str, value: Json) -> Json:
    """Mask a value as the member of this name, since the name may show that it is a secret."""
    return value if value is ABSENT else masker.value({name: value})[name]


def without_secrets(comparison: Comparison, masker: Masker) -> Comparison:
    """Mask the values while they are whole and beside their names, since an excerpt has neither."""

    def masked(difference: Difference) -> Difference:
        path, before, after = difference
        name = next((step for step in reversed(path) if isinstance(step, str)), "")
        return Difference(path, masked_member(masker, name, before), masked_member(masker, name, after))

    return comparison._replace(differences=list(map(masked, comparison.differences)))


def describe(comparison: Comparison) -> Iterator[str]:
    """Yield a line for each of the first differences, and one that counts the rest."""
    for each in comparison.differences[:_SHOWN]:
        before, after = excerpts(each, "(absent)")
        yield f"{format_path(each.path)}: {before} → {after}"
    if (more := len(comparison.differences) - _SHOWN) > 0:
        yield f"and {more}{'+' if comparison.truncated else ''} more"


def excerpts(difference: Difference, absent: str) -> tuple[str, str]:
    """Return both values as JSON text. Long ones are cut down to the place where they first differ."""
    before, after = (absent if value is ABSENT else dumps(value) for value in difference[1:])
    before, after = from_first_change(before, after, _WIDTH)
    return clip(before, _WIDTH), clip(after, _WIDTH)


def from_first_change(before: str, after: str, width: int) -> tuple[str, str]:
    """Drop the texts' common beginning, if it would hide their first change from a reader of `width`."""
    context = width * 3 // 10
    old, new = _first_change(before, after)
    if max(old, new) <= width - context:
        return before, after
    return _from(before, old - context), _from(after, new - context)


def _from(text: str, start: int) -> str:
    return f"…{text[start:]}" if start > 0 else text


def _first_change(before: str, after: str) -> tuple[int, int]:
    """Return the place in each text where they first differ. What a mask in `before` hides is no change."""
    old = new = 0
    for number, piece in enumerate(before.split(MASK)):
        if number:
            if (resumed := after.find(piece[:_ANCHOR], new)) < 0:
                break
            old, new = old + len(MASK), resumed
        shared = len(commonprefix([piece, after[new : new + len(piece)]]))  # noqa: RUF071 (these are texts)
        old, new = old + shared, new + shared
        if shared < len(piece):
            break
    return old, new
