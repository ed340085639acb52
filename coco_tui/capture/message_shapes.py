"""Decodes the parts of recorded messages, and says where they depart from their revision's shapes."""

from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from typing import Any

from msgspec import Raw

from coco_tui.contract.masks import MASK
from coco_tui.protocol import revisions
from coco_tui.protocol.frames import META_PREFIX
from coco_tui.protocol.primitives import listed_by
from coco_tui.rules.decoding import Decode, decoder
from coco_tui.rules.findings import Fault
from coco_tui.rules.messages import MessageShapes, shapes_of
from coco_tui.rules.shapes import ANY, MapOf, Mismatch, Shape, mismatches
from coco_tui.util.jsonvalue import Json, JsonPath, as_object, format_path
from coco_tui.wire.records import members, value_of

_MAX_EXAMINED = 10_000
_MAX_REPORTED = 5
_ID = (int, float, str)
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("name", "protocolVersion", "resultType", "logLevel"), str),
    **dict.fromkeys(("progressToken", "requestId", "subscriptionId"), _ID),
    "progress": (int, float),
}


@lru_cache(maxsize=1024)
def params_decoder(revision: str, method: str, is_request: bool) -> Decode:
    return decoder(shapes_of(revisions.nearest(revision)).of_params(method, is_request))


@lru_cache(maxsize=1024)
def result_decoder(revision: str, method: str) -> Decode:
    return decoder(shapes_of(revisions.nearest(revision)).of_result(method))


decode_error = decoder({"code": int, "message": str})
decode_meta = decoder({"_meta": MapOf(ANY)})


class Undecoded:
    """Stands in for the struct of a value that its decoder refused. A member of the wrong type is None."""

    def __init__(self, text: bytes | Raw) -> None:
        self._members = members(text)

    def __getattr__(self, name: str) -> Any:
        if name in ("arguments", "structuredContent"):
            return self._members.get(name)
        if name == "meta":
            return Undecoded(self._members["_meta"]) if "_meta" in self._members else None
        value = value_of(self._members.get(META_PREFIX + name) or self._members.get(name))
        return value if isinstance(value, _TYPES.get(name, object)) else None


def shape_faults(
    part: str, text: bytes | Raw, shape_in: Callable[[MessageShapes], Shape], method: str, revision: str
) -> list[Fault]:
    """Return the first faults of a message's `params`, `result` or `error`.

    Where the log does not show the revision, a value that any revision allows has none.
    """
    value = value_of(text)
    if value is None and bytes(text) != b"null":
        # It nests too deep to be read.
        return []

    def found_in(known: str) -> list[Mismatch]:
        found = mismatches(shape_in(shapes_of(known)), value)
        # A mask may stand for a value of any type.
        real = (each for each in found if not (isinstance(each.value, str) and MASK in each.value))
        return list(islice(real, _MAX_EXAMINED))

    found = found_in(revisions.nearest(revision))
    if found and revision not in revisions.ALL and not all(map(found_in, revisions.ALL)):
        return []
    rule = "reply-invalid" if part == "error" else f"{part}-invalid"
    faults = [
        Fault(
            rule,
            f"{method}: {part}{format_path(each.path)[1:]} {each.problem}".removeprefix(": "),
            _entry_path(method, value, each.path) if part == "result" else (),
        )
        for each in found
    ]
    # A list of bad entries must not hide what is wrong around it.
    around, inside = ([each for each in faults if bool(each.path) is has] for has in (False, True))
    return around[:_MAX_REPORTED] + inside[:_MAX_REPORTED]


def _entry_path(method: str, result: Json, path: JsonPath) -> JsonPath:
    """Return a path in a list result as lint writes it, or () if it leads into no entry."""
    primitive = listed_by(method)
    if primitive is None or len(path) < 2 or path[0] != primitive.name:
        return ()
    key = as_object(result[path[0]][path[1]]).get(primitive.key)
    return (path[0], key if isinstance(key, str) else path[1], *path[2:])
