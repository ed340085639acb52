"""Lets a mask in a stored contract match whatever the other contract has in its place."""

from collections.abc import Iterable
from dataclasses import replace

from coco_tui.contract.snapshot import Snapshot
from coco_tui.protocol.primitives import PRIMITIVES
from coco_tui.util.jsonvalue import Json, JsonObject, dumps

MASK = "[REDACTED]"


def fits(masked: str, text: str) -> bool:
    """Whether the text is the masked one with any string in place of each mask."""
    first, *rest = masked.split(MASK)
    if not rest or not text.startswith(first):
        return masked == text
    position = len(first)
    for piece in rest[:-1]:
        if (position := text.find(piece, position)) < 0:
            return False
        position += len(piece)
    return text.endswith(rest[-1], position)


def filled_in(stored: Snapshot, other: Snapshot) -> Snapshot:
    """The stored contract, with the other's value wherever a mask fits it.

    Coco 0.1 also masked keys, names and numbers, so those are matched too.
    """
    parts = [stored.capabilities, stored.instructions, stored.lists]
    if MASK not in repr(parts):
        return stored
    capabilities, instructions, lists = map(
        _filled, parts, [other.capabilities, other.instructions, other.lists]
    )
    return replace(stored, capabilities=capabilities, instructions=instructions, lists=lists)


def _filled(stored: Json, other: Json) -> Json:
    if isinstance(stored, dict) and isinstance(other, dict):
        return _filled_members(stored, other)
    if isinstance(stored, list) and isinstance(other, list):
        return _filled_items(stored, other)
    return other if _hides(stored, other) else stored


def _hides(stored: Json, other: Json) -> bool:
    if not isinstance(stored, str) or MASK not in stored or isinstance(other, bool):
        return False
    return (
        fits(stored, dumps(other))
        if isinstance(other, int | float)
        else isinstance(other, str) and fits(stored, other)
    )


def _partners(stored: Iterable[Json], other: Iterable[Json]) -> list[Json]:
    """Each stored value; or, for a masked one, a value that it hides and that only the other side has."""
    stored = list(stored)
    spelled = set(map(repr, stored))
    spare = [each for each in other if repr(each) not in spelled]
    partners = list(stored)
    masked = [index for index, each in enumerate(stored) if isinstance(each, str) and MASK in each]
    # A bare mask fits anything, so it chooses last.
    for index in sorted(masked, key=lambda index: -len(stored[index].replace(MASK, ""))):
        place = next((place for place, each in enumerate(spare) if _hides(stored[index], each)), None)
        if place is not None:
            partners[index] = spare.pop(place)
    return partners


def _filled_members(stored: JsonObject, other: JsonObject) -> JsonObject:
    keys = _partners(stored, other) if any(MASK in key for key in stored) else stored
    return {key: _filled(value, other.get(key)) for key, value in zip(keys, stored.values(), strict=True)}


def _filled_items(stored: list[Json], other: list[Json]) -> list[Json]:
    named = {_name(each): each for each in other if isinstance(each, dict)}
    names = _partners(map(_name, stored), map(_name, other))
    items = []
    for index, (item, name) in enumerate(zip(stored, names, strict=True)):
        if not isinstance(item, dict | list):
            items.append(name)
        elif name is None:
            items.append(_filled(item, other[index] if index < len(other) else None))
        else:
            items.append(_filled(item, named.get(name)))
    return items


def _name(item: Json) -> Json:
    """What an item is known by in its list: a scalar by itself, and an entry by its URI or name."""
    if not isinstance(item, dict):
        return None if isinstance(item, list) else item
    keys = [each.key for each in PRIMITIVES.values() if each.key != "name"]
    return next((item[key] for key in [*reversed(keys), "name"] if isinstance(item.get(key), str)), None)
