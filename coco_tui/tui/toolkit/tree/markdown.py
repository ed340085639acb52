"""Draws Markdown with Rich, a few blocks at a time."""

import re
from collections.abc import Iterator

from rich.style import Style

from coco_tui.tui.toolkit.lines import Line, Role, paragraph
from coco_tui.tui.toolkit.theme import THEMES
from coco_tui.tui.toolkit.tree.branch import Matches, Node
from coco_tui.tui.toolkit.tree.text import WrappedBranch

# Past this, drawing would take seconds, so the source is shown as text.
MAX_MARKDOWN_LENGTH = 300_000
_CHUNK_LENGTH = 2000
_MAX_CHUNK_LENGTH = 12_000
_HEADING = re.compile(r"(?:\A|\n\n)#{1,6} \S[^\n]*\n\n")
_MARKS = re.compile(r"(?m)^```\w*$|^\|? *:?-{3,}:? *\| *:?-{3,}")
_SOFT_MARKS = re.compile(r"(?m)^#{2,6} \S|^[-*] \S|\*\*\S[^*\n]*\*\*|\]\(https?://")
_WORD = re.compile(r"[^\W\d_]+")
_FENCE_LANGUAGE = re.compile(r"(?m)^ *```[a-z]{1,12}$")
_ROLES = {
    **dict.fromkeys(("h1", "h2"), "title"),
    **dict.fromkeys(("h3", "h4", "h5", "h6", "table.header"), "strong"),
    **dict.fromkeys(("link", "code"), "key"),
    **dict.fromkeys(("link_url", "block_quote", "item.bullet", "item.number"), "muted"),
    **dict.fromkeys(("hr", "table.border"), "rule"),
    "list": "text",
}


def looks_like_markdown(text: str) -> bool:
    """Guess whether untyped text is Markdown. A lone `#` is not enough, since it may be a comment."""
    start = text[:4000]
    return bool(_MARKS.search(start) or (_HEADING.search(start) and _SOFT_MARKS.search(start)))


class MarkdownBranch(WrappedBranch):
    """A branch of rendered Markdown."""

    def __init__(self, text: str, node: Node | None = None, *, is_faithful: bool = False) -> None:
        super().__init__(node)
        self._text = text
        self._is_faithful = is_faithful

    def make_rows(self) -> Iterator[None]:
        self._lines = []
        lines = self._lines
        for piece in _chunks(self._text):
            drawn = (
                draw_markdown(piece, self.width, self.context.theme, is_faithful=self._is_faithful)
                if len(piece) <= _MAX_CHUNK_LENGTH
                else paragraph(piece, self.width)
            )
            for line in [[], *drawn]:
                is_blank = not any(span[0].strip() for span in line)
                if not is_blank or (lines and lines[-1]):
                    lines.append([] if is_blank else line)
            yield

    def matches(self, pattern: re.Pattern[str]) -> Matches:
        yield from self.finish()
        yield from super().matches(pattern)


def draw_markdown(source: str, width: int, theme_name: str, *, is_faithful: bool = False) -> list[Line]:
    """Draw Markdown as lines.

    With `is_faithful`, a paragraph keeps its line breaks, and the source is shown if drawing would lose a
    word. A model reads what Markdown hides, such as a link's title or an unused reference.
    """
    from markdown_it import MarkdownIt
    from rich.console import Console
    from rich.markdown import Heading, Markdown
    from rich.theme import Theme

    # Each role travels through Rich as a style's note, to be coloured like any other text.
    theme = Theme({f"markdown.{name}": Style(meta={"role": role}) for name, role in _ROLES.items()})
    console = Console(width=width, theme=theme, color_system="truecolor", markup=False, emoji=False)
    code_theme = "github-dark" if THEMES[theme_name].dark else "friendly"
    markdown = Markdown("", code_theme=code_theme, hyperlinks=False)
    # Rich drops HTML unseen, and a debugger must hide nothing.
    markdown.parsed = (
        MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).parse(source)
    )
    for token in (
        (child for block in markdown.parsed for child in block.children or ()) if is_faithful else ()
    ):
        token.type = "hardbreak" if token.type == "softbreak" else token.type
    left_heading = type("LeftHeading", (Heading,), {"LEVEL_ALIGN": {"h1": "left"}})
    markdown.elements = {**Markdown.elements, "heading_open": left_heading}  # type: ignore[misc]
    lines: list[Line] = [
        [(segment.text, _role(segment.style)) for segment in row]
        for row in console.render_lines(markdown, pad=False)
    ]
    if is_faithful and _loses_words(source, lines):
        return paragraph(source, width)
    return lines if not lines or any(span[0].strip() for span in lines[0]) else lines[1:]


def _loses_words(source: str, lines: list[Line]) -> bool:
    drawn = "".join("".join(span[0] for line in lines for span in line).split())
    return any(word not in drawn for word in set(_WORD.findall(_FENCE_LANGUAGE.sub("", source))))


def _role(style: Style | None) -> Role:
    return "text" if style is None else style.meta.get("role", style)


def _chunks(text: str) -> Iterator[str]:
    """Cut between blocks, never inside fenced code or before an indented continuation."""
    piece: list[str] = []
    size, is_fenced = 0, False
    for block in re.split(r"\n\n(?=\S)", text.replace("\r\n", "\n")):
        piece.append(block)
        size += len(block)
        is_fenced ^= len(re.findall(r"(?m)^ {0,3}(?:```|~~~)", block)) % 2 == 1
        if size > _CHUNK_LENGTH and not is_fenced:
            yield "\n\n".join(piece)
            piece, size = [], 0
    yield "\n\n".join(piece)
