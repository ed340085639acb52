"""Tests an answer against a call's `expect` entries, and describes each that does not hold."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

from coco_tui.collections.variables import expand, expand_path, expand_text, sole_variable
from coco_tui.contract.masks import MASK, fits
from coco_tui.contract.values import ABSENT, differences, without_absent
from coco_tui.errors import CocoError
from coco_tui.reports.differences import from_first_change, masked_member
from coco_tui.secrets.masking import Masker
from coco_tui.util import patterns
from coco_tui.util.json_path_operators import are_equal, is_less
from coco_tui.util.json_paths import Match, ParsedTexts, parse_path
from coco_tui.util.jsonvalue import Json, JsonError, JsonObject, JsonPath, dumps, format_path, loads
from coco_tui.util.lazy_pattern import lazy_pattern
from coco_tui.util.text import clip

# Each test, with the words that put it into a sentence.
TESTS = {
    "equals": "",
    "contains": "to contain ",
    "matches": "to match ",
    "exists": "to exist",
    "count": "a count of ",
    "type": "the type ",
    "greaterThan": "more than ",
    "lessThan": "less than ",
}
TYPES = ("string", "number", "integer", "boolean", "null", "array", "object")
_NUMERIC_TESTS = ("count", "greaterThan", "lessThan")
_ABOUT_FAILURE = lazy_pattern(r"""\$(?:\.(?:isError|error)(?!\w)|\[\s*(["'])(?:isError|error)\1)""")
_IS_ERROR = lazy_pattern(r"""\$(?:\.isError|\[\s*(["'])isError\1\s*\])""")
_WIDTH = 200


class Unmet(NamedTuple):
    """An expectation, a capture or a time limit that did not hold."""

    path: str
    # A key of `TESTS`, "capture" or "maxMs".
    test: str
    expected: Json
    # `ABSENT` where the path selects nothing.
    actual: Json
    is_inverted: bool = False
    # Why the test cannot apply, or what a count came to.
    note: str = ""
    # The member that holds the value, whose name may show that it is a secret.
    member: str = ""

    def describe(self) -> str:
        """Return one line with the path, what was expected and what came."""
        if self.test == "maxMs":
            return f"maxMs: expected at most {self.expected} ms, took {self.actual} ms"
        expected = "" if self.test == "exists" else dumps(self.expected)
        actual = "nothing" if self.actual is ABSENT else dumps(self.actual)
        if self.test == "equals":
            expected, actual = from_first_change(expected, actual, _WIDTH)
        if self.test == "capture":
            wanted = f"a value to capture as {self.expected}"
        else:
            is_negated = self.is_inverted != (self.test == "exists" and not self.expected)
            wanted = f"{'not ' if is_negated else ''}{TESTS[self.test]}{clip(expected, _WIDTH)}"
        note = f" ({self.note})" if self.note else ""
        return f"{self.path}: expected {wanted}, got {clip(actual, _WIDTH)}{note}"

    def masked(self, masker: Masker) -> "Unmet":
        expected = masked_member(
            masker, self.member if self.test in ("equals", "contains") else "", self.expected
        )
        actual = masked_member(masker, self.member, self.actual)
        return self._replace(path=masker.text(self.path), expected=expected, actual=actual)

    def to_json(self) -> JsonObject:
        members = without_absent(path=self.path, test=self.test, expected=self.expected, actual=self.actual)
        return members | ({"not": True} if self.is_inverted else {}) | {"message": self.describe()}


def document_of(answer: JsonObject) -> Json:
    """Return what paths select from: the result itself, or `{"error": …}`."""
    return answer.get("result", answer)


def allows_failure(expectation: JsonObject) -> bool:
    """Return whether it is about `$.isError` or `$.error`, so that an error is an answer like any other.

    Wanting one of them absent does not count, since that also holds for the other kind of error.
    """
    wants_absent = expectation.get("exists") == expectation.get("not", False)
    return not wants_absent and bool(_ABOUT_FAILURE.match(expectation["path"]))


def is_quick(expectation: JsonObject) -> bool:
    """Return whether it is sure to take only microseconds on a short result, unlike a search or a pattern."""
    path = expectation["path"]
    return not ("matches" in expectation or "?" in path or ".." in path)


def kind_of(expectation: JsonObject) -> str:
    return next(filter(TESTS.__contains__, expectation))


def member_of(location: JsonPath) -> str:
    """Return the last name in a location."""
    return next((step for step in reversed(location) if isinstance(step, str)), "")


def check(
    expectation: JsonObject, document: Json, captured: Mapping[str, Json], texts: ParsedTexts
) -> Unmet | None:
    """Return how the expectation fails, or None if it holds. An unset variable raises a CocoError."""
    test, is_inverted = kind_of(expectation), expectation.get("not", False)
    query = parse_path(expand_path(expectation["path"], captured))
    expected, matches = _operand(test, expectation[test], captured), query.select(document, texts)
    if not matches and test != "exists" and _IS_ERROR.fullmatch(query.text) and list(document) != ["error"]:
        # The protocol's default, which servers write or leave out as they please.
        matches = [(("isError",), False)]

    def unmet(match: Match | None, note: str = "", path: str = "") -> Unmet:
        location, actual = match or ((), ABSENT)
        return Unmet(path or query.text, test, expected, actual, is_inverted, note, member_of(location))

    if test == "exists":
        return None if bool(matches) == (expected != is_inverted) else unmet(matches[0] if matches else None)
    if not matches:
        wants_none = is_inverted or (test == "count" and expected == 0 and not query.is_singular)
        return unmet(None, 'to expect that, write "exists": false' if wants_none else "")
    is_about_all = test in ("count", "contains") or (test == "equals" and isinstance(expected, list))
    if is_about_all and not query.is_singular:
        together = (matches[0][0], [value for _, value in matches])
        try:
            if (holds := _holds_together(test, together[1], expected)) is not None:
                return None if holds != is_inverted else unmet(together, _count_note(test, together[1]))
        except CocoError as error:
            return unmet(together, error.message)
    for location, value in matches:
        try:
            if _HOLDS[test](value, expected) != is_inverted:
                continue
            note = _count_note(test, value)
        except CocoError as error:
            note = error.message
        return unmet((location, value), note, "" if query.is_singular else format_path(location))
    return None


def _operand(test: str, written: Json, captured: Mapping[str, Json]) -> Json:
    if test == "matches":
        return expand_text(written, captured, re.escape)
    if not isinstance(written, dict | list) and "${" not in str(written):
        return written
    value = expand(written, captured)
    if test in _NUMERIC_TESTS and isinstance(value, str) and sole_variable(written) not in captured:
        # The environment holds only text.
        with suppress(JsonError):
            return loads(value)
    return value


def _holds_together(test: str, values: list[Json], expected: Json) -> bool | None:
    """Apply a test that is about all the selected values at once. Return None to test each alone."""
    if test == "count":
        return _has_count(values, expected)
    if test == "contains":
        is_inside = (_contains(each, expected) for each in values if _can_contain(each, expected))
        return _contains(values, expected) or any(is_inside)
    if _equals(values, expected):
        return True
    return None if all(isinstance(each, list) for each in values) else False


def _count_note(test: str, value: Json) -> str:
    return f"a count of {len(value):,}" if test == "count" else ""


def _equals(value: Json, expected: Json) -> bool:
    """Compare as JSON. A stored mask matches any text."""
    if are_equal(value, expected):
        return True
    return MASK in dumps(expected) and all(
        isinstance(old, str) and isinstance(new, str) and fits(old, new)
        for _, old, new in differences(expected, value)
    )


def _can_contain(value: Json, expected: Json) -> bool:
    return isinstance(value, list) or any(
        isinstance(value, kind) and isinstance(expected, kind) for kind in (str, dict)
    )


def _contains(value: Json, expected: Json) -> bool:
    if not _can_contain(value, expected):
        raise CocoError(f"the type {type_of(value)} cannot contain the type {type_of(expected)}")
    if isinstance(value, str):
        return bool(expected in value)
    is_item = isinstance(value, list) and any(_is_subset(expected, item) for item in value)
    return is_item or _is_subset(expected, value)


def _is_subset(part: Json, whole: Json) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(name in whole and _is_subset(member, whole[name]) for name, member in part.items())
    if isinstance(part, list) and isinstance(whole, list):
        return all(any(_is_subset(wanted, item) for item in whole) for wanted in part)
    return _equals(whole, part)


def _matches(value: Json, pattern: str) -> bool:
    if not isinstance(value, str):
        raise CocoError("not a string")
    return patterns.matches(pattern, value)


def _has_count(value: Json, expected: Json) -> bool:
    if not isinstance(value, list | dict | str):
        raise CocoError("not an array, an object or a string")
    return are_equal(len(value), _number(expected))


def _number(value: Json) -> Json:
    if type_of(value) != "number":
        raise CocoError("only numbers compare")
    return value


def type_of(value: Json) -> str:
    kinds = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}
    return next((name for kind, name in kinds.items() if isinstance(value, kind)), "null")


def _has_type(value: Json, name: str) -> bool:
    return type_of(value) == "number" and value % 1 == 0 if name == "integer" else type_of(value) == name


_HOLDS: dict[str, Callable[[Json, Json], bool]] = {
    "equals": _equals,
    "contains": _contains,
    "matches": _matches,
    "count": _has_count,
    "type": _has_type,
    "greaterThan": lambda value, bound: is_less(_number(bound), _number(value)),
    "lessThan": lambda value, bound: is_less(_number(value), _number(bound)),
}
