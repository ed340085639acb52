"""Checks the shape of a collection file, and names the place of the first mistake.

`collection.schema.json` says the same to editors, and a test keeps the two in step.
"""

import re
from collections.abc import Callable, Mapping
from typing import TypeAlias

from coco_tui.client.scripted_answers import ScriptedAnswers
from coco_tui.client.sources import SAVED_SERVER
from coco_tui.collections.expectations import TESTS, TYPES
from coco_tui.collections.servers import SETTINGS
from coco_tui.collections.variables import NAME, expand_path, expand_text, sole_variable, variables_in
from coco_tui.config.setting_syntax import is_url
from coco_tui.errors import CocoError
from coco_tui.util.json_paths import parse_loose_path, parse_path
from coco_tui.util.jsonvalue import Json, JsonPath, format_path
from coco_tui.util.patterns import compile_pattern

VERSION_KEY = "cocoCollection"
KINDS = ("tool", "resource", "prompt")
_MOST_RETRIES = 10_000
_LONGEST_INTERVAL_MS = 3_600_000
_TYPE_NAMES = {str: "a string", list: "an array", dict: "an object", bool: "true or false"}

# A type that the value must have, or a function that raises a `Mistake`.
_Rule: TypeAlias = type | Callable[[Json, JsonPath], object]


class Mistake(CocoError):
    """A mistake at a location in the file."""

    def __init__(
        self, location: JsonPath, problem: str, hint: str = "", *, member: str | None = None
    ) -> None:
        gap = "" if problem.startswith(":") else " "
        super().__init__(f"{format_path(location)}{gap}{problem}", hint)
        self.location = location if member is None else (*location, member)


def check_document(document: Json) -> None:
    _check_members(document, (), TOP, "calls")
    taken = set()
    for index, entry in enumerate(document["calls"]):
        if entry.get("name") in taken:
            problem = f"repeats the name {entry['name']!r}"
            raise Mistake(("calls", index), problem, 'Give each call its own "name".', member="name")
        if "name" in entry:
            taken.add(entry["name"])


def _check(value: Json, place: JsonPath, rule: _Rule) -> None:
    if isinstance(rule, type):
        if not isinstance(value, rule):
            raise Mistake(place, f"must be {_TYPE_NAMES[rule]}")
        return
    try:
        rule(value, place)
    except Mistake:
        raise
    except CocoError as error:
        raise Mistake(place, f": {error.message}", error.hint) from None


def _check_members(value: Json, place: JsonPath, members: Mapping[str, _Rule], required: str = "") -> None:
    """Check an object's members. An unknown one is refused, since a misspelt `result` would go unnoticed."""
    _check(value, place, dict)
    for name, member in value.items():
        if name not in members:
            from difflib import get_close_matches

            nearest = get_close_matches(name, members, 1)
            hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Use {', '.join(members)}."
            raise Mistake(place, f"has the unknown member {name!r}", hint, member=name)
        # Most members only need a type, and a long file has thousands.
        if (rule := members[name]) is not object and rule is not type(member):
            _check(member, (*place, name), rule)
    if required and required not in value:
        raise Mistake(place, f"lacks {required!r}")


def _each(container: type, rule: _Rule) -> _Rule:
    def check(value: Json, place: JsonPath) -> None:
        _check(value, place, container)
        for step, member in value.items() if container is dict else enumerate(value):
            _check(member, (*place, step), rule)

    return check


def _text(parse: Callable[[str], object]) -> _Rule:
    def check(value: Json, place: JsonPath) -> None:
        _check(value, place, str)
        parse(value)

    return check


def _one_of(*choices: str) -> _Rule:
    def check(value: Json, place: JsonPath) -> None:
        if value not in choices:
            raise Mistake(place, f"must be {', '.join(choices[:-1])} or {choices[-1]}")

    return check


def _number(wanted: str, fits: Callable[[float], bool], *, may_be_variable: bool = False) -> _Rule:
    def check(value: Json, place: JsonPath) -> None:
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        if not (fits(value) if is_number else may_be_variable and sole_variable(value)):
            raise Mistake(place, f"must be {wanted}")

    return check


def _stand_ins(text: str) -> dict[str, Json]:
    """Return a value for each variable that fits wherever a placeholder may stand."""
    return dict.fromkeys(variables_in(text), 0)


