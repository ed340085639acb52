"""The `screenshot` command, which draws the full-screen interface into an SVG file."""

import re
from pathlib import Path

import click

from coco_tui.cli import completers, live, options, server_options
from coco_tui.cli.command import command
from coco_tui.cli.invocation import FINE, Invocation
from coco_tui.client.sources import SAVED_SERVER
from coco_tui.config.launch_options import LaunchOptions, ScreenshotOptions
from coco_tui.protocol.primitives import server_tabs
from coco_tui.store.output_files import SCREENSHOT, OutputFile

_VIEWS = {tab.title.lower(): tab.number for tab in server_tabs()}


@command(
    server_options.SERVER,
    examples=[
        "screenshot stdio:./server --out tools.svg",
        "screenshot --demo --keys 'enter Oslo ctrl+r' --out call.svg",
    ],
)
@click.argument("source", required=False, shell_complete=completers.live_source_or_file)
@click.option("-o", "--out", type=options.FILE, required=True, help="The SVG file to write.")
@options.FORCE
@click.option("--demo", is_flag=True, help="Use the bundled mock server in place of a SOURCE.")
@click.option("--view", type=click.Choice(_VIEWS), help="The view to open.")
@click.option("--select", metavar="NAME", default="", help="The entry to select in it.")
@click.option("--keys", "--press", default="", help="Keys to press then. A word that names no key is typed.")
@click.option("--size", default="120x40", metavar="COLUMNSxROWS", help="Default: 120x40.")
@click.option(
    "--theme", metavar="NAME", default="dark", help="dark, light, or one of Textual's. Default: dark."
)
def screenshot(
    invocation: Invocation,
    source: str | None,
    out: Path,
    force: bool,
    demo: bool,
    view: str | None,
    select: str,
    keys: str,
    size: str,
    theme: str,
) -> int:
    """Draw the full-screen inspector into an SVG file.

    SOURCE is a live server or a capture file. After each key, whatever it started runs to its end.
    """
    if bool(source) == demo:
        raise click.UsageError("Give either a SOURCE or --demo.")
    if not (match := re.fullmatch(r"([1-9]\d{0,2})[x×]([1-9]\d{0,2})", size)):
        raise click.UsageError("--size is COLUMNSxROWS, each below 1000, such as 80x24.")
    output = OutputFile(out, SCREENSHOT, invocation.database, force)
    # Before the keys run any tool.
    output.check()
    is_saved = invocation.database or (source or "").startswith(SAVED_SERVER)
    launch = LaunchOptions(
        source or "", invocation.words, invocation.settings, invocation.database, demo, not is_saved
    )
    screenshot_options = ScreenshotOptions(
        _VIEWS[view] if view else 0,
        select,
        keys,
        (int(match[1]), int(match[2])),
        theme,
        invocation.shows_secrets,
    )
    output.write(live.run(invocation.take_screenshot(launch, screenshot_options)).encode())
    invocation.console.status("Wrote", str(out))
    return FINE
