"""Draws a description, which may be Markdown, a docstring or plain prose."""

import inspect
import re
from functools import lru_cache

from coco_tui.tui.toolkit.lines import Line, paragraph
from coco_tui.tui.toolkit.tree.branch import Branch, Node
from coco_tui.tui.toolkit.tree.text import TextBranch
from coco_tui.util.lazy_pattern import lazy_pattern

# More than a pane's heading can show.
_LONGEST_HEADING = 6000
_MARKDOWN = lazy_pattern(r"`|\*\S[^*]*\*|\]\(|~~|^ *(?:[-*+]|\d+\.|#{1,6}|>) |^ *\|", re.MULTILINE)
_FENCE = lazy_pattern(r"(?ms)(^ *```.*?^ *```)")
# The end of a long line, where the next one goes on with the sentence and is no `name: meaning` entry.
_WRAPPED = lazy_pattern(r"(?<=[^\n]{50}[^\n:|])\n *(?![\w*]+(?: \([^)\n]*\))?:)(?=[a-z(`])")


def reflowed(text: str) -> str:
    """Take off a docstring's indentation, and join the lines that were broken only to fit a source file."""
    pieces = _FENCE.split(inspect.cleandoc(text.replace("\r\n", "\n")))
    return "".join(piece if place % 2 else _WRAPPED.sub(" ", piece) for place, piece in enumerate(pieces))


def _has_markdown(text: str) -> bool:
    return bool(_MARKDOWN.search(text[:_LONGEST_HEADING]))


@lru_cache(maxsize=64)
def _drawn(text: str, width: int, theme: str) -> list[Line]:
    text = reflowed(text[:_LONGEST_HEADING])
    if not _has_markdown(text):
        return paragraph(text, width, "muted")
    from coco_tui.tui.toolkit.tree.markdown import draw_markdown

    lines = draw_markdown(text, width, theme, is_faithful=True)
    return [[(span[0], "muted" if span[1] == "text" else span[1]) for span in line] for line in lines]


def description_lines(text: str, width: int, theme: str, most: int, more: Line) -> list[Line]:
    """Return up to `most` lines of a description. If some is left out, the last line ends with `more`."""
    if not text or most <= 0:
        return []
    lines = _drawn(text, width, theme)
    if len(lines) <= most:
        return lines
    written = [line for line in lines if any(span[0].strip() for span in line)]
    return written if len(written) <= most else [*written[: most - 1], written[most - 1] + more]


def description_branch(text: str, node: Node) -> Branch:
    """Return a branch with the whole of a description."""
    from coco_tui.tui.toolkit.tree.markdown import MAX_MARKDOWN_LENGTH, MarkdownBranch

    if len(text) > MAX_MARKDOWN_LENGTH:
        return TextBranch(text, node=node)
    text = reflowed(text)
    return (
        MarkdownBranch(text, node, is_faithful=True) if _has_markdown(text) else TextBranch(text, node=node)
    )
