"""Fills in an imported server's placeholders, at the moment of connecting."""

import io
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from coco_tui.client.failures import Failure, Step
from coco_tui.config.placeholder_syntax import (
    FOLDER_NAMES,
    Placeholder,
    appends_to_path,
    fill_spec,
    fill_text,
)
from coco_tui.config.secret_detection import find_secrets, secrets_in, weak_values_in
from coco_tui.config.server_spec import AnySettings, ServerSettings, ServerSpec
from coco_tui.errors import CocoError
from coco_tui.secrets.classification import is_secret_name
from coco_tui.secrets.masking import Masker
from coco_tui.util import files
from coco_tui.util.text import format_size

_LARGEST_FILE = 10**6


@dataclass(frozen=True)
class MissingValue:
    """A placeholder's value that the user has to supply."""

    # Where the answer goes in the settings' `answers`, or in `Connection.inputs` for one run.
    key: str
    prompt: str
    is_secret: bool
    # The environment variable that supplies it without a question.
    variable: str


class UnresolvedPlaceholders(Failure):
    def __init__(self, missing: list[MissingValue]) -> None:
        variables = ", ".join(each.variable for each in missing)
        super().__init__(
            Step.SETTINGS,
            f"no value for {'; '.join(each.prompt for each in missing)}",
            f"Set the environment variable{'s' if len(missing) > 1 else ''} {variables}.",
        )
        self.missing = missing


def expand(spec: ServerSpec, inputs: Mapping[str, str], masker: Masker) -> ServerSpec:
    """Return the settings with every placeholder filled in. The masker learns the secrets among them."""
    expansion = _Expansion(spec, inputs, masker)
    filled = fill_spec(spec, expansion.fill)
    if expansion.missing:
        raise UnresolvedPlaceholders(list(expansion.missing.values()))
    filled = _without_unanswered(filled, spec, expansion.unanswered)
    env_file = expansion.workspace / os.path.expanduser(filled.env_file)
    from_file = _read_env_file(env_file) if filled.env_file else {}
    env = from_file | filled.env
    if appends_to_path(filled) and (inherited := from_file.get("PATH", os.environ.get("PATH"))):
        env["PATH"] = inherited + os.pathsep + env["PATH"]
    cwd = filled.cwd and os.path.join(spec.default_cwd, os.path.expanduser(filled.cwd))
    filled = replace(filled, env=env, cwd=cwd, env_file="", placeholders="", questions={}, answers={})
    masker.add(secrets_in(filled), weak_values_in(filled))
    return filled


def placeholders_to_variables(spec: AnySettings, reference: Callable[[str], str]) -> AnySettings:
    """Rewrite the settings for a reader that knows only environment variables, such as a shell.

    Folders and plain defaults are filled in. Every other placeholder becomes `reference(VARIABLE)`.
    """
    expansion = _Expansion(spec, {}, Masker())
    filled = fill_spec(spec, lambda placeholder: expansion.as_variable(placeholder, reference))
    if appends_to_path(spec):
        filled = replace(
            filled, env=filled.env | {"PATH": reference("PATH") + os.pathsep + filled.env["PATH"]}
        )
    return replace(filled, placeholders="", answers={})


def _without_unanswered(filled: ServerSpec, written: ServerSpec, unanswered: set[str]) -> ServerSpec:
    """Leave out each variable and header that depends on an optional input with no value."""

    def is_kept(text: str) -> bool:
        return not any(placeholder in text for placeholder in unanswered)

    return replace(
        filled,
        env={name: value for name, value in filled.env.items() if is_kept(written.env[name])},
        headers={name: value for name, value in filled.headers.items() if is_kept(written.headers[name])},
        bearer_token=filled.bearer_token if is_kept(written.bearer_token) else "",
    )


