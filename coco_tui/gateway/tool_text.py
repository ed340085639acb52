"""Extracts the searchable text from a tool's definition."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text

# No tool needs more to be found, and none can make the index large.
_MAX_TEXT_LENGTH = 2000
_MAX_DEPTH = 3
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WORD = re.compile(r"[^\W_]+")


class ToolText(NamedTuple):
    """The searchable fields of one tool."""

    server: str
    name: str
    # The description's first sentence says what the tool does. The rest is mostly caveats.
    summary: str
    rest: str
    argument_names: str
    argument_notes: str


def extract_text(server: str, tool: JsonObject) -> ToolText:
    title = as_text(tool.get("title")) or as_text(as_object(tool.get("annotations")).get("title"))
    name = split_identifier(as_text(tool.get("name"))[:_MAX_TEXT_LENGTH])
    description = as_text(tool.get("description"))[:_MAX_TEXT_LENGTH].strip()
    summary, *rest = re.split(r"(?<=[.!?])\s|\n", description, maxsplit=1)
    if split_identifier(title).casefold() not in name.casefold():
        summary = f"{title[:_MAX_TEXT_LENGTH]}. {summary}"
    arguments = list(_arguments(tool.get("inputSchema"), _MAX_DEPTH))
    names = split_identifier(" ".join(dict.fromkeys(name for name, _ in arguments))[:_MAX_TEXT_LENGTH])
    notes = " ".join(dict.fromkeys(note for _, note in arguments))[:_MAX_TEXT_LENGTH]
    return ToolText(*map(encodable, (split_identifier(server), name, summary, "".join(rest), names, notes)))


def split_identifier(identifier: str) -> str:
    """Split an identifier such as `getHTTPStatus` or `get_http-status` into words."""
    return " ".join(_WORD.findall(_CAMEL_CASE_BOUNDARY.sub(" ", identifier)))


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON allows but SQLite and tokenizers do not."""
    return text.encode(errors="replace").decode()


def _arguments(schema: Json, depth: int) -> Iterator[tuple[str, str]]:
    """Yield each argument's name with its description and enum values."""
    for name, member in as_object(as_object(schema).get("properties")).items():
        member = as_object(member)
        yield name, " ".join(map(as_text, [member.get("description"), *as_list(member.get("enum"))]))
        if depth > 1:
            yield from _arguments(member.get("items", member), depth - 1)
