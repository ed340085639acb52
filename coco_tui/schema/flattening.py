"""Flattens `$ref`, `allOf`, `anyOf` and `oneOf` into a plain list of alternatives."""

from typing import NamedTuple

from coco_tui.errors import CocoError
from coco_tui.schema.refs import UnresolvedRef, lookup
from coco_tui.schema.values import identity
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text

# Keys that flattening adds. The space keeps them apart from real keywords.
REF_NAME = " name"
WARNING = " warning"
NOTES = ("title", "description", "default", "deprecated", REF_NAME)

_TYPES = ("string", "integer", "number", "boolean", "object", "array", "null")
_CONSUMED = frozenset({"$ref", "allOf", "anyOf", "oneOf", "$defs", "definitions", "const", WARNING, *NOTES})
_TIGHTEST = {
    **dict.fromkeys(("minimum", "exclusiveMinimum", "minLength", "minItems"), max),
    **dict.fromkeys(("maximum", "exclusiveMaximum", "maxLength", "maxItems"), min),
}
_STEPS_PER_SCHEMA = 10_000
# Once a document has used up its steps, only simple schemas in it still get a control.
_STEPS_PER_DOCUMENT = 100_000
_STEPS_PER_SIMPLE_SCHEMA = 30
_MAX_DEPTH = 40


class TooComplex(CocoError):
    def __init__(self) -> None:
        super().__init__("the schema is too complex for a form")


class FlatSchema(NamedTuple):
    """A schema as its annotations (`notes`) and its alternatives.

    In each alternative, `type`, `enum` and `required` are lists.
    """

    notes: JsonObject
    alternatives: list[JsonObject]


class Flattener:
    """Flattens the schemas of one document, within a limit on work."""

    def __init__(self, root: Json) -> None:
        self._root = root
        self._targets: dict[str, Json] = {}
        self._steps = 0
        self._last_step = 0

    def flatten(self, schema: Json) -> FlatSchema:
        allowance = _STEPS_PER_SCHEMA if self._steps < _STEPS_PER_DOCUMENT else _STEPS_PER_SIMPLE_SCHEMA
        self._last_step = self._steps + allowance
        try:
            return self._flatten(schema, ())
        except TooComplex as error:
            return FlatSchema(_notes(as_object(schema)), [{WARNING: error.message}])

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > self._last_step:
            raise TooComplex

    def _flatten(self, schema: Json, within: tuple[int, ...]) -> FlatSchema:
        self._spend(1)
        if schema is False or id(schema) in within:
            return FlatSchema({}, [])
        if not isinstance(schema, dict):
            return FlatSchema({}, [{}])
        if len(within) == _MAX_DEPTH:
            raise TooComplex
        within = (*within, id(schema))
        parts = [self._follow(schema["$ref"], within)] if isinstance(schema.get("$ref"), str) else []
        parts += [self._flatten(part, within) for part in as_list(schema.get("allOf"))]
        parts += [self._unite(schema[key], within) for key in ("oneOf", "anyOf") if as_list(schema.get(key))]
        notes, alternatives = _notes(schema), [_own_keywords(schema)]
        for part in parts:
            self._spend(len(alternatives) * len(part.alternatives))
            notes = part.notes | notes
            pairs = (_merge(ours, theirs) for ours in alternatives for theirs in part.alternatives)
            alternatives = [merged for merged in pairs if merged.get("type") != []]
        return FlatSchema(notes, alternatives)

    def _follow(self, ref: str, within: tuple[int, ...]) -> FlatSchema:
        if ref not in self._targets:
            try:
                self._targets[ref] = lookup(self._root, ref)
            except UnresolvedRef as error:
                self._targets[ref] = error
        target = self._targets[ref]
        if isinstance(target, UnresolvedRef):
            return FlatSchema({}, [{WARNING: target.message}])
        notes, alternatives = self._flatten(target, within)
        return FlatSchema(notes | {REF_NAME: ref.rpartition("/")[2].lstrip("#")}, alternatives)

    def _unite(self, branches: list[Json], within: tuple[int, ...]) -> FlatSchema:
        flats = [self._flatten(branch, within) for branch in branches]
        united = [
            flat.notes | alternative if len(flat.alternatives) == 1 else alternative
            for flat in flats
            for alternative in flat.alternatives
        ]
        # "X or null" is X, so X's notes describe the whole.
        real = [flat for flat in flats if any(each.get("type") != ["null"] for each in flat.alternatives)]
        return FlatSchema(real[0].notes if len(real) == 1 else {}, united)


def _notes(schema: JsonObject) -> JsonObject:
    return {key: schema[key] for key in NOTES if key in schema}


def _own_keywords(schema: JsonObject) -> JsonObject:
    own = {key: value for key, value in schema.items() if key not in _CONSUMED}
    declared = as_list(schema.get("type")) or [schema.get("type")]
    cleaned = {
        "type": list(dict.fromkeys(name for name in declared if name in _TYPES)),
        "enum": [schema["const"]] if "const" in schema else as_list(schema.get("enum")),
        "required": [name for name in as_list(schema.get("required")) if isinstance(name, str)],
    }
    for key, value in cleaned.items():
        own[key] = value
        if not value:
            del own[key]
    if conditional := _conditional_properties(schema):
        declared_properties = as_object(own.get("properties"))
        own["properties"] = declared_properties | conditional | declared_properties
    return own


def _conditional_properties(schema: JsonObject) -> JsonObject:
    """Collect the conditional properties. The form always offers them, and validation decides."""
    cases = [schema.get("then"), schema.get("else"), *as_object(schema.get("dependentSchemas")).values()]
    found: dict[str, list[Json]] = {}
    for case in cases:
        for name, subschema in as_object(as_object(case).get("properties")).items():
            found.setdefault(name, []).append(subschema)
    return {name: {"anyOf": subschemas} for name, subschemas in found.items()}


def _merge(ours: JsonObject, theirs: JsonObject) -> JsonObject:
    merged = theirs | ours
    for key in ours.keys() & theirs.keys():
        merged[key] = _merge_keyword(key, ours[key], theirs[key])
    return merged


def _merge_keyword(key: str, ours: Json, theirs: Json) -> Json:
    if key == "type":
        narrowed = ["integer" if name == "number" and name not in theirs else name for name in ours]
        admitted = [*theirs, "integer"] if "number" in theirs else theirs
        return list(dict.fromkeys(name for name in narrowed if name in admitted))
    if key == "enum":
        shared = set(map(identity, theirs))
        return [value for value in ours if identity(value) in shared]
    if key == "required":
        return list(dict.fromkeys(ours + theirs))
    if key in ("properties", "patternProperties"):
        ours, theirs = as_object(ours), as_object(theirs)
        return ours | theirs | {name: _both(ours[name], theirs[name]) for name in ours.keys() & theirs.keys()}
    if key in ("items", "additionalProperties") and not isinstance(ours, list):
        return _both(ours, theirs)
    if key in _TIGHTEST and isinstance(ours, int | float) and isinstance(theirs, int | float):
        return _TIGHTEST[key](ours, theirs)
    return ours


def _both(ours: Json, theirs: Json) -> Json:
    if ours is theirs or ours is False or theirs is True:
        return ours
    return theirs if theirs is False or ours is True else {"allOf": [ours, theirs]}


def title_of(keywords: JsonObject) -> str:
    return as_text(keywords.get("title")).strip()
