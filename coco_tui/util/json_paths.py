"""Paths into a JSON value, such as `$.rows[*].id` and `$..time`."""

import re
from contextlib import suppress
from fnmatch import fnmatchcase

from coco_tui.errors import CocoError
from coco_tui.util.jsonvalue import Json, JsonError, JsonPath, loads

_STEP = re.compile(r"""(\.\.)|\.?(?:([^.\[\]]+)|\[(?:([0-9]{1,18}|\*)|("(?:[^"\\]|\\.)*")|'([^']*)')\])""")

_ANY, _ANYWHERE = object(), object()
PathPattern = tuple[object, ...]


def parse_path(path: str) -> PathPattern:
    """Parse a path such as `$.a[0]["b.c"]`. `*` matches one step, `..` any number, and `$.` is optional."""
    steps: list[object] = []
    position = int(path.startswith("$"))
    with suppress(JsonError):
        while match := _STEP.match(path, position):
            anywhere, name, index, quoted, single_quoted = match.groups()
            if anywhere or "*" in (name, index):
                steps.append(_ANYWHERE if anywhere else _ANY)
            else:
                steps.append(name or (int(index) if index else loads(quoted) if quoted else single_quoted))
            position = match.end()
    if position < len(path) or not steps or steps[-1] is _ANYWHERE:
        raise CocoError(f"{path!r} is not a path", "Write $.structuredContent.time, $.rows[*].id or $..time.")
    return tuple(steps)


def without_path(value: Json, pattern: PathPattern) -> Json:
    """Return a copy of the value without what the path selects."""
    if not isinstance(value, dict | list):
        return value
    step, rest = pattern[0], pattern[1:]
    if step is _ANYWHERE:
        value, step, rest = without_path(value, rest), _ANY, pattern
    kept = {
        key: without_path(member, rest) if step in (_ANY, key) else member
        for key, member in (value.items() if isinstance(value, dict) else enumerate(value))
        if rest or step not in (_ANY, key)
    }
    if isinstance(value, dict):
        return kept
    # An ignored item keeps its place, so that the others keep their paths.
    return [kept.get(index) for index in range(len(value))] if kept else []


def is_within(path: JsonPath, pattern: PathPattern) -> bool:
    """Return whether the pattern selects this path or a parent of it. A `*` in a name matches any text."""
    if not pattern or not path:
        return not pattern
    step, rest = pattern[0], pattern[1:]
    if step is _ANYWHERE:
        return any(is_within(path[start:], rest) for start in range(len(path)))
    if isinstance(step, str) and isinstance(path[0], str) and "*" in step:
        is_match = fnmatchcase(path[0], re.sub(r"[?\[]", r"[\g<0>]", step))
    else:
        is_match = step in (_ANY, path[0])
    return is_match and is_within(path[1:], rest)
