"""Declares commands and formats their help."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import click

from coco_tui.cli.invocation import Invocation
from coco_tui.cli.options import GENERAL, OAUTH_HEADING, SharedOption

HELP_FLAGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
pass_invocation = click.make_pass_decorator(Invocation)


class CocoCommand(click.Command):
    """A command whose help groups its options under headings and ends with examples."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = defaultdict(list, Options=[])
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                sections[parameter.heading if isinstance(parameter, SharedOption) else "Options"].append(row)
        # In full, they would push a command's own options off the screen.
        if OAUTH_HEADING in sections and self.name not in ("login", "probe"):
            sections[OAUTH_HEADING][1:] = [("--device, --scope, …", "See `coco-mcp --cli login --help`.")]
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            for line in (self.epilog or "").splitlines():
                formatter.write(f"  {line}\n")


class CocoGroup(CocoCommand, click.Group):
    """A group of commands with the same layout of help."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_commands(ctx, formatter)
        super().format_options(ctx, formatter)


def epilog_of(examples: Sequence[str]) -> str:
    return "\n".join(f"coco-mcp --cli {example}" for example in examples)


def command(
    *shared: Sequence[SharedOption],
    examples: Sequence[str],
    name: str | None = None,
    cls: type[CocoCommand] = CocoCommand,
) -> Callable[[Callable[..., Any]], click.Command]:
    """Declare a command whose function takes the Invocation and returns the exit code.

    Each of `examples` follows `coco-mcp --cli`.
    """

    def declare(function: Callable[..., Any]) -> click.Command:
        declared = click.command(name, cls=cls, epilog=epilog_of(examples))(pass_invocation(function))
        declared.params += [option for options in (*shared, GENERAL) for option in options]
        return declared

    return declare
