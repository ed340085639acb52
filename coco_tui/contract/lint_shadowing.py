"""Finds tools that an agent could confuse with those of the user's other servers, or that speak of them."""

import unicodedata
from collections.abc import Iterator, Mapping

from coco_tui.contract.snapshot import Snapshot, by_key
from coco_tui.rules.findings import Fault
from coco_tui.schema.values import brief, list_briefly
from coco_tui.util.jsonvalue import JsonPath, as_object, as_text
from coco_tui.util.lazy_pattern import lazy_pattern

# Cyrillic and Greek letters, and digits, that pass for Latin letters.
_LOOKALIKES = str.maketrans(
    "\u0430\u0441\u0435\u0456\u0458\u043e\u0440\u0455\u0445\u0443\u03b1\u03b9\u03bd\u03bf\u03c101",
    "aceijopsxyaivopol",
)
_SEPARATORS = lazy_pattern(r"[\W_]+")
# A name of several words. One such as `search` is also ordinary prose.
_COMPOUND_NAME = lazy_pattern(r"(?<![\w-])(?=[\w-]*?(?:_|[a-z][A-Z])|\w*-\w*-)[\w-]+")


def shadowing_faults(snapshot: Snapshot, others: Mapping[str, Snapshot]) -> Iterator[Fault]:
    """Compare a contract's tools with those of other servers, which are given by name."""
    owners: dict[str, dict[str, str]] = {}
    for server, other in others.items():
        if not _is_same_server(snapshot, other):
            for name in by_key("tools", other.lists.get("tools", [])):
                owners.setdefault(_skeleton(name), {})[server] = name
    if not owners:
        return
    tools = by_key("tools", snapshot.lists.get("tools", []))
    own = {_skeleton(name) for name in tools}
    texts: list[tuple[JsonPath, str]] = [(("instructions",), snapshot.instructions)]
    for name, (tool, *_) in tools.items():
        own.update(map(_skeleton, as_object(as_object(tool.get("inputSchema")).get("properties"))))
        texts.append((("tools", name, "description"), as_text(tool.get("description"))))
        if found := owners.get(_skeleton(name)):
            theirs = next(iter(found.values()))
            what = "this name" if theirs == name else f"the similar name {brief(theirs)}"
            fact = f"a tool of {list_briefly(list(found))} has {what}, so an agent may call the wrong one"
            yield Fault("tool-shadowed", fact, ("tools", name))
    for path, text in texts:
        for word in dict.fromkeys(_COMPOUND_NAME.findall(text)):
            found = owners.get(skeleton := _skeleton(word), {})
            if skeleton not in own and word in found.values():
                fact = f"this speaks of {brief(word)}, a tool of {list_briefly(list(found))}"
                yield Fault("tool-shadowed", f"{fact}, and so can steer how an agent uses it", path)


def _is_same_server(one: Snapshot, other: Snapshot) -> bool:
    """Return whether both come from one program, as a staging and a production server do."""
    name = as_text(one.server_info.get("name"))
    return (
        name == other.server_info.get("name") if name else one.lists.get("tools") == other.lists.get("tools")
    )


def _skeleton(name: str) -> str:
    """Return what is left of a name without its case, separators and lookalike characters."""
    return _SEPARATORS.sub("", unicodedata.normalize("NFKC", name).casefold().translate(_LOOKALIKES))
