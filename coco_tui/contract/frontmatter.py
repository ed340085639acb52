"""Splits a SKILL.md into its YAML frontmatter and its Markdown, and reads the frontmatter as JSON."""

import math
import re

import yaml

from coco_tui.errors import CocoError
from coco_tui.util.jsonvalue import Json, JsonObject
from coco_tui.util.yaml_events import LOADER, checked_events

_BLOCK = re.compile(r"\ufeff?(---[ \t]*\r?\n.*?)^---[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)
_MAX_LENGTH = 2**16
_MAX_DEPTH = 64
# Python refuses to write an integer of more than 4,300 digits.
_LONGEST_INTEGER = 3000
_CONSTANTS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}


def body_of(text: str) -> str:
    """Return the Markdown that follows the frontmatter."""
    return text[block.end() :].lstrip("\r\n") if (block := _BLOCK.match(text)) else text


def read_frontmatter(text: str) -> JsonObject:
    """Return the frontmatter, or raise a CocoError that says what is wrong with it."""
    if not (block := _BLOCK.match(text)):
        raise CocoError("the file does not begin with frontmatter between two --- lines")
    if len(block[1]) > _MAX_LENGTH:
        raise CocoError(f"the frontmatter is longer than {_MAX_LENGTH:,} characters")
    try:
        for event in checked_events(block[1], "the frontmatter", _MAX_DEPTH):
            # Aliases could make a small text into a huge value.
            if isinstance(event, yaml.AliasEvent) or getattr(event, "tag", None):
                raise CocoError("the frontmatter has a YAML alias or tag, which hosts may refuse")
        fields = _as_json(yaml.compose(block[1], LOADER))
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" on line {mark.line + 1}" if mark else ""
        problem = str(getattr(error, "problem", error)).partition("\n")[0]
        raise CocoError(f"the frontmatter is not YAML{place}: {problem}") from None
    if not isinstance(fields, dict):
        raise CocoError("the frontmatter is not a mapping")
    return fields


def _as_json(node: yaml.Node | None) -> Json:
    if node is None:
        return None
    if isinstance(node, yaml.SequenceNode):
        return [_as_json(each) for each in node.value]
    if isinstance(node, yaml.ScalarNode):
        return node.value if node.style else _typed(node.value)
    fields: JsonObject = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode) or key.value in fields:
            line = key.start_mark.line + 1
            raise CocoError(f"the frontmatter's key on line {line} is repeated, or is not text")
        fields[key.value] = _as_json(value)
    return fields


def _typed(text: str) -> Json:
    """Type a plain scalar as YAML 1.2 does. PyYAML follows 1.1, in which `no` and dates are not text."""
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if len(text) <= _LONGEST_INTEGER and re.fullmatch(r"[-+]?[0-9]+|0o[0-7]+|0x[0-9A-Fa-f]+", text):
        return int(text, 0 if text.startswith(("0o", "0x")) else 10)
    is_number = re.fullmatch(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?", text)
    # JSON has no infinity, which a commit hash such as 12e4567 would become.
    return float(text) if is_number and math.isfinite(float(text)) else text