class _Expansion:
    """Looks up the values of one server's placeholders, and collects those that are missing."""

    def __init__(self, spec: ServerSettings, inputs: Mapping[str, str], masker: Masker) -> None:
        self._spec = spec
        self._inputs = inputs
        self._masker = masker
        self._secret_places = find_secrets(replace(spec, placeholders="", answers={}))
        self._open_variables: set[str] = set()
        self.workspace = Path(spec.default_cwd or os.getcwd())
        self.missing: dict[str, MissingValue] = {}
        self.unanswered: set[str] = set()

    def fill(self, placeholder: Placeholder) -> str:
        if (value := self._predefined(placeholder)) is not None:
            return value
        kind, name, variable = placeholder.kind, placeholder.name, placeholder.variable
        key = name if placeholder.is_variable else f"{kind}:{name}"
        question = self._spec.questions.get(placeholder.question_id, {})
        names = [name, *(place.name for place in self._secret_places if placeholder.text in place.value)]
        is_always_secret = kind == "file" or bool(question.get("password"))

        value = self._inputs.get(key)
        if value is None and not kind:
            value = self._own_variable(name)
        if value is None:
            value = os.environ.get(variable)
        if value is None and kind == "file":
            value = self._file(name)
        if value is None:
            value = self._spec.answers.get(key)
        if value is None and "default" in question and key not in self._open_variables:
            value = self._nested(key, question["default"])
        if not value and placeholder.default is not None:
            value = fill_text(placeholder.default, self._spec.placeholders, self.fill)
        if value is None and question.get("optional"):
            self.unanswered.add(placeholder.text)
            return ""
        if value is None:
            about = "no such file" if kind == "file" else question.get("description")
            prompt = f"{placeholder.text} ({about})" if about else placeholder.text
            self.missing[key] = MissingValue(
                key, prompt, is_always_secret or any(map(is_secret_name, names)), variable
            )
            return ""
        self._masker.add(
            [value] if is_always_secret else secrets_in(ServerSpec(env=dict.fromkeys(names, value)))
        )
        return value

    def as_variable(self, placeholder: Placeholder, reference: Callable[[str], str]) -> str:
        if (value := self._predefined(placeholder)) is not None:
            return value
        question = self._spec.questions.get(placeholder.question_id, {})
        default: str | None = question.get("default", placeholder.default)
        is_secret = question.get("password") or is_secret_name(placeholder.name)
        if default is None or is_secret or "${" in default or placeholder.variable in os.environ:
            return reference(placeholder.variable)
        return default

    def _predefined(self, placeholder: Placeholder) -> str | None:
        if placeholder.kind == "workspaceFolder":
            return str(self.workspace) if placeholder.name == self.workspace.name else None
        values = {
            "workspaceFolder": str(self.workspace),
            "workspaceRoot": str(self.workspace),
            "workspacePath": str(self.workspace),
            "workspaceFolderBasename": self.workspace.name,
            "userHome": str(Path.home()),
            "pathSeparator": os.sep,
            "/": os.sep,
        }
        if self._spec.origin:
            values |= dict.fromkeys(FOLDER_NAMES, os.path.dirname(self._spec.origin))
        if self._spec.origin and self._spec.default_cwd:
            values["CLAUDE_PLUGIN_ROOT"] = values["CLAUDE_PROJECT_DIR"] = self._spec.default_cwd
        return None if placeholder.kind else values.get(placeholder.name)

    def _own_variable(self, name: str) -> str | None:
        """Look a name up in the entry's own `env`, which bridges such as mcp-remote rely on."""
        if name not in self._spec.env or name in self._open_variables:
            return None
        line = self._spec.env[name]
        # In `PATH=${PATH}:/opt` the outer variable is meant.
        if re.search(rf"\$\{{?{re.escape(name)}\b", line):
            return None
        return self._nested(name, line)

    def _nested(self, key: str, text: str) -> str:
        """Fill in a value that has placeholders of its own, which may not lead back to `key`."""
        self._open_variables.add(key)
        value = fill_text(text, self._spec.placeholders, self.fill)
        self._open_variables.remove(key)
        return value

    def _file(self, name: str) -> str | None:
        folder = Path(self._spec.origin).parent if self._spec.origin else self.workspace
        path = folder / os.path.expanduser(name)
        return _read_small(path).strip() if os.path.exists(path) else None


def _read_small(path: Path) -> str:
    # Reading a pipe or a device could wait for ever.
    if os.path.exists(path) and (not path.is_file() or path.stat().st_size > _LARGEST_FILE):
        raise Failure(
            Step.SETTINGS, f"{path} is not a file of at most {format_size(_LARGEST_FILE)}", "Check the path."
        )
    try:
        return files.read_text(path)
    except CocoError as error:
        raise Failure(Step.SETTINGS, error.message, error.hint) from None


def _read_env_file(path: Path) -> dict[str, str]:
    # `dotenv_values` would log a bad line and go on without it.
    from dotenv.parser import parse_stream

    variables = {}
    for binding in parse_stream(io.StringIO(_read_small(path))):
        if binding.error:
            text = binding.original.string
            line = binding.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise Failure(Step.SETTINGS, f"line {line} of {path} is not NAME=value", "Correct the file.")
        if binding.key and binding.value is not None:
            variables[binding.key] = binding.value
    return variables
