"""Lets a mask in a stored contract match whatever the other contract has in its place."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import zip_longest
from typing import TYPE_CHECKING

from coco_tui.protocol.primitives import PRIMITIVES
from coco_tui.util.jsonvalue import Json, JsonObject, dumps

if TYPE_CHECKING:
    from coco_tui.contract.snapshot import Snapshot

MASK = "[REDACTED]"


def fits(masked: str, text: str) -> bool:
    """Return whether the text is the masked one with any string in place of each mask."""
    first, *rest = masked.split(MASK)
    if not rest or not text.startswith(first):
        return masked == text
    position = len(first)
    for piece in rest[:-1]:
        if (position := text.find(piece, position)) < 0:
            return False
        position += len(piece)
    return text.endswith(rest[-1], position)


def template_as_masks(uri_template: str) -> str:
    """Replace each expression by a mask, for `fits`. Servers let any text stand for a variable."""
    return re.sub(r"\{[^{}]*\}", MASK, uri_template)


def fill_masks(stored: "Snapshot", other: "Snapshot") -> "Snapshot":
    """Return the stored contract with the other's value wherever a mask fits it.

    Coco 0.1 also masked keys, names and numbers, so those are matched too.
    """
    # Comparing entries is much quicker than searching them, and most are the same.
    changed = [
        entry
        for name, entries in stored.lists.items()
        for entry, counterpart in zip_longest(entries, other.lists.get(name, ()))
        if entry != counterpart
    ]
    if MASK not in repr([stored.capabilities, stored.instructions, changed]):
        return stored
    parts = [stored.capabilities, stored.instructions, stored.lists]
    capabilities, instructions, lists = map(
        _fill, parts, [other.capabilities, other.instructions, other.lists]
    )
    return replace(stored, capabilities=capabilities, instructions=instructions, lists=lists)


def _fill(stored: Json, other: Json) -> Json:
    if isinstance(stored, dict) and isinstance(other, dict):
        return _fill_members(stored, other)
    if isinstance(stored, list) and isinstance(other, list):
        return _fill_items(stored, other)
    return other if _hides(stored, other) else stored


def _hides(stored: Json, other: Json) -> bool:
    if not isinstance(stored, str) or MASK not in stored or isinstance(other, bool):
        return False
    return (
        fits(stored, dumps(other))
        if isinstance(other, int | float)
        else isinstance(other, str) and fits(stored, other)
    )


def _unmask_each(stored: Iterable[Json], other: Iterable[Json]) -> list[Json]:
    """Return the stored values, each masked one replaced by a match that only the other side has."""
    stored = list(stored)
    stored_reprs = set(map(repr, stored))
    unmatched = [each for each in other if repr(each) not in stored_reprs]
    unmasked = list(stored)
    masked = [index for index, each in enumerate(stored) if isinstance(each, str) and MASK in each]
    # A bare mask fits anything, so it chooses last.
    for index in sorted(masked, key=lambda index: -len(stored[index].replace(MASK, ""))):
        place = next((place for place, each in enumerate(unmatched) if _hides(stored[index], each)), None)
        if place is not None:
            unmasked[index] = unmatched.pop(place)
    return unmasked


def _fill_members(stored: JsonObject, other: JsonObject) -> JsonObject:
    keys = _unmask_each(stored, other) if any(MASK in key for key in stored) else stored
    return {key: _fill(value, other.get(key)) for key, value in zip(keys, stored.values(), strict=True)}


def _fill_items(stored: list[Json], other: list[Json]) -> list[Json]:
    named = {_item_key(each): each for each in other if isinstance(each, dict)}
    names = _unmask_each(map(_item_key, stored), map(_item_key, other))
    items = []
    for index, (item, name) in enumerate(zip(stored, names, strict=True)):
        if not isinstance(item, dict | list):
            items.append(name)
        elif name is None:
            items.append(_fill(item, other[index] if index < len(other) else None))
        else:
            items.append(_fill(item, named.get(name)))
    return items


def _item_key(item: Json) -> Json:
    """Return what identifies an item in its list: a scalar itself, or an entry's URI or name."""
    if not isinstance(item, dict):
        return None if isinstance(item, list) else item
    keys = [each.key for each in PRIMITIVES.values() if each.key != "name"]
    return next((item[key] for key in [*reversed(keys), "name"] if isinstance(item.get(key), str)), None)