def _check_server(value: Json, place: JsonPath) -> None:
    server = {"source": value} if isinstance(value, str) else value
    _check_members(server, place, SERVER, "source")
    if not (
        server["source"].startswith(("stdio:", SAVED_SERVER, "session:", "${")) or is_url(server["source"])
    ):
        raise Mistake(place, "is not a source", "Write stdio:COMMAND, an http(s):// URL or server:NAME.")


def _check_call(entry: Json, place: JsonPath) -> None:
    _check_members(entry, place, CALL)
    if len(entry.keys() & KINDS) != 1:
        raise Mistake(place, f"needs exactly one of {', '.join(KINDS)}")
    if "result" in entry and "error" in entry:
        raise Mistake(place, "has both a result and an error")
    if "resource" in entry and entry.get("arguments"):
        raise Mistake(place, "has arguments, which a resource does not take", "Write them into its URI.")


def _check_capture(value: Json, place: JsonPath) -> None:
    _check(value, place, dict)
    for name, capture in value.items():
        if isinstance(capture, dict):
            _check_members(capture, (*place, name), CAPTURE, "path")
            if "pattern" not in capture:
                raise Mistake((*place, name), "lacks 'pattern'", "For the whole value, write the path alone.")
        else:
            _check(capture, (*place, name), _PATH)
        if not re.fullmatch(NAME, name):
            hint = "Use letters, digits and _, and do not begin with a digit."
            raise Mistake(place, f"has {name!r}, which cannot name a variable", hint, member=name)


def _check_expectation(value: Json, place: JsonPath) -> None:
    _check_members(value, place, EXPECTATION, "path")
    if len(value.keys() & TESTS.keys()) != 1:
        raise Mistake(
            place, f"needs exactly one of {', '.join(TESTS)}", "Write one expectation for each test."
        )


def _check_retry(value: Json, place: JsonPath) -> None:
    if isinstance(value, dict):
        _check_members(value, place, RETRY, "count")
    else:
        _check(value, place, RETRY["count"])


_PATH = _text(lambda path: parse_path(expand_path(path, _stand_ins(path)) if "${" in path else path))
_BOUND = _number("a number", lambda _: True, may_be_variable=True)
CAPTURE: dict[str, _Rule] = {
    "path": _PATH,
    "pattern": _text(compile_pattern),
    "type": _one_of("string", "number"),
}
RETRY: dict[str, _Rule] = {
    "count": _number(
        f"a whole number from 0 to {_MOST_RETRIES:,}", lambda n: 0 <= n <= _MOST_RETRIES and n % 1 == 0
    ),
    "intervalMs": _number(
        f"a number from 0 to {_LONGEST_INTERVAL_MS:,}", lambda n: 0 <= n <= _LONGEST_INTERVAL_MS
    ),
}
EXPECTATION: dict[str, _Rule] = {
    "path": _PATH,
    "equals": object,
    "contains": object,
    "matches": _text(lambda pattern: compile_pattern(expand_text(pattern, _stand_ins(pattern)))),
    "exists": bool,
    "count": _number("a whole number, 0 or more", lambda n: n >= 0 and n % 1 == 0, may_be_variable=True),
    "type": _one_of(*TYPES),
    "greaterThan": _BOUND,
    "lessThan": _BOUND,
    "not": bool,
}
SERVER: dict[str, _Rule] = {
    **dict.fromkeys(("source", *SETTINGS), str),
    **dict.fromkeys(("env", "headers"), _each(dict, str)),
    "transport": _one_of("http", "sse"),
}
CALL: dict[str, _Rule] = {
    **dict.fromkeys(("name", *KINDS), str),
    "server": _check_server,
    "arguments": object,
    "answers": lambda value, _: ScriptedAnswers(value),
    "capture": _check_capture,
    "expect": _each(list, _check_expectation),
    "maxMs": _number("a number above 0", lambda n: n > 0),
    "retry": _check_retry,
    "ignore": _each(list, _text(parse_loose_path)),
    "result": object,
    "error": object,
}
TOP: dict[str, _Rule] = {
    "$schema": str,
    VERSION_KEY: object,
    "name": str,
    "server": _check_server,
    "calls": _each(list, _check_call),
}
