"""Finds the named values in plain text: `name=value`, `name: value`, `--name value` and XML elements."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from coco_tui.secrets.classification import is_distinctive, is_password_name
from coco_tui.secrets.known_values import Span
from coco_tui.util.lazy_pattern import lazy_pattern

_NAME = (
    r"(?<![\w.-])(?P<tag>(?<=<))?(?P<flag>(?=--))?(?P<name>[\w.-]{1,80}+)"
    # The value of a setting, of an XML element, or of a command's option.
    r"(?P<link>[\"']?[ \t]*[:=][ \t]*|(?(tag)>(?=[^<\s]{1,8192}+</)|(?!))|(?(flag) (?![-$])|(?!)))"
)
_UNBROKEN = r"[^\s,;&\"'<>(){}]"
_NAMED = lazy_pattern(
    rf"{_NAME}(?=(?:(?i:bearer|basic|token) +)?"
    r"(?:\"(?P<quoted>(?:[^\"\\\n]|\\.){1,8192}+)\"|'(?P<single>[^'\n]{1,8192}+)'"
    rf"|(?P<bare>(?![\[\]=]){_UNBROKEN}{{1,8193}}+)))"
)
_REST_OF_WORD = lazy_pattern(rf"{_UNBROKEN}*+")
# In `a=b=c=…`, each name has all the rest as its value. Where that is long, only so many are judged.
_LONG_VALUE = 64
_MOST_NESTED_NAMES = 8
_TYPE_WORDS = ("str", "string", "text", "required", "optional", "invalid", "missing")


class Setting(NamedTuple):
    """A name with its value, and the value's place in the text."""

    name: str
    value: str
    span: Span
    may_be_prose: bool = False


def settings_in(text: str, is_wanted: Callable[[str], bool]) -> Iterator[Setting]:
    """Yield the settings whose names are wanted. What nests too deep counts as one password."""
    word_end = depth = 0
    for name in re.finditer(_NAME, text):
        if not is_wanted(name["name"]):
            continue
        depth = depth + 1 if name.end() + _LONG_VALUE < word_end else 0
        if not depth and (rest := _REST_OF_WORD.match(text, name.end())):
            word_end = rest.end()
        if depth == _MOST_NESTED_NAMES:
            yield Setting("password", text[name.end() : word_end], (name.end(), word_end))
        elif depth < _MOST_NESTED_NAMES and (match := _NAMED.match(text, name.start())):
            # After a quoted name, a bare value is a number or the like in a piece of JSON.
            if match["bare"] and match["link"][0] in "\"'":
                continue
            group = str(match.lastgroup)
            yield Setting(match["name"], match[group], match.span(group), _may_be_prose(match))


def _may_be_prose(match: re.Match[str]) -> bool:
    """Return whether it reads like a sentence or source code: `token: expired` or `password = read()`."""
    name, value = match["name"], match["bare"]
    if not value:
        return False
    following = match.string[match.end("bare") : match.end("bare") + 1]
    is_setting = match["link"] in ("=", ">") or name.isupper()
    ends_line = following in ("", "\n", "\r") and is_password_name(name) and value not in _TYPE_WORDS
    # A command's help has `--password PASSWORD`.
    ends_line = ends_line and match["flag"] is None
    return following == "(" or not (is_setting or ends_line or is_distinctive(value))
