"""Parses the placeholders, such as `${NAME}`, in the dialects of other clients' config files."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from coco_tui.config.server_spec import AnySettings, ServerSettings, ServerSpec
from coco_tui.secrets.classification import is_secret_name
from coco_tui.util.jsonvalue import map_strings

# The forms of Claude Code, Cursor, VS Code and Windsurf together, since they do not clash.
STANDARD = "standard"
# For a file whose client is unknown: the standard forms, and `~` at the start of a command's word.
TILDE = "tilde"
# As TILDE, and the entry's PATH follows the inherited one.
VSCODE = "vscode"
GEMINI = "gemini"
OPENCODE = "opencode"
# Codex expands nothing, but names variables for the token and for headers.
CODEX = "codex"
# Only `<NAME>`, which every dialect has: Coco's exports and many READMEs write it for a missing value.
BLANKS = "blanks"

_BLANK = r"<(?P<blank>[A-Za-z][\w -]+\w)>"
_BRACED = (
    r"\$\{(?:(?P<name>[A-Za-z_]\w*|/)(?::-(?P<default>(?:\$\{[^{}]*\}|[^{}])*))?"
    r"|(?P<kind>env|input|file|config|command|workspaceFolder):(?P<argument>[^{}]+)"
    r"|user_config\.(?P<option>[\w.-]+)|\{ *(?:secrets|inputs)\.(?P<secret>[\w./-]+) *\})\}"
)
_PATTERNS = {
    STANDARD: f"{_BRACED}|{_BLANK}",
    TILDE: f"{_BRACED}|{_BLANK}",
    VSCODE: f"{_BRACED}|{_BLANK}",
    GEMINI: rf"{_BRACED}|\$(?P<bare>[A-Za-z_]\w*)|{_BLANK}",
    OPENCODE: rf"\{{(?P<kind>env|file):(?P<argument>[^{{}}]+)\}}|{_BLANK}",
    CODEX: f"{_BRACED}|{_BLANK}",
    BLANKS: _BLANK,
}
DIALECTS = tuple(_PATTERNS)
# These stand for the folder of the file that declares the server.
FOLDER_NAMES = ("extensionPath", "__dirname")

_SHELL = r"(?:.*/)?(?:ba|da|a|k|z)?sh"
# A variable that a script sets at the start of a command, other than from itself.
_ASSIGNMENT = (
    r"(?:^|[;&|(\n]|\b(?:export|local|then|do) )[ \t]*+([A-Za-z_]\w*+)=(?![\"']?\$\{?\1\b)"
    r"|\b(?:for|read(?: -r)?) +([A-Za-z_]\w*)"
)


class Placeholder(NamedTuple):
    """One placeholder in a setting, as written (`text`) and as parsed."""

    text: str
    # "env", "input", "file", "blank", another of VS Code's prefixes, or "" for `${NAME}`.
    kind: str
    name: str
    default: str | None = None

    @property
    def is_variable(self) -> bool:
        return self.kind in ("", "env")

    @property
    def question_id(self) -> str:
        """Its key among the settings' `questions`."""
        return self.name if self.kind == "input" else f"{self.kind or 'env'}:{self.name}"

    @property
    def variable(self) -> str:
        """The environment variable that supplies its value."""
        if self.is_variable:
            return self.name
        # A prefix, so that an unrelated TOKEN in the environment is never sent by accident.
        return "COCO_INPUT_" + re.sub(r"[^A-Z0-9]+", "_", self.name.upper()).strip("_")


Fill = Callable[[Placeholder], str]


def fill_text(text: str, dialect: str, fill: Fill) -> str:
    def swap(match: re.Match[str]) -> str:
        groups = match.groupdict()
        if blank := groups["blank"]:
            # Other text in angle brackets is more likely markup.
            is_blank = blank.isupper() or is_secret_name(blank) or "your" in blank.lower()
            return fill(Placeholder(match[0], "blank", blank)) if is_blank else match[0]
        if asked := groups.get("option") or groups.get("secret"):
            return fill(Placeholder(match[0], "input", asked))
        name = groups["argument"] or groups.get("bare") or groups["name"]
        return fill(Placeholder(match[0], groups["kind"] or "", name, groups.get("default")))

    return re.sub(_PATTERNS[dialect], swap, text) if dialect in _PATTERNS else text


def fill_spec(spec: AnySettings, fill: Fill) -> AnySettings:
    """Replace the placeholders in each setting that may hold some."""

    dialect = BLANKS if spec.placeholders == CODEX else spec.placeholders

    def text(value: str) -> str:
        return fill_text(value, dialect, fill)

    def header(value: str) -> str:
        return fill_text(value, spec.placeholders, fill)

    return replace(
        spec,
        command=_fill_command(spec.command, dialect, fill),
        env={name: text(value) for name, value in spec.env.items()},
        cwd=text(spec.cwd),
        env_file=text(spec.env_file),
        url=text(spec.url),
        proxy=text(spec.proxy),
        headers={name: header(value) for name, value in spec.headers.items()},
        bearer_token=header(spec.bearer_token),
        oauth=spec.oauth and ServerSpec(oauth=spec.oauth).map_text(text).oauth,
        meta=map_strings(spec.meta, text),
    )


def _fill_command(command: tuple[str, ...], dialect: str, fill: Fill) -> tuple[str, ...]:
    script = shell_script_index(command)

    def word(index: int, text: str) -> str:
        if index == script:
            own = {name for names in re.findall(_ASSIGNMENT, text) for name in names}
            return fill_text(
                text, dialect, lambda each: each.text if not each.kind and each.name in own else fill(each)
            )
        if dialect in (TILDE, VSCODE) and starts_at_home(text):
            return fill(Placeholder("~", "", "userHome")) + fill_text(text[1:], dialect, fill)
        return fill_text(text, dialect, fill)

    return tuple(word(index, text) for index, text in enumerate(command))


def shell_script_index(command: tuple[str, ...]) -> int | None:
    """Return the index of the script in a command such as `sh -c SCRIPT`, or None."""
    has_shell = False
    for index, word in enumerate(command[:-1]):
        if has_shell and re.fullmatch("-[a-z]{0,4}c[a-z]{0,4}", word):
            return index + 1
        has_shell = has_shell or bool(re.fullmatch(_SHELL, word))
    return None


def starts_at_home(word: str) -> bool:
    return word == "~" or word.startswith("~/")


def appends_to_path(spec: ServerSettings) -> bool:
    return spec.placeholders == VSCODE and "PATH" in spec.env


def placeholders_in(spec: ServerSettings) -> list[Placeholder]:
    found: list[Placeholder] = []

    def collect(placeholder: Placeholder) -> str:
        found.append(placeholder)
        return ""

    if spec.placeholders:
        fill_spec(spec, collect)
    return found
