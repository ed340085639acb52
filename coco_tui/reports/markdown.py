"""Renders a report as Markdown, in which a server's text cannot become markup, a link or a mention."""

import re

from coco_tui.reports.model import Item, Report
from coco_tui.util.lazy_pattern import lazy_pattern
from coco_tui.util.text import plural, sanitize, sanitize_block

# GitHub takes 65,536 characters in a comment, and the Action puts two reports into one.
MAX_BYTES = 30_000
_HARMLESS_WORD = lazy_pattern(r"""[("]?(?:[A-Za-z']+|-?[0-9][0-9,.-]*)[)"]?[,.:;]?""")


def to_markdown(report: Report) -> str:
    """Return the Markdown. Unless it is verbose, items that do not fit a GitHub comment are only counted."""
    blocks = [f"# {inline_text(report.title)}", f"**{inline_text(report.summary)}**"]
    room = MAX_BYTES
    for section in report.sections():
        kept = []
        for item in sorted(section.items, key=lambda each: not each.is_failing):
            text = _list_item(item)
            size = len(text.encode()) + 1
            if report.is_verbose or size <= room:
                kept.append(text)
                room -= size
        if section.items:
            left_out = len(section.items) - len(kept)
            cut = f"*{plural(left_out, 'more item')} did not fit. The text report has them.*"
            blocks += [f"## {section.title}", "\n".join(kept), cut if left_out else "", section.note]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _list_item(item: Item) -> str:
    times = f"{item.times:,} × " if item.times > 1 else ""
    message = f": {inline_text(item.message)}" if item.message else ""
    rule = f" ([{item.rule}]({item.url}))" if item.url else f" ({_code(item.rule)})" if item.rule else ""
    lines = [f"- {times}{_code(item.subject)}{message}{rule}"]
    lines += [f"  - {inline_text(label)}: {_code(value)}" for label, value in item.details]
    if item.output:
        fence = _fence(item.output, 3)
        lines += [f"  {line}" for line in (fence, *sanitize_block(item.output).split("\n"), fence)]
    return "\n".join(lines)


def _fence(text: str, shortest: int) -> str:
    return "`" * max(shortest, max(map(len, re.findall("`+", text)), default=0) + 1)


def _code(text: str) -> str:
    """Return a code span, the one place where GitHub also leaves mentions, issue numbers and URLs alone."""
    fence = _fence(text, 1)
    padding = " " if not text or text[0] in "` " or text[-1] in "` " else ""
    return f"{fence}{padding}{sanitize(text)}{padding}{fence}"


def inline_text(text: str) -> str:
    """Keep plain words as they are, and put the stretch that Markdown might act on into a code span."""
    words = text.split(" ")
    active = [index for index, word in enumerate(words) if not _HARMLESS_WORD.fullmatch(word)]
    if not active:
        return text
    span = slice(active[0], active[-1] + 1)
    words[span] = [_code(" ".join(words[span]))]
    return " ".join(words)
