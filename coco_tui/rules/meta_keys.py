"""Checks the names of `_meta` members, which extension identifiers follow too."""

from collections.abc import Iterable, Iterator

from coco_tui.rules.findings import Fault
from coco_tui.schema.values import brief
from coco_tui.util.jsonvalue import JsonPath
from coco_tui.util.lazy_pattern import lazy_pattern

_LABEL = r"[A-Za-z][A-Za-z0-9-]*+(?<!-)"
_PREFIX = lazy_pattern(rf"{_LABEL}(?:\.{_LABEL})*")
_NAME = lazy_pattern(r"(?:[A-Za-z0-9](?:.*[A-Za-z0-9])?)?")


def key_faults(keys: Iterable[str], path: JsonPath = (), *, are_extensions: bool = False) -> Iterator[Fault]:
    for key in keys:
        prefix, slash, name = key.partition("/")
        if slash and not _PREFIX.fullmatch(prefix):
            problem = "has a prefix that is not a series of labels with dots between them"
        elif not _NAME.fullmatch(name if slash else key):
            problem = "has a name that does not begin and end with a letter or digit"
        elif are_extensions and not slash:
            problem = "lacks a prefix, such as com.example/"
        else:
            continue
        kind = "extension" if are_extensions else "_meta key"
        yield Fault("meta-key-invalid", f"the {kind} {brief(key, 80)} {problem}", path)
