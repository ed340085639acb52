"""Chooses the renderer for a format, and masks secrets on the way."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from coco_tui.reports.model import Item, Report, Section
from coco_tui.util.jsonvalue import Json, dumps
from coco_tui.util.text import sanitize_block

if TYPE_CHECKING:
    from coco_tui.secrets.masking import Masker


def render(report: Report, format_name: str, masker: "Masker | None" = None, *, compact: bool = False) -> str:
    """Return the report as "json", "text", "markdown" or "junit". `compact` puts JSON on one line."""
    if format_name == "json":
        return to_json(report.data(), masker, compact=compact)
    if format_name == "text":
        from coco_tui.reports.text import to_text

        return masker.text(to_text(report)) if masker else to_text(report)
    # Mask first: escaping could hide a secret from the masker, and a mask could break the markup.
    report = _masked(report, masker.text) if masker else report
    if format_name == "markdown":
        from coco_tui.reports.markdown import to_markdown

        return to_markdown(report)
    from coco_tui.reports.junit import to_junit

    return to_junit(report)


def to_json(value: Json, masker: "Masker | None" = None, *, compact: bool = False) -> str:
    """Return JSON text that is safe to print on a terminal."""
    text = dumps(value, indent=None if compact else 2)
    return sanitize_block(masker.json(text.encode()).decode() if masker else text) + "\n"


def _masked(report: Report, mask: Callable[[str], str]) -> Report:
    def masked_item(item: Item) -> Item:
        return item._replace(
            subject=mask(item.subject),
            message=mask(item.message),
            details=[(mask(label), mask(value)) for label, value in item.details],
            output=mask(item.output),
        )

    def sections() -> list[Section]:
        return [each._replace(items=list(map(masked_item, each.items))) for each in report.sections()]

    return report._replace(title=mask(report.title), summary=mask(report.summary), sections=sections)
