"""Lists the commands, loads each only when it runs, and turns errors into exit codes."""

import importlib
import re
from collections.abc import Callable
from typing import Any

import click

from coco_tui import __version__
from coco_tui.cli.command import HELP_FLAGS
from coco_tui.cli.invocation import FINE, Invocation
from coco_tui.cli.options import GENERAL
from coco_tui.cli.server_options import LIVE
from coco_tui.config.launch_options import TakeScreenshot
from coco_tui.errors import CocoError
from coco_tui.util import memory

# Heading, then command, then the module that holds a function of the command's name.
COMMANDS = {
    "Inspect and call": {
        "snapshot": "snapshot",
        "tools": "tools",
        "call": "requests",
        "read": "requests",
        "prompt": "requests",
        "send": "requests",
        "events": "events",
        "skills": "skills",
        "session": "session",
        "screenshot": "screenshot",
    },
    "Sign in and debug a connection": {"login": "login", "logout": "login", "probe": "probe"},
    "Saved servers": {"servers": "servers", "import-config": "configs", "export-config": "configs"},
    "Contracts": {"diff": "contracts", "lint": "contracts", "pin": "contracts"},
    "History and collections": {"history": "history", "collections": "collections", "run": "collections"},
    "Capture and analyse traffic": {
        "capture": "capture",
        "view": "view",
        "stats": "stats",
        "check": "check",
        "replay": "replay",
        "mock": "mock",
    },
    "The saved servers together": {"serve": "serve", "board": "board", "load": "load"},
    "The shell": {"completion": "completion"},
}
_MODULES = {name: module for family in COMMANDS.values() for name, module in family.items()}


class _Commands(click.Group):
    """The top-level group, which imports a command when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in _MODULES else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:
            # Click looks for a similar name only among the commands that are loaded.
            raise click.NoSuchCommand(error.command_name, possibilities=_MODULES, ctx=ctx) from None

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, family in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(13), _load(name).get_short_help_str(80)) for name in family])


def _load(name: str) -> click.Command:
    module = importlib.import_module(f"coco_tui.cli.{_MODULES[name]}")
    loaded: click.Command = getattr(module, name.replace("-", "_"))
    return loaded


@click.group(
    cls=_Commands, invoke_without_command=True, params=[*GENERAL, *LIVE], context_settings=HELP_FLAGS
)
@click.version_option(__version__, message="coco-mcp %(version)s")
@click.pass_context
def commands(context: click.Context) -> None:
    """Inspect and debug MCP servers from a script. `COMMAND --help` gives options and examples.

    \b
    Live sources: stdio:COMMAND, stdio -- COMMAND ARGS, http(s)://…,
                  server:NAME, session:NAME.
    Exit codes: 0 fine, 1 a finding, 2 a failure.
    """
    if context.invoked_subcommand is None:
        click.echo(context.get_help())
    # By now the command's module is loaded too.
    memory.end_start_up()


def run_command(arguments: list[str], words: tuple[str, ...], take_screenshot: TakeScreenshot) -> int:
    invocation = Invocation(words)
    invocation.take_screenshot = take_screenshot
    code = guarded(
        invocation, lambda: commands.main(arguments, "coco-mcp --cli", obj=invocation, standalone_mode=False)
    )
    return int(code or FINE)


def guarded(invocation: Invocation, work: Callable[[], Any]) -> Any:
    """Run work that uses click, as `Invocation.guarded` does."""

    def with_plain_errors() -> Any:
        try:
            return work()
        except click.UsageError as error:
            path = error.ctx.command_path if error.ctx else "coco-mcp"
            hint = "Options and names go before --; all that follows it is the server's command.\n"
            # Coco's other errors start in lower case. A name such as SOURCE stays as it is.
            message = re.sub(r"^[A-Z](?=[a-z])", lambda first: first[0].lower(), error.format_message())
            raise CocoError(message, f"{hint if invocation.words else ''}See `{path} --help`.") from None
        except click.Abort:
            raise KeyboardInterrupt from None

    return invocation.guarded(with_plain_errors)
