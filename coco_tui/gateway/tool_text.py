"""What a tool says about itself, as text to rank."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text

# No tool needs more to be found, and none can make the index large.
_LONGEST_TEXT = 2000
_DEEPEST = 3
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WORD = re.compile(r"[^\W_]+")


class ToolText(NamedTuple):
    server: str
    name: str
    # The description's first sentence says what the tool does. The rest is mostly caveats.
    summary: str
    rest: str
    argument_names: str
    argument_notes: str


def profile(server: str, tool: JsonObject) -> ToolText:
    title = as_text(tool.get("title")) or as_text(as_object(tool.get("annotations")).get("title"))
    name = spaced(as_text(tool.get("name"))[:_LONGEST_TEXT])
    description = as_text(tool.get("description"))[:_LONGEST_TEXT].strip()
    summary, *rest = re.split(r"(?<=[.!?])\s|\n", description, maxsplit=1)
    if spaced(title).casefold() not in name.casefold():
        summary = f"{title[:_LONGEST_TEXT]}. {summary}"
    arguments = list(_arguments(tool.get("inputSchema"), _DEEPEST))
    names = spaced(" ".join(dict.fromkeys(name for name, _ in arguments))[:_LONGEST_TEXT])
    notes = " ".join(dict.fromkeys(note for _, note in arguments))[:_LONGEST_TEXT]
    return ToolText(*map(encodable, (spaced(server), name, summary, "".join(rest), names, notes)))


def spaced(identifier: str) -> str:
    """`getHTTPStatus` and `get_http-status` as separate words."""
    return " ".join(_WORD.findall(_HUMP.sub(" ", identifier)))


def encodable(text: str) -> str:
    """JSON allows half a surrogate pair; SQLite and tokenizers do not."""
    return text.encode(errors="replace").decode()


def _arguments(schema: Json, depth: int) -> Iterator[tuple[str, str]]:
    """Each argument's name, with its description and its choices."""
    for name, member in as_object(as_object(schema).get("properties")).items():
        member = as_object(member)
        yield name, " ".join(map(as_text, [member.get("description"), *as_list(member.get("enum"))]))
        if depth > 1:
            yield from _arguments(member.get("items", member), depth - 1)
