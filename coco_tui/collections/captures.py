"""Holds the values that a run has captured, and keeps the secrets among them out of what is written."""

import os
from collections.abc import Iterator, Mapping, Sequence

from coco_tui.collections.expectations import Unmet, member_of
from coco_tui.collections.variables import expand_path, variables_in
from coco_tui.contract.masks import MASK
from coco_tui.contract.values import ABSENT, differences
from coco_tui.errors import CocoError
from coco_tui.secrets.classification import is_cursor_name, is_distinctive
from coco_tui.secrets.masking import Masker
from coco_tui.store.collections import SavedCall
from coco_tui.util import patterns
from coco_tui.util.json_paths import Match, ParsedTexts, parse_path
from coco_tui.util.jsonvalue import Json, dumps, map_strings
from coco_tui.util.text import first_names


def variables_of(saved: SavedCall) -> list[str]:
    """Return the variables of a call that a captured value may fill, which are all but its source's."""
    settings = [value for key, value in saved.server.items() if key != "source"]
    return variables_in([saved.target, saved.arguments, saved.answers, saved.expect, saved.capture, settings])


def check_variables(calls: Sequence[SavedCall]) -> None:
    """Refuse a flow in which a name is misspelt, or is used before the call that captures it."""
    capturers = {name: call.name for call in reversed(calls) for name in call.capture}
    known = set(os.environ)
    for index, call in enumerate(calls if capturers else ()):
        # A source on the command line may replace the server, whose variables are then not needed.
        for name in variables_of(call._replace(server={})):
            if name in known:
                continue
            place = f"$.calls[{index}] ({call.name}) uses ${{{name}}}"
            if name in capturers:
                raise CocoError(f"{place} before {capturers[name]} captures it", "Move the call down.")
            raise CocoError(
                f"{place}, which no call captures and the environment lacks",
                f"Export it, or use one of {first_names(sorted(capturers))}.",
            )
        known.update(call.capture)


def select_captured(
    capture: Json, document: Json, values: Mapping[str, Json], texts: ParsedTexts
) -> list[Match]:
    """Return what a capture selects. With a `pattern`, that is the part of each value that matches."""
    path = capture if isinstance(capture, str) else capture["path"]
    matches = parse_path(expand_path(path, values)).select(document, texts)
    if isinstance(capture, str):
        return matches
    parts: list[Match] = []
    for location, value in matches:
        part = patterns.extract(capture["pattern"], value if isinstance(value, str) else dumps(value))
        if part is not None and capture.get("type") != "number":
            parts.append((location, part))
        elif part and type(number := texts.get(part)) is not bool and isinstance(number, int | float):
            parts.append((location, number))
    return parts


class Captures:
    """The captured values of one run."""

    def __init__(self) -> None:
        self.values: dict[str, Json] = {}
        # For each name that has no value, the call that went wrong.
        self._causes: dict[str, str] = {}
        self._secrets: set[str] = set()

    def first_missing(self, saved: SavedCall) -> tuple[str, str] | None:
        """Return a name that the call needs and that was not captured, with the call that is to blame."""
        names = variables_of(saved) if self._causes else ()
        return next(((name, self._causes[name]) for name in names if name in self._causes), None)

    def select(self, saved: SavedCall, document: Json, texts: ParsedTexts) -> Iterator[tuple[str, str, Json]]:
        """Yield each capture's name, its member's name and its value. Several matches make an array."""
        for name, capture in saved.capture.items():
            if matches := select_captured(capture, document, self.values, texts):
                values = [value for _, value in matches]
                yield name, member_of(matches[0][0]), values[0] if len(values) == 1 else values

    def unmet(self, saved: SavedCall, found: dict[str, Json]) -> list[Unmet]:
        return [
            Unmet(each, "capture", name, ABSENT)
            if isinstance(each, str)
            else Unmet(each["path"], "capture", name, ABSENT, note=f"no match of {each['pattern']}")
            for name, each in saved.capture.items()
            if name not in found
        ]

    def keep(self, saved: SavedCall, found: dict[str, Json], cause: str) -> None:
        """Keep what a call captured. A name that it missed loses its old value, and `cause` is blamed."""
        for name in saved.capture:
            self.values.pop(name, None)
            self._causes.pop(name, None)
            if name in found:
                self.values[name] = found[name]
            else:
                self._causes[name] = cause

    def note_secrets(self, masker: Masker, name: str, member: str, value: Json) -> None:
        """Have the masker hide the secrets in a captured value, under whatever name they are sent on."""
        named = {member: value} if is_cursor_name(member) else {member: value, name: value}
        found = differences(named, masker.strict.value(named))
        secrets = {real for _, real, masked in found if masked == MASK}
        self._secrets |= secrets
        masker.add(filter(is_distinctive, secrets), secrets)

    def hide(self, value: Json) -> Json:
        """Mask each string that is a captured secret, even one too weak to be sought inside other text."""
        if not self._secrets:
            return value
        return map_strings(value, lambda text: MASK if text in self._secrets else text)
