"""The command-line options of the full-screen interface."""

import sys

import click

from coco_tui import __version__
from coco_tui.cli import completers
from coco_tui.cli.command import HELP_FLAGS, CocoCommand, pass_invocation
from coco_tui.cli.invocation import Invocation
from coco_tui.cli.main import COMMANDS, guarded
from coco_tui.cli.options import DATABASE
from coco_tui.cli.server_options import SERVER, WATCH
from coco_tui.config.launch_options import LaunchOptions

_EXAMPLES = """\
coco-mcp                              the saved servers
coco-mcp stdio -- python server.py    connect at once
coco-mcp https://example.com/mcp
coco-mcp --cli --help                 the commands for scripts"""


@click.command(
    cls=CocoCommand, epilog=_EXAMPLES, params=[*SERVER, WATCH, DATABASE], context_settings=HELP_FLAGS
)
@click.argument("sources", metavar="[SOURCE]", nargs=-1, shell_complete=completers.live_source_or_file)
# `main` takes this away before any parsing. It stands here for help and completion.
@click.option("--cli", is_flag=True, expose_value=False, help="Run a command instead, for scripts.")
@click.option("--demo", is_flag=True, help="Open the bundled mock server, with throwaway data.")
# Another program named Coco has this option.
@click.option("--desktop", is_flag=True, hidden=True)
@click.version_option(__version__, message="coco-mcp %(version)s")
@pass_invocation
def launcher(invocation: Invocation, sources: tuple[str, ...], demo: bool, desktop: bool) -> LaunchOptions:
    """Inspect and debug MCP servers in the terminal.

    SOURCE is stdio:COMMAND, stdio -- COMMAND ARGS, an http(s):// URL, server:NAME, session:NAME or a
    capture file.
    """
    if desktop:
        raise click.UsageError("This Coco runs in the terminal, and has no window. Leave out --desktop.")
    if sources and any(sources[0] in family for family in COMMANDS.values()):
        raise click.UsageError(f"{sources[0]} is a command: write `coco-mcp --cli {sources[0]} …`.")
    if len(sources) > 1:
        raise click.UsageError(
            "Give one source. A command goes in quotes, stdio:'srv -v', or after `stdio --`."
        )
    if demo and (sources or invocation.database):
        raise click.UsageError("--demo brings its own server and database.")
    if invocation.settings and not (sources or demo):
        raise click.UsageError("These options need a SOURCE.")
    return LaunchOptions("".join(sources), invocation.words, invocation.settings, invocation.database, demo)


def parse_launch(arguments: list[str], words: tuple[str, ...]) -> LaunchOptions:
    """Return the launch options, or exit after help, the version or an error."""
    invocation = Invocation(words)
    outcome = guarded(
        invocation, lambda: launcher.main(arguments, "coco-mcp", obj=invocation, standalone_mode=False)
    )
    if not isinstance(outcome, LaunchOptions):
        sys.exit(outcome)
    return outcome
