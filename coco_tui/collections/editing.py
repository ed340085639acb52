"""The edits that keep a saved call current. Each returns a new call, for `CollectionStore.update` to keep."""

from coco_tui.client import history
from coco_tui.client.calls import Outcome
from coco_tui.client.comparison import without_envelope
from coco_tui.collections.expectations import kind_of, member_of
from coco_tui.collections.variables import literal
from coco_tui.contract.masks import fits
from coco_tui.errors import CocoError
from coco_tui.secrets.masking import Masker
from coco_tui.store.collections import SavedCall
from coco_tui.util.json_paths import parse_loose_path
from coco_tui.util.jsonvalue import Json, JsonObject, JsonPath, format_path


def expectation_for(location: JsonPath, value: Json, masker: Masker) -> JsonObject:
    """Return the expectation that a result has this value here. A secret is masked, and so matches any."""
    member = member_of(location)
    masked = masker.strict.value({member: value})[member]
    return {"path": literal(format_path(location)), "equals": literal(masked)}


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
    if (answer := history.answer_of(outcome)) is None:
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
