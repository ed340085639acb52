"""Parses a YAML config into plain JSON values. No tag builds an object, and no value is reinterpreted."""

import re

import yaml

from coco_tui.errors import CocoError
from coco_tui.util.jsonvalue import Json, JsonObject, as_list
from coco_tui.util.yaml_events import LOADER, checked_events

_LONGEST = 10**6
# Aliases let a short file stand for a huge one.
_MOST_VALUES = 500_000
_DEEPEST = 100
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
_TAG = "tag:yaml.org,2002:"
_SCALARS = {_TAG + name for name in ("str", "int", "float", "bool", "null", "timestamp", "value", "merge")}


def parse_yaml(text: str) -> Json:
    """Parse one YAML document. No error quotes it, since it may hold secrets."""
    if len(text) > _LONGEST:
        raise CocoError("YAML of more than 1 MB is not read", "Give only the part that lists the servers.")
    if found := _CONTROL.search(text):
        raise _invalid("a control character", text.count("\n", 0, found.start()), "Remove it.")
    try:
        for _ in checked_events(text, "the YAML", _DEEPEST):
            pass
        root = yaml.compose(text, LOADER)
        return _Converter().value(root) if root else {}
    except yaml.MarkedYAMLError as error:
        raise _explained(error, text.split("\n")) from None
    except RecursionError:
        raise CocoError("an alias in the YAML holds itself", "Write the value out.") from None


def _explained(error: yaml.MarkedYAMLError, lines: list[str]) -> CocoError:
    marks = [mark.line for mark in (error.context_mark, error.problem_mark) if mark] or [0]
    if "single document" in (error.context or ""):
        return _invalid("a second document", marks[-1], "Import one document at a time.")
    for index, line in enumerate(lines[: marks[-1] + 1]):
        if re.match(r"\s*[\w-]*:?\xa0", line):
            return _invalid("a no-break space", index, "Write a plain space in its place.")
        if index == marks[-1] and re.match(" *\t", line):
            return _invalid("a tab", index, "Indent with spaces.")
    # A quote that is never closed is found only at the end of the file.
    line_index = marks[0] if "quoted" in (error.context or "") else marks[-1]
    return _invalid("a fault", line_index, "Check the indentation, colons and quotes there.")


def _invalid(what: str, line_index: int, hint: str) -> CocoError:
    return CocoError(f"not valid YAML: {what} at line {line_index + 1}", hint)


class _Converter:
    """Turns YAML's nodes into values, and counts them."""

    def __init__(self) -> None:
        self._values = self._characters = 0

    def value(self, node: yaml.Node) -> Json:
        self._values += 1
        self._characters += len(node.value)
        if self._values > _MOST_VALUES or self._characters > 10 * _LONGEST:
            raise CocoError(
                f"the YAML's aliases make it too large: over {_MOST_VALUES:,} values or 10 MB",
                "Write the servers out without them.",
            )
        if isinstance(node, yaml.MappingNode) and node.tag == f"{_TAG}map":
            return self._mapping(node)
        if isinstance(node, yaml.SequenceNode) and node.tag == f"{_TAG}seq":
            return [self.value(each) for each in node.value]
        if not isinstance(node, yaml.ScalarNode) or node.tag not in _SCALARS:
            raise _invalid("an unknown tag", node.start_mark.line, "Quote a value that starts with !.")
        return _scalar(node)

    def _mapping(self, node: yaml.MappingNode) -> JsonObject:
        own: JsonObject = {}
        merged: JsonObject = {}
        for key, member in node.value:
            line, value = key.start_mark.line, self.value(member)
            if not isinstance(key, yaml.ScalarNode):
                raise _invalid("a key that is not text", line, "Quote a value that starts with {.")
            self.value(key)
            if key.tag == f"{_TAG}merge":
                for each in as_list(value) or [value]:
                    if not isinstance(each, dict):
                        raise _invalid("a << without a mapping", line, "Give it the alias of one.")
                    merged = each | merged
            elif key.value in own:
                raise _invalid("a repeated key", line, "Remove one of the two.")
            else:
                own[key.value] = value
        return merged | own


def _scalar(node: yaml.ScalarNode) -> Json:
    """Keep the text as written. PyYAML would make `no` false, `1.10` 1.1, `010` 8 and `80:20` 4820."""
    text: str = node.value
    if node.tag == f"{_TAG}null":
        return None
    if node.tag == f"{_TAG}bool" and text in ("true", "false"):
        return text == "true"
    if node.tag == f"{_TAG}int" and re.fullmatch("0|[1-9][0-9]{0,14}", text):
        return int(text)
    return text
