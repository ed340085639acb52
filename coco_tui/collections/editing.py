"""The edits that keep a saved call current. Each returns a new call, for `CollectionStore.update` to keep."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from coco_tui.client.calls import Outcome
from coco_tui.client.comparison import without_envelope
from coco_tui.collections.captures import select_captured
from coco_tui.collections.expectations import document_of, kind_of, member_of, type_of
from coco_tui.collections.links import Origin, with_placeholders
from coco_tui.collections.variables import literal, sole_variable
from coco_tui.contract.masks import fits
from coco_tui.errors import CocoError
from coco_tui.reports.differences import masked_member
from coco_tui.secrets.masking import Masker
from coco_tui.store.collections import SavedCall
from coco_tui.util.json_paths import ParsedTexts, parse_loose_path, parse_path
from coco_tui.util.jsonvalue import Json, JsonObject, JsonPath, dumps, format_path
from coco_tui.util.text import clip

if TYPE_CHECKING:
    from coco_tui.store.store import Store

_WIDTH = 200


def expectation_for(location: JsonPath, value: Json, masker: Masker) -> JsonObject:
    """Return the expectation that a result has this value here. A secret is masked, and so matches any."""
    member = member_of(location)
    masked = masked_member(masker.strict, member, value)
    return {"path": literal(format_path(location)), "equals": literal(masked)}


def origins_in(calls: Sequence[SavedCall]) -> dict[str, Origin]:
    """Return what each name of these calls captures from its saved result."""
    found = {}
    for index, call in enumerate(calls):
        for name, capture in call.capture.items():
            with suppress(CocoError):
                matches = select_captured(capture, document_of(call.expected or {}), {}, ParsedTexts())
                if len(matches) == 1:
                    found[name] = Origin(index, call.target, *matches[0])
    return found


def value_at(answer: JsonObject | None, location: JsonPath) -> Json:
    """Return the value at a place in an answer, or raise a CocoError if no expectation could reach it."""
    found = parse_path(format_path(location)).values(document_of(answer or {})) if location else []
    if not found:
        raise CocoError("This is no value of the result", "Move to one in the tree or the table.")
    return found[0]


def expect_value(
    saved: SavedCall,
    captured: dict[str, Origin],
    location: JsonPath,
    answer: JsonObject | None,
    masker: Masker,
) -> tuple[SavedCall, JsonObject]:
    """Add the expectation of what the answer has here, in a form that another run can meet. Return both.

    A value in `captured` becomes its placeholder. Of a value that is known to vary, only the type counts.
    """
    value, document = value_at(answer, location), document_of(answer or {})
    expectation = expectation_for(location, value, masker)
    varying = {place for path in saved.ignore for place, _ in parse_loose_path(path).select(document)}
    varying |= {origin.location for origin in origins_in([saved]).values()}
    member = member_of(location)
    written = with_placeholders(masked_member(masker.strict, member, value), member, captured)
    is_linked = not isinstance(value, dict | list) and written != expectation["equals"]
    if location in varying and not is_linked:
        expectation = {"path": expectation["path"], "type": type_of(value)}
    else:
        steady = _steady(written, location, varying)
        expectation = {"path": expectation["path"], "equals" if steady == written else "contains": steady}
    return add_expectation(saved, expectation), expectation


def _steady(value: Json, location: JsonPath, varying: set[JsonPath]) -> Json:
    """Return the value without its members and items that vary, but for those that are placeholders."""
    if not isinstance(value, dict | list):
        return value
    kept = {
        step: _steady(each, (*location, step), varying)
        for step, each in (value.items() if isinstance(value, dict) else enumerate(value))
        if (*location, step) not in varying or sole_variable(each)
    }
    return kept if isinstance(value, dict) else list(kept.values())


def expect_in_collections(
    store: "Store", call_id: int, location: JsonPath, answer: JsonObject | None, masker: Masker
) -> list[tuple[str, SavedCall, JsonObject]]:
    """Expect a value wherever a recorded call was saved. Return each collection, call and expectation."""
    added = []
    for name in store.collections.sizes():
        calls = store.collections.get(name).calls
        for index, call in enumerate(calls):
            if call.call_id == call_id:
                edited, expectation = expect_value(call, origins_in(calls[:index]), location, answer, masker)
                store.collections.update(name, [edited])
                added.append((name, edited, expectation))
    return added


def describe_expectation(expectation: JsonObject) -> str:
    """Return an expectation in one line, such as `$.title equals "Login"`."""
    test = kind_of(expectation)
    negation = "not " if expectation.get("not") else ""
    return f"{expectation['path']} {negation}{test} {clip(dumps(expectation[test]), _WIDTH)}"


def stop_ignoring(saved: SavedCall, index: int) -> SavedCall:
    return saved._replace(ignore=[each for place, each in enumerate(saved.ignore) if place != index])


def remove_expectation(saved: SavedCall, index: int) -> SavedCall:
    return saved._replace(expect=[each for place, each in enumerate(saved.expect) if place != index])


def add_expectation(saved: SavedCall, expectation: JsonObject) -> SavedCall:
    """Add an expectation. It replaces an earlier `equals` of the same path, since both could not hold."""

    def is_replaced(old: JsonObject) -> bool:
        are_equalities = all(kind_of(each) == "equals" and not each.get("not") for each in (old, expectation))
        return old == expectation or (are_equalities and old["path"] == expectation["path"])

    return saved._replace(expect=[*(each for each in saved.expect if not is_replaced(each)), expectation])


def ignore_path(saved: SavedCall, path: str) -> SavedCall:
    """Leave a path out of the comparison with the saved result."""
    parse_loose_path(path)
    return saved._replace(ignore=list(dict.fromkeys([*saved.ignore, path])))


def accept_result(saved: SavedCall, outcome: Outcome, masker: Masker) -> SavedCall:
    """Save the outcome's answer, with its secrets masked, as the one to compare with."""
    if (answer := outcome.answer) is None:
        raise CocoError("the call got no answer, so there is no result to accept")
    # The request shows which of the answer's values are echoes of its secrets.
    masker.strict.call(outcome.call.name or "", outcome.call.arguments)
    masked = masker.strict.value(without_envelope(answer))
    return saved._replace(expected=_keeping_masks(saved.expected, masked))


def _keeping_masks(old: Json, new: Json) -> Json:
    """Return the new value with each old mask that still fits, since a person may have put it there."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: _keeping_masks(old.get(name), member) for name, member in new.items()}
    if isinstance(old, list) and isinstance(new, list):
        return [*map(_keeping_masks, old, new), *new[len(old) :]]
    return old if isinstance(old, str) and isinstance(new, str) and fits(old, new) else new
