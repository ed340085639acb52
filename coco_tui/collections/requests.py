"""Converts a saved call into the request to send."""

from collections.abc import Mapping

from coco_tui.client.calls import GET_PROMPT, Call, refuse_masked
from coco_tui.collections.variables import NO_VALUES, expand, expand_text
from coco_tui.contract.masks import MASK
from coco_tui.store.collections import SavedCall
from coco_tui.util.jsonvalue import Json, as_object


def call_of(saved: SavedCall, captured: Mapping[str, Json] = NO_VALUES) -> Call:
    """Return the request to send. A masked value or a variable that is not set raises a CocoError."""
    # Python's own spelling keeps both signs, and takes a third of the time of JSON's.
    spelled = f"{saved.target}{saved.arguments!r}"
    if "${" not in spelled and MASK not in spelled:
        return Call(saved.method, saved.target, saved.arguments)
    arguments = expand(saved.arguments, captured)
    if saved.method == GET_PROMPT and captured and isinstance(arguments, dict):
        # A prompt takes only strings.
        written = as_object(saved.arguments).items()
        arguments = arguments | {
            key: expand_text(text, captured) for key, text in written if isinstance(text, str)
        }
    call = Call(saved.method, expand_text(saved.target, captured), arguments)
    refuse_masked(call)
    return call
