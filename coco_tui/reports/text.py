"""Renders a report as plain text."""

from collections.abc import Iterator

from coco_tui.reports.model import Item, Report
from coco_tui.util.text import sanitize


def to_text(report: Report) -> str:
    lines = report.lines() if report.lines else _lines(report)
    return "".join(sanitize(line) + "\n" for line in lines)


def headline(item: Item) -> str:
    """Return an item's first line, without its rule."""
    times = f"{item.times:,} × " if item.times > 1 else ""
    return times + ": ".join(filter(None, [item.subject, item.message]))


def detail_lines(item: Item) -> list[str]:
    """Return the lines under an item's first line."""
    output = item.output.split("\n") if item.output else []
    return [*(f"{label}: {value}" for label, value in item.details), *output]


def _lines(report: Report) -> Iterator[str]:
    yield report.summary
    for section in report.sections():
        if section.items:
            yield from ("", section.title)
            for item in section.items:
                rule = f"  [{item.rule}]" if item.rule and not item.citation else ""
                yield f"  {headline(item)}{rule}"
                if item.citation:
                    yield f"    {item.rule} [{item.citation}]"
                yield from (f"    {line}" for line in detail_lines(item))
            if section.note:
                yield f"  {section.note}"
