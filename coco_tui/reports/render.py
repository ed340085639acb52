"""Chooses the renderer for a format, and masks secrets on the way."""

import os
import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from coco_tui.util.jsonvalue import Json, dumps
from coco_tui.util.text import sanitize_block

if TYPE_CHECKING:
    from coco_tui.reports.model import Item, Report, Section
    from coco_tui.secrets.masking import Masker


def render(
    report: "Report", format_name: str, masker: "Masker | None" = None, *, compact: bool = False
) -> str:
    """Return the report as "json", "text", "markdown" or "junit". `compact` puts JSON on one line."""
    if format_name == "json":
        return to_json(report.data(), masker, compact=compact, spared=report.commands)
    mask = _sparing(report.commands, masker.text) if masker else None
    if format_name == "text":
        from coco_tui.reports.text import to_text

        return mask(to_text(report)) if mask else to_text(report)
    # Mask first: escaping could hide a secret from the masker, and a mask could break the markup.
    report = _masked(report, mask) if mask else report
    if format_name == "markdown":
        from coco_tui.reports.markdown import to_markdown

        return to_markdown(report)
    from coco_tui.reports.junit import to_junit

    return to_junit(report)


def to_json(
    value: Json, masker: "Masker | None" = None, *, compact: bool = False, spared: Iterable[str] = ()
) -> str:
    """Return JSON text that is safe to print on a terminal. The `spared` strings are not masked."""
    text = dumps(value, indent=None if compact else 2)
    if masker:
        spellings = (dumps(each)[1:-1] for each in spared)
        text = _sparing(spellings, lambda raw: masker.json(raw.encode()).decode())(text)
    return sanitize_block(text) + "\n"


def _sparing(texts: Iterable[str], mask: Callable[[str], str]) -> Callable[[str], str]:
    """Return a mask that leaves these texts as they are."""
    if not (spared := sorted(set(texts), key=len, reverse=True)):
        return mask
    # No server can guess the fence, and a number never looks like a secret.
    fence = int.from_bytes(os.urandom(8))

    def masked(text: str) -> str:
        for index, each in enumerate(spared):
            text = text.replace(each, f"({fence} {index})")
        return re.sub(rf"\({fence} (\d+)\)", lambda match: spared[int(match[1])], mask(text))

    return masked


def _masked(report: "Report", mask: Callable[[str], str]) -> "Report":
    def masked_item(item: "Item") -> "Item":
        return item._replace(
            subject=mask(item.subject),
            message=mask(item.message),
            details=[(mask(label), mask(value)) for label, value in item.details],
            output=mask(item.output),
        )

    def sections() -> "list[Section]":
        return [each._replace(items=list(map(masked_item, each.items))) for each in report.sections()]

    return report._replace(title=mask(report.title), summary=mask(report.summary), sections=sections)
