"""Reads the JSON, texts and files that options give, and a request's arguments from them."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from coco_tui.config.setting_syntax import parse_variable
from coco_tui.errors import CocoError
from coco_tui.util import files, limits
from coco_tui.util.jsonvalue import Json, JsonError, loads_commented

if TYPE_CHECKING:
    from coco_tui.schema.file_values import ArgumentFile


def read_json_option(flag: str, text: str) -> Json:
    """Read JSON that is given as it is, as `@FILE`, or as `-` for stdin."""
    if text.startswith("@"):
        return files.read_json(Path(text[1:]))
    try:
        return loads_commented(read_text_option(text))
    except JsonError as error:
        hint = "Give JSON in single quotes, @FILE, or - for stdin."
        raise CocoError(f"{flag} is not JSON: {error.message}", hint) from None


def read_text_option(text: str) -> str:
    if text == "-":
        return files.read_standard_input()
    return files.read_text(Path(text[1:])) if text.startswith("@") else text


def read_tool_arguments(
    text: str | None, pairs: tuple[str, ...], file_pairs: tuple[str, ...], no_validate: bool
) -> tuple[Json, dict[str, "str | ArgumentFile"]]:
    """Return the value of `--args`, and those of `-a` and `--arg-file`."""
    arguments = read_arguments(text, must_be_object=not no_validate or bool(pairs or file_pairs))
    return arguments, {**read_pairs(pairs), **read_files(file_pairs, text)}


def read_pairs(pairs: tuple[str, ...]) -> dict[str, str]:
    try:
        return dict(map(parse_variable, pairs))
    except CocoError:
        raise CocoError("-a needs a name and a value", "Write -a NAME=VALUE.") from None


def read_files(pairs: tuple[str, ...], arguments: str | None) -> dict[str, "ArgumentFile"]:
    if not pairs:
        return {}
    from coco_tui.schema.file_values import ArgumentFile

    named = [pair.partition("=")[::2] for pair in pairs]
    if not all(name and path for name, path in named):
        raise CocoError("--arg-file needs a name and a path", "Write --arg-file NAME=PATH.")
    if [arguments, *(path for _, path in named)].count("-") > 1:
        raise CocoError("stdin can be read only once", "Give - to only one of --args and --arg-file.")
    # The shell leaves a tilde after the equals sign of an option's value as it is.
    paths = {
        name.strip(): Path("/dev/stdin" if path == "-" else os.path.expanduser(path)) for name, path in named
    }
    return {
        name: ArgumentFile(path, files.read_bytes(path, limits.MESSAGE_BYTES)) for name, path in paths.items()
    }


def read_arguments(text: str | None, must_be_object: bool = True) -> Json:
    arguments = {} if text is None else read_json_option("--args", text)
    if must_be_object and not isinstance(arguments, dict):
        raise CocoError("--args must be a JSON object", """Write '{"name": value}'.""")
    return arguments
