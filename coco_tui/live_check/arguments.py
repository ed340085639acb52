"""Generates a tool's arguments from its schema, and makes failing ones smaller.

Candidates come from around each rule of the schema. The validator then says which are valid, and which break
exactly one rule.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from math import ceil, floor, isfinite
from random import Random
from typing import NamedTuple, TypeGuard

from coco_tui.contract.sample_values import Sampler
from coco_tui.contract.solver.compiler import BOUNDS, kinds_of
from coco_tui.contract.solver.rules import UndecidedError, exact
from coco_tui.contract.values import ABSENT
from coco_tui.schema.errors import Violation
from coco_tui.schema.validation import Validator
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text, dumps

MOST_CASES = 200
EXTRA_KEY = "unexpected"
_MOST_CANDIDATES = 2000
_COMBINATIONS = 10
_DEEPEST = 12
_LONGEST_TEXT, _LONGEST_LIST = 10_000, 100
_TEXTS = ("", "two words", "Grüße, 世界 🙂", "first line\nsecond line", "long " * 60)
_NUMBERS = (0, -1, 2, 2.5)
_QUOTED = re.compile(r"""(?<!\w)(['"`])([\w./:+*@ -]{1,60})\1(?!\w)""")


class Case(NamedTuple):
    """Arguments for one call, with the one rule that they break, if any."""

    arguments: JsonObject
    violation: Violation | None = None


class Arguments:
    """The arguments of one tool. Its methods raise UnusableSchema if the schema cannot be applied."""

    def __init__(self, schema: JsonObject) -> None:
        self._schema = _with_quoted_examples(schema)
        self._validator = Validator(schema)
        self._sampler = Sampler(self._schema)
        self._plain: JsonObject = {}

    def cases(self, random: Random) -> tuple[list[Case], int]:
        """Return the cases, valid and small ones first, and how many more there were."""
        self._plain = as_object(self._sample(self._schema, "value"))
        found: dict[str, Case] = {}

        def keep(value: Json) -> None:
            if isinstance(value, dict) and (key := dumps(value)) not in found:
                violations = self._validator.violations(value, 2)
                if len(violations) < 2:
                    found[key] = Case(value, *violations)

        for value in islice(self._candidates(self._schema, "value", ()), _MOST_CANDIDATES):
            keep(value)
        valid = [case.arguments for case in found.values() if not case.violation]
        for _ in range(_COMBINATIONS if valid else 0):
            if self._validator.accepts(combined := _combined(valid, random)):
                keep(combined)
        cases = sorted(found.values(), key=lambda case: case.violation is not None)
        if len(cases) > MOST_CASES:
            chosen = sorted(random.sample(range(1, len(cases)), MOST_CASES - 1))
            cases = [cases[index] for index in (0, *chosen)]
        return cases if valid else [], len(found) - len(cases)

    def smaller(self, case: Case) -> Iterator[Case]:
        """Yield simpler cases that are just as valid, or break just the same rule."""
        violations = [case.violation] if case.violation else []
        for value in _simplified(case.arguments, self._plain):
            if self._validator.violations(value, 2) == violations:
                yield case._replace(arguments=value)

    def _sample(self, schema: Json, name: str, *, is_filled: bool = True) -> Json:
        with suppress(UndecidedError, RecursionError):
            return self._sampler.sample(schema, name, is_filled=is_filled)
        return ABSENT

    def _candidates(self, schema: Json, name: str, parents: tuple[int, ...]) -> Iterator[Json]:
        if isinstance(schema, dict) and id(schema) not in parents and len(parents) < _DEEPEST:
            found = self._around(schema, name, (*parents, id(schema)))
        else:
            found = iter([self._sample(schema, name, is_filled=False)])
        return (value for value in found if value is not ABSENT)

    def _around(self, schema: JsonObject, name: str, parents: tuple[int, ...]) -> Iterator[Json]:
        usual = self._sample(schema, name)
        implied = "object" if "properties" in schema else "array" if "items" in schema else None
        kinds = kinds_of(schema.get("type", implied))
        own = self._least(schema, name, usual) if "object" in kinds else {}
        if "object" in kinds:
            yield from self._objects(schema, own, parents)
        yield usual
        yield from as_list(schema.get("examples"))
        parts = [each for word in ("anyOf", "oneOf", "allOf") for each in as_list(schema.get(word))]
        parts += [schema[word] for word in ("if", "then", "else") if word in schema]
        if (target := self._sampler.resolve(schema)) is not None:
            parts.append(target)
        shared = {
            key: own[key] for key in as_list(schema.get("required")) if isinstance(key, str) and key in own
        }
        for part in parts:
            for value in self._candidates(part, name, parents):
                yield shared | value if isinstance(value, dict) else value
        if "enum" in schema or "const" in schema:
            yield from as_list(schema.get("enum"))
            yield "none of these" if isinstance(usual, str) else 987654
            return
        if "string" in kinds:
            yield from self._strings(schema, name)
        if "integer" in kinds:
            yield from _numbers(schema)
        if "boolean" in kinds:
            yield from (True, False)
        if "null" in kinds:
            yield None
        if "array" in kinds:
            yield from self._arrays(schema, name, as_list(usual), parents)
        if kinds:
            # No lenient server would convert these to the right type.
            yield ["text"] if "string" in kinds else "text"
        elif not parts:
            yield from ("text", 1, True, [], {})

    def _least(self, schema: JsonObject, name: str, usual: Json) -> JsonObject:
        """Return an object with only the members that it must have, each with its usual value."""
        least = as_object(self._sample(schema, name, is_filled=False))
        return {key: as_object(usual).get(key, value) for key, value in least.items()}

    def _objects(self, schema: JsonObject, least: JsonObject, parents: tuple[int, ...]) -> Iterator[Json]:
        yield least
        for key in least:
            yield {name: value for name, value in least.items() if name != key}
        members = as_object(schema.get("properties"))
        if isinstance(others := schema.get("additionalProperties"), dict):
            members = {"key": others} | members
        elif others is False:
            yield least | {EXTRA_KEY: 1}
        # Taking turns keeps one large member from using up the limit.
        turns = [(key, self._candidates(member, key, parents)) for key, member in members.items()]
        while turns:
            taken = [(key, values, next(values, ABSENT)) for key, values in turns]
            turns = [(key, values) for key, values, value in taken if value is not ABSENT]
            yield from (least | {key: value} for key, _, value in taken if value is not ABSENT)

    def _sized(self, schema: JsonObject, name: str, noun: str, size: int, filler: Json) -> Json:
        """Return a string or an array of this size that meets the schema's other rules, if there is one."""
        resized = schema | {f"min{noun}": size, f"max{noun}": size}
        found = self._sample(resized, name, is_filled=False)
        return filler if found is ABSENT else found

    def _strings(self, schema: JsonObject, name: str) -> Iterator[Json]:
        # The validator takes any string for a format, so it could not tell which of these are valid.
        if "format" in schema:
            return
        yield from _TEXTS
        for size in _sizes(schema, "Length", _LONGEST_TEXT):
            yield self._sized(schema, name, "Length", size, "a" * size)

    def _arrays(
        self, schema: JsonObject, name: str, usual: list[Json], parents: tuple[int, ...]
    ) -> Iterator[Json]:
        yield from ([], usual * 2)
        for size in _sizes(schema, "Items", _LONGEST_LIST):
            yield self._sized(schema, name, "Items", size, usual[:1] * size)
        items = schema.get("items")
        places = as_list(schema.get("prefixItems")) or as_list(items)
        for index, item in enumerate([*places, items] if isinstance(items, dict) else places):
            for value in self._candidates(item, name, parents):
                yield [*usual[:index], value, *usual[index + 1 :]]


def _with_quoted_examples(schema: JsonObject) -> JsonObject:
    """Take what an argument's description quotes as its examples, since few tools accept just any text."""
    properties = dict(as_object(schema.get("properties")))
    for name, member in properties.items():
        is_plain = as_object(member).get("type") == "string" and not {"examples", "default"} & member.keys()
        if is_plain and (quoted := _QUOTED.findall(as_text(member.get("description")))):
            properties[name] = member | {"examples": [text for _, text in quoted[:3]]}
    return schema | {"properties": properties} if properties else schema


def _is_number(value: Json) -> TypeGuard[float]:
    return type(value) is int or (isinstance(value, float) and isfinite(value))


def _sizes(schema: JsonObject, noun: str, largest: int) -> Iterator[int]:
    """Yield each bound of a size, and the size just beyond it."""
    for side, beyond in (("min", -1), ("max", 1)):
        if _is_number(bound := schema.get(f"{side}{noun}")) and 0 <= bound <= largest:
            yield from (size for size in (int(bound), int(bound) + beyond) if size >= 0)


def _numbers(schema: JsonObject) -> Iterator[Json]:
    yield from _NUMBERS
    multiple = schema.get("multipleOf")
    step = exact(multiple) if _is_number(multiple) and multiple > 0 else exact(1)
    for bound in (schema[word] for word in BOUNDS if _is_number(schema.get(word))):
        yield bound
        # Past 2^53 a server in JavaScript reads a neighbour as the bound itself.
        if abs(bound) < 2**53 - 1:
            steps = exact(bound) / step
            for near in ((ceil(steps) - 1) * step, (floor(steps) + 1) * step):
                yield int(near) if near.denominator == 1 else float(near)


def _combined(valid: list[JsonObject], random: Random) -> JsonObject:
    """Mix the members of a few valid cases, for the faults that need two of them together."""
    mixed = dict(valid[0])
    for other in random.choices(valid, k=6):
        mixed |= {key: value for key, value in other.items() if valid[0].get(key, ABSENT) != value}
    return mixed


def _simplified(value: Json, plain: Json) -> Iterator[Json]:
    """Yield values one step simpler: without a part, with a part as in `plain`, or with a simpler part."""
    if isinstance(value, dict):
        for key in value:
            yield {name: member for name, member in value.items() if name != key}
        for key, member in value.items():
            yield from (
                value | {key: each} for each in _simplified(member, as_object(plain).get(key, ABSENT))
            )
    elif isinstance(value, list):
        half = len(value) // 2
        yield from [value[:half], value[half:]] if half else [[]] if value else []
        for index, item in enumerate(value[:2]):
            for each in _simplified(item, next(iter(as_list(plain)), ABSENT)):
                yield [*value[:index], each, *value[index + 1 :]]
    elif plain is not ABSENT and dumps(plain) != dumps(value):
        if not isinstance(plain, dict | list):
            yield plain
        if isinstance(value, str) and len(value) > 1:
            yield from (value[: len(value) // 2], value[len(value) // 2 :])
