"""The options that many commands share. They may stand before or after the command."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from coco_tui.cli import completers
from coco_tui.cli.invocation import Invocation
from coco_tui.errors import CocoError

Apply = Callable[[Invocation, Any], None]

FILE = click.Path(dir_okay=False, path_type=Path)
LOG_FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
SOURCE = click.argument("source", shell_complete=completers.live_source)
HTTP_SOURCE = click.argument("source", shell_complete=completers.http_source)
IGNORE = click.option(
    "--ignore", multiple=True, metavar="PATH", help="Do not compare this, such as $..time. Repeatable."
)
FORCE = click.option("--force", is_flag=True, help="Let --out replace a file whose content would be lost.")
_UNITS = {"us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "": 1}
_AMOUNT = r"([0-9]{1,9}(?:\.[0-9]+)?|\.[0-9]+)"


class SharedOption(click.Option):
    """An option that fills in the Invocation. Help lists it under `heading`."""

    def __init__(self, heading: str, declaration: str, apply: Apply, **attributes: Any) -> None:
        def callback(context: click.Context, _option: click.Parameter, value: Any) -> None:
            if value is not None and value is not False and value != () and not context.resilient_parsing:
                apply(context.obj, value)

        flags = declaration.split()
        # A name of its own, so that it cannot collide with a command's parameter.
        name = "shared" + flags[-1].replace("-", "_")
        super().__init__([*flags, name], callback=callback, expose_value=False, **attributes)
        self.heading = heading


def duration(
    _context: click.Context | None, _option: click.Parameter | None, text: str | None
) -> float | None:
    if text is None:
        return None
    if not re.fullmatch(rf"{_AMOUNT}|(?:{_AMOUNT}(?:us|ms|s|m|h))+", text):
        raise click.BadParameter("write seconds, or a duration such as 250ms or 1m30s.")
    return sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(rf"{_AMOUNT}([a-z]*)", text))


class _TimeLimit(click.ParamType[float]):
    """Seconds above zero, as a number or as a duration such as 250ms."""

    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            seconds = float(value)
        except ValueError:
            seconds = duration(ctx, param, value) or 0
        if not 0 < seconds < float("inf"):
            self.fail("give a time above zero.", param, ctx)
        return seconds


SECONDS = _TimeLimit()


class WholeNumber(click.ParamType[int]):
    """A number in a range. Unlike click's, it keeps the range out of the help, and gives it in words."""

    name = "n"

    def __init__(self, least: int, most: int = 2**63 - 1) -> None:
        self._range = range(least, most + 1)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        if (number := click.INT.convert(value, param, ctx)) < self._range[0]:
            self.fail(f"give at least {self._range[0]}.", param, ctx)
        if number > self._range[-1]:
            self.fail(f"give at most {self._range[-1]}.", param, ctx)
        return number


COUNT = WholeNumber(0)


class _FileOrStdout(click.Path):
    """A file to write, or None for `-`, which stands for stdout."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return None if value == "-" else super().convert(value, param, ctx)


OUT = click.option(
    "-o",
    "--out",
    type=_FileOrStdout(dir_okay=False, path_type=Path),
    help="Write this file instead of stdout.",
)


def secret_from_environment(variable: str) -> str:
    if token := os.environ.get(variable, "").strip():
        return token
    # The name is not repeated: it may be a token given by mistake.
    raise CocoError(
        "the environment variable that should hold the secret is not set", "Give its name, and export it."
    )


def log_path(context: click.Context, _parameter: click.Parameter, path: Path | None) -> Path | None:
    """Return the log of `session:NAME`, or any other path as it is."""
    from coco_tui.util import session_folders

    if context.resilient_parsing or not str(path).startswith(session_folders.PREFIX):
        return path
    from coco_tui.client.kept.registry import SessionFolder

    folder = SessionFolder(str(path))
    if not folder.log.exists():
        raise folder.absence()
    return folder.log


def attribute(name: str) -> Apply:
    return lambda invocation, value: setattr(invocation, name, value)


def _console_attribute(name: str) -> Apply:
    return lambda invocation, value: setattr(invocation.console, name, value)


_GENERAL = "General options"
OAUTH_HEADING = "OAuth options (each implies --oauth)"

DATABASE = SharedOption(
    _GENERAL, "--db", attribute("database"), type=FILE, help="Use this database, and record in it."
)
GENERAL = [
    DATABASE,
    SharedOption(
        _GENERAL,
        "--show-secrets",
        attribute("shows_secrets"),
        is_flag=True,
        help="Mask nothing in the output.",
    ),
    SharedOption(
        _GENERAL, "--compact", _console_attribute("compact"), is_flag=True, help="Print JSON on one line."
    ),
    SharedOption(
        _GENERAL,
        "--color",
        _console_attribute("color"),
        type=click.Choice(["auto", "always", "never"]),
        help="Colour the status lines.",
    ),
]


def formats(*names: str) -> list[SharedOption]:
    """Declare `--format`, with `--json` and `--text` for short. The first name is the default."""

    def short(name: str) -> SharedOption:
        def apply(invocation: Invocation, _value: bool) -> None:
            invocation.format = name

        return SharedOption("Options", f"--{name}", apply, is_flag=True, help=f"Short for --format {name}.")

    def use_default(context: click.Context, _option: click.Parameter, value: str | None) -> None:
        if not context.resilient_parsing:
            context.obj.format = value or context.obj.format or names[0]

    choice = click.Choice(names)
    chooser = SharedOption(
        "Options", "--format", attribute("format"), type=choice, help=f"Default: {names[0]}."
    )
    chooser.callback = use_default
    return [chooser, *(short(name) for name in names if name in ("json", "text"))]
