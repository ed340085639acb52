"""Renders a report as plain text."""

from collections.abc import Iterator
from itertools import zip_longest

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


def _shares_rule_line(item: Item, following: Item | None) -> bool:
    """Return whether the next item's rule comes straight after both, and so can stand for both."""
    if following is None or detail_lines(item) or detail_lines(following):
        return False
    return (following.rule, following.citation) == (item.rule, item.citation)


def _lines(report: Report) -> Iterator[str]:
    yield report.summary
    for section in report.sections():
        if section.items:
            yield from ("", section.title)
            for item, following in zip_longest(section.items, section.items[1:]):
                rule = f"  [{item.rule}]" if item.rule and not item.citation else ""
                yield f"  {headline(item)}{rule}"
                if item.citation and (report.is_verbose or not _shares_rule_line(item, following)):
                    yield f"    {item.rule} [{item.citation}]"
                yield from (f"    {line}" for line in detail_lines(item))
            if section.note:
                yield f"  {section.note}"
