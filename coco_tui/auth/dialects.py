"""The ways in which imported settings spell a value that is filled in later."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from coco_tui.auth.secrecy import is_secret_name
from coco_tui.jsonvalue import map_strings
from coco_tui.server_spec import ServerSpec

# Claude Code, Cursor, VS Code and Windsurf: their forms do not clash, and pasted text names no client.
STANDARD = "standard"
GEMINI = "gemini"
OPENCODE = "opencode"
# Codex expands nothing, but names variables for the token and for headers.
CODEX = "codex"
# Only `<NAME>`, which every dialect has: Coco's exports and many READMEs write it for a missing value.
BLANKS = "blanks"

_BLANK = r"<(?P<blank>[A-Za-z][\w -]+\w)>"
_BRACED = (
    r"\$\{(?:(?P<name>[A-Za-z_]\w*|/)(?::-(?P<default>(?:\$\{[^{}]*\}|[^{}])*))?"
    r"|(?P<kind>env|input|file|config|command|workspaceFolder):(?P<argument>[^{}]+))\}"
)
_PATTERNS = {
    STANDARD: f"{_BRACED}|{_BLANK}",
    GEMINI: rf"{_BRACED}|\$(?P<bare>[A-Za-z_]\w*)|{_BLANK}",
    OPENCODE: rf"\{{(?P<kind>env|file):(?P<argument>[^{{}}]+)\}}|{_BLANK}",
    CODEX: f"{_BRACED}|{_BLANK}",
    BLANKS: _BLANK,
}
DIALECTS = tuple(_PATTERNS)


class Placeholder(NamedTuple):
    text: str
    # "env", "input", "file", "blank", another of VS Code's prefixes, or "" for `${NAME}`.
    kind: str
    name: str
    default: str | None = None


Fill = Callable[[Placeholder], str]


def fill_text(text: str, dialect: str, fill: Fill) -> str:
    def swap(match: re.Match[str]) -> str:
        groups = match.groupdict()
        if blank := groups["blank"]:
            # Other text in angle brackets is more likely markup.
            is_blank = blank.isupper() or is_secret_name(blank) or "your" in blank.lower()
            return fill(Placeholder(match[0], "blank", blank)) if is_blank else match[0]
        name = groups["argument"] or groups.get("bare") or groups["name"]
        return fill(Placeholder(match[0], groups["kind"] or "", name, groups.get("default")))

    return re.sub(_PATTERNS[dialect], swap, text) if dialect in _PATTERNS else text


def fill_spec(spec: ServerSpec, fill: Fill) -> ServerSpec:
    """Replace the placeholders in each setting that may hold some."""

    def text(value: str) -> str:
        return fill_text(value, BLANKS if spec.placeholders == CODEX else spec.placeholders, fill)

    def header(value: str) -> str:
        return fill_text(value, spec.placeholders, fill)

    return replace(
        spec,
        command=tuple(map(text, spec.command)),
        env={name: text(value) for name, value in spec.env.items()},
        cwd=text(spec.cwd),
        env_file=text(spec.env_file),
        url=text(spec.url),
        proxy=text(spec.proxy),
        headers={name: header(value) for name, value in spec.headers.items()},
        bearer_token=header(spec.bearer_token),
        oauth=ServerSpec(oauth=spec.oauth).map_text(text).oauth,
        meta=map_strings(spec.meta, text),
    )


def placeholders_in(spec: ServerSpec) -> list[Placeholder]:
    found: list[Placeholder] = []

    def collect(placeholder: Placeholder) -> str:
        found.append(placeholder)
        return ""

    fill_spec(spec, collect)
    return found
