"""Parses and writes JSON, keeping every number exactly as it was written."""

import gc
import json
import re
from collections.abc import Callable, Iterable
from itertools import compress
from typing import Any, ClassVar, NoReturn, Self, TypeAlias

from coco_tui.errors import CocoError
from coco_tui.util import limits
from coco_tui.util.lazy_pattern import lazy_pattern

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]
JsonPath: TypeAlias = tuple[str | int, ...]

_LARGE_TEXT = 2**18
_CONTAINERS = frozenset((dict, list))
_SURROGATE = lazy_pattern("[\ud800-\udfff]")
_PLAIN_KEY = lazy_pattern(r"[A-Za-z_][A-Za-z0-9_]*\Z")
_MINUS_ZERO = lazy_pattern(r"-0(?![^\s,\]}])")
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = lazy_pattern(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/|(/\*.*)", re.DOTALL)
_TRAILING_COMMA = lazy_pattern(rf"({_STRING}|[\[{{,]\s*+,)|,(?=\s*+[\]}}])")
# Parsing joins a high and a low surrogate, so no parsed string holds this pair.
_NUMBER_MARK = "\udbff\udfff"

# These callbacks run after a large parse, while the garbage collector is still paused.
after_large_parse: list[Callable[[], None]] = []


class JsonError(CocoError):
    """The text is not JSON, or it exceeds a limit."""


class VerbatimFloat(float):
    """A float that keeps its source text, such as `1.10`, `1e400` or `-0`, which `float` would change."""

    __slots__ = ("text",)
    text: str
    # Until one exists, writing JSON need not look for them.
    in_use: ClassVar[bool] = False

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        VerbatimFloat.in_use = True
        return number

    def __repr__(self) -> str:
        return self.text

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.text,)


def _parse_float(text: str) -> float:
    number = float(text)
    # Under 16 digits survive, so `repr`, which is slow, could differ only in a last zero or an exponent.
    if len(text) < 16 and text[-1] != "0" and "e" not in text and "E" not in text and ".0000" not in text:
        return number
    return number if repr(number) == text else VerbatimFloat(text)


def _refuse_constant(name: str) -> NoReturn:
    raise JsonError(f"{name} is not JSON")


_decoder = json.JSONDecoder(parse_float=_parse_float, parse_constant=_refuse_constant)
# Several times slower on integers, so only for text that needs it.
_minus_zero_decoder = json.JSONDecoder(
    parse_float=_parse_float,
    parse_int=lambda text: VerbatimFloat(text) if text == "-0" else int(text),
    parse_constant=_refuse_constant,
)
_encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))
# `_encoder.encode` would rebuild this on every call, which costs as much as encoding a small message.
_encode_chunks = json.encoder.c_make_encoder(  # type: ignore[attr-defined]
    None, _encoder.default, json.encoder.encode_basestring, None, ":", ",", False, False, False
)


def loads(source: str | bytes) -> Json:
    """Parse strict JSON. Bytes are UTF-8, with or without a byte-order mark."""
    pause_collector = len(source) > _LARGE_TEXT and gc.isenabled()
    if pause_collector:
        gc.disable()
    try:
        text = source if isinstance(source, str) else source.decode()
        # A message has no white space around it, and looking for some takes a third of the time.
        is_bare = text[:1] == "{" and text[-1] == "}"
        decoder = _minus_zero_decoder if "-0" in text and _MINUS_ZERO.search(text) else _decoder
        value, end = decoder.raw_decode(text) if is_bare else (None, -1)
        if end != len(text):
            value = decoder.decode(text.removeprefix("\ufeff"))
        if len(text) > 2 * limits.NESTING and _nests_too_deep(value):
            raise RecursionError
        return value
    except json.JSONDecodeError as error:
        raise JsonError(
            f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
        ) from None
    except UnicodeDecodeError as error:
        raise JsonError(f"byte {error.start} is not UTF-8") from None
    except ValueError:
        raise JsonError("an integer has more than 4,300 digits") from None
    except RecursionError:
        raise JsonError(f"nested more than {limits.NESTING} levels deep") from None
    finally:
        if pause_collector:
            for step in after_large_parse:
                step()
            gc.enable()


def loads_commented(text: str) -> Json:
    """Parse JSON with comments and trailing commas. The JSONC libraries would reformat numbers."""
    try:
        return loads(text)
    except JsonError:
        # Spaces take their place, so that an error names the right line and column.
        text = _COMMENT.sub(lambda match: match[1] or match[2] or re.sub(".", " ", match[0]), text)
        return loads(_TRAILING_COMMA.sub(lambda match: match[1] or " ", text))


def _nests_too_deep(value: Json) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limits.NESTING):
        # `get_referents` lists the members of many containers in one C call.
        level = gc.get_referents(*level)
        # It passes over other scalars, but would follow such a float to its class.
        if VerbatimFloat.in_use:
            level = list(compress(level, map(_CONTAINERS.__contains__, map(type, level))))
        if not level:
            return False
    return not _CONTAINERS.isdisjoint(map(type, level))


def dumps(value: Json, *, indent: int | None = None) -> str:
    """Write JSON that always encodes as UTF-8: compact, or indented."""
    marked = _mark_verbatim(value) if VerbatimFloat.in_use else value
    if indent is None:
        text = "".join(_encode_chunks(marked, 0))
    else:
        text = json.dumps(marked, ensure_ascii=False, allow_nan=False, indent=indent)
    if text.isascii():
        return text
    text = text.replace(f'"{_NUMBER_MARK}<', "").replace(f'>{_NUMBER_MARK}"', "")
    return _SURROGATE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _mark_verbatim(value: Json) -> Json:
    if isinstance(value, dict):
        return dict(zip(value, map(_mark_verbatim, value.values()), strict=True))
    if isinstance(value, list | tuple):
        return list(map(_mark_verbatim, value))
    return f"{_NUMBER_MARK}<{value.text}>{_NUMBER_MARK}" if type(value) is VerbatimFloat else value


def map_strings(value: Json, change: Callable[[str], str]) -> Json:
    """Return a copy with `change` applied to every string value. Keys stay as they are."""
    if isinstance(value, dict):
        return {name: map_strings(member, change) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def format_path(path: Iterable[str | int]) -> str:
    """Format a path as JSONPath, such as `$.content[0].text` or `$["a.b"]`."""
    return "$" + "".join(
        f".{step}" if isinstance(step, str) and _PLAIN_KEY.match(step) else f"[{dumps(step)}]"
        for step in path
    )


def as_object(value: Json) -> JsonObject:
    """Return the value if it is an object, or else an empty one."""
    return value if isinstance(value, dict) else {}


def as_list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else ""


def parse_json(path: object, text: str) -> Json:
    """Parse the text of a JSON file that may have comments. An error names `path`."""
    try:
        return loads_commented(text)
    except JsonError as error:
        if not text.strip():
            raise CocoError(f"{path} is empty", "Check the command that wrote it.") from None
        if text.lstrip().startswith("```"):
            raise CocoError(
                f"{path} is not JSON: it starts with a Markdown fence", "Delete the ``` lines."
            ) from None
        raise CocoError(f"{path} is not JSON: {error.message}", "Correct the file.") from None
