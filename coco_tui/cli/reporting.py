"""Prints a command's report."""

from collections.abc import Iterable

from coco_tui.cli.invocation import Invocation
from coco_tui.reports.model import Report
from coco_tui.reports.render import render


def show(invocation: Invocation, report: Report) -> None:
    """Print the report in the format that the user chose."""
    console = invocation.console
    console.write_bytes(render(report, invocation.format, console.masker, compact=console.compact).encode())


def show_progress(invocation: Invocation, lines: Iterable[str]) -> None:
    """Print a part of a text report as soon as it is known. The other formats wait for `show`."""
    if invocation.format == "text":
        show(invocation, Report(dict, lambda: lines))
