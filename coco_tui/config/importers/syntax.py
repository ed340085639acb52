"""Parses config text: JSON, JSON with comments, a fragment of either, TOML or YAML."""

import re
import tomllib

from coco_tui.errors import CocoError
from coco_tui.util import limits
from coco_tui.util.jsonvalue import Json, JsonError, loads_commented
from coco_tui.util.lazy_pattern import lazy_pattern

_FENCED = lazy_pattern(r"(?ms)^[ \t]*```\w*[ \t]*\r?$(.*?)^[ \t]*```")
_TOML = lazy_pattern(r"(?m)^[ \t]*+\[?[ \t]*+mcp_servers[ \t]*[].=]")
_YAML = lazy_pattern(r"(?m)^[ \t]*+(?:extensions|mcpServers):")
# What is never closed matches too, or each later opening would be searched to the end again.
_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_FRAGMENT = lazy_pattern(rf'(?>\s|{_COMMENT})*"', re.DOTALL)
_STRING = lazy_pattern(rf'{_COMMENT}|("(?:[^"\\\n]|\\.)*+"?)', re.DOTALL)
_GOOD_ESCAPE = lazy_pattern(r'\\(?:["\\/bfnrt]|u[0-9A-Fa-f]{4})')


def parse(text: str, suffix: str = "") -> Json:
    """Parse config text, from a file with this suffix. No error quotes it, since it may hold secrets."""
    text = text.removeprefix("\ufeff")
    is_toml, is_yaml = suffix == ".toml", suffix.lower() in (".yaml", ".yml")
    if not is_toml:
        try:
            return loads_commented(text)
        except JsonError:
            # The prompts in a YAML config may hold code blocks of their own.
            is_yaml = is_yaml or _is_yaml(_FENCED.sub("", text))
    if not (is_toml or is_yaml) or text.lstrip().startswith("```"):
        text = _unfenced(text)
    if is_yaml or (not is_toml and _is_yaml(text)):
        from coco_tui.config.importers.yaml_syntax import parse_yaml

        return parse_yaml(text)
    if is_toml or _TOML.search(text):
        try:
            return tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise CocoError(f"not valid TOML: {error}", "Correct it.") from None
    return _parse_json5(text)


def _is_yaml(text: str) -> bool:
    return bool(_YAML.search(text)) and not text.lstrip().startswith(("{", "/", '"'))


def _unfenced(text: str) -> str:
    """Extract the first Markdown code block, keeping its line numbers."""
    fenced = _FENCED.search(text)
    return "\n" * text.count("\n", 0, fenced.start()) + fenced[1] if fenced else text


def _parse_json5(text: str) -> Json:
    """Parse what people paste from a README or a script: bare keys, single quotes, no outer braces."""
    import pyjson5

    # JSON5 would drop the backslashes of "C:\data" without a word.
    for string in _STRING.finditer(text):
        if string[1] and "\\" in _GOOD_ESCAPE.sub("", string[1]):
            raise CocoError(
                f"not valid JSON: a lone backslash on line {_line(text, string.start())}", "Write it as \\\\."
            )
    try:
        return pyjson5.decode(f"{{{text}\n}}" if _FRAGMENT.match(text) else text, limits.NESTING)
    except pyjson5.Json5NestingTooDeep:
        raise CocoError(f"nested more than {limits.NESTING} levels deep") from None
    except pyjson5.Json5DecoderException as error:
        message = str(error.message)
        if message.startswith("No JSON data"):
            return {}
        place = re.search(r"near (\d+)", message)
        line = f" line {_line(text, int(place[1]) - 1)}" if place else " its end"
        fault = "what opens at" + line + " is never closed" if "Unclosed" in message else f"a fault at{line}"
        raise CocoError(f"not valid JSON: {fault}", "Check the commas, quotes and brackets there.") from None


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, max(offset, 0)) + 1
