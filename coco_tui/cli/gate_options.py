"""The options that decide what a report shows and what fails."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from coco_tui.cli.inputs import read_text_option
from coco_tui.cli.invocation import Invocation

if TYPE_CHECKING:
    from coco_tui.reports.gate import Gate

# A quoted name may hold a `#`, so the first alternative steps over those.
_BEFORE_COMMENT = re.compile(r"""(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^#])*""")


def gate_options(*levels: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Declare `--accept`, `--fail-on` and `--verbose`. `levels` come worst first."""
    accept = click.option(
        "--accept",
        multiple=True,
        metavar="RULE_OR_PATH",
        callback=_expand_files,
        help="Report these findings as accepted, and do not fail on them. Repeatable, or @FILE.",
    )
    fail_on = click.option(
        "--fail-on",
        type=click.Choice([*levels, "never"]),
        help=f"Exit with 1 at this level or worse. Default: {levels[0]}.",
    )
    verbose = click.option("-v", "--verbose", is_flag=True, help="Fold nothing, and list every place.")
    return lambda function: accept(fail_on(verbose(function)))


def warn_of_unused(invocation: Invocation, gate: "Gate") -> None:
    """Name the `--accept` values that matched nothing, since they are misspelt or out of date."""
    if unused := gate.unused():
        invocation.console.warning(f"--accept matched nothing: {', '.join(unused)}")


def _expand_files(context: click.Context, _option: click.Parameter, values: Sequence[str]) -> list[str]:
    """Replace each `@FILE` by its lines, without comments and blank lines."""
    expanded = []
    for value in values:
        if value.startswith("@") and not context.resilient_parsing:
            matches = map(_BEFORE_COMMENT.match, read_text_option(value).splitlines())
            expanded += [text for match in matches if match and (text := match[0].strip())]
        else:
            expanded.append(value)
    return expanded
