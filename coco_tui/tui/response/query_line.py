"""Edits the JSONPath over a response, and completes the names in it."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple, Protocol

from rich.cells import cell_len

from coco_tui.errors import CocoError
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.lines import GAP, Line, width_of
from coco_tui.tui.toolkit.rows.text_buffer import TextBuffer
from coco_tui.util.csv_rows import looks_like_csv
from coco_tui.util.json_path_syntax import PathError
from coco_tui.util.json_paths import TEXT_CSV, TEXT_JSON, Query, is_text_block, parse_path
from coco_tui.util.jsonvalue import Json, format_path
from coco_tui.util.text import clip

_MOST_NAMES = 200
_SAMPLE = 100
_LONGEST_LABEL = 40
_UNFINISHED_NAME = re.compile(r"(\.\.?)([^\s.\[\]()!=<>&|,'\"@$*?]*)\Z")
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|[\[\]@]""")


class Completion(NamedTuple):
    """A choice under the query line, and the text before the caret once it is taken."""

    label: str
    text: str


class Queried(Protocol):
    """What the query line needs from the view beneath it."""

    def sample(self, query: Query, count: int) -> list[Json]:
        """Return the first values that the query selects, or as many as are found at once."""

    def apply(self, query: Query | None) -> None: ...

    def stop_editing(self) -> None: ...


class QueryLine(TextBuffer):
    """A path being typed. The view follows it whenever it is whole, or lacks only a closing bracket."""

    def __init__(self, view: Queried, before: Query | None, table_path: str) -> None:
        super().__init__(before.text if before else "$", lambda _text: self._follow())
        self._view, self._before, self._table_path = view, before, table_path
        self._is_untouched = True
        self._error: PathError | None = None
        self._completions = self._complete()
        self._chosen = 0

    def insert(self, text: str) -> None:
        if self._is_untouched and text.startswith("$"):
            # A path that is typed or pasted whole replaces the one that the line opened with.
            self.replace("")
        super().insert(text)

    def _parse(self) -> Query | None:
        text = self.text.strip()
        if text in ("", "$"):
            return None
        with suppress(PathError):
            return parse_path(text + "]")
        return parse_path(text)

    def _follow(self) -> None:
        self._is_untouched, self._error = False, None
        self._completions, self._chosen = self._complete(), 0
        try:
            query = self._parse()
        except PathError as error:
            self._error = error
            return
        # Half a name selects nothing, and a view that is empty between keys only flickers.
        if not (query and self._completions and self._is_in_name and not self._view.sample(query, 1)):
            self._view.apply(query)

    @property
    def _is_in_name(self) -> bool:
        return bool(_UNFINISHED_NAME.search(self.text[: self.caret]))

    def _complete(self) -> list[Completion]:
        typed = self.text[: self.caret]
        found = []
        if typed == "$" and self._table_path:
            found.append(Completion(self._table_path.removeprefix("$"), self._table_path))
        with suppress(CocoError):
            found += _completions(typed, lambda path: self._view.sample(parse_path(path), _SAMPLE))
        return list({each.text: each for each in found}.values())

    def lines(self, width: int, note: Line) -> list[Line]:
        """Draw the line, and beneath it the completions or what is wrong."""
        room = width - width_of(note)
        first = [*self.line(room), GAP, *note] if cell_len(self.text) + 3 < room else self.line(width)
        if self._completions or not self._error:
            return [first, self._completions_line(width)]
        is_unfinished = self._error.position >= len(self.text.strip())
        place = "" if is_unfinished else f" at column {self._error.position + 1}"
        return [first, [(self._error.problem + place, "faint" if is_unfinished else "warning")]]

    def _completions_line(self, width: int) -> Line:
        line: Line = [
            (f" {clip(each.label, _LONGEST_LABEL)} ", "selected" if index == self._chosen else "muted")
            for index, each in enumerate(self._completions)
        ]
        first = 0
        while first < self._chosen and width_of(line[first : self._chosen + 1]) >= width:
            first += 1
        return line[first:]

    @disabled_reason("complete_query")
    def disabled_reason_complete_query(self) -> str:
        return "" if self._complete() else "There is nothing to complete here"

    @action("complete_query")
    def action_complete_query(self) -> None:
        # The caret may have moved since they were listed.
        completions, rest = self._complete(), self.text[self.caret :]
        text = completions[self._chosen if completions == self._completions else 0].text
        self.replace(text + rest)
        self.caret = len(text)
        self._follow()

    @disabled_reason("down", "up")
    def disabled_reason_down(self) -> str:
        return "" if self._completions else IRRELEVANT

    @action("down")
    def action_down(self) -> None:
        self._chosen = (self._chosen + 1) % len(self._completions)

    @action("up")
    def action_up(self) -> None:
        self._chosen = (self._chosen - 1) % len(self._completions)

    @footer_label("enter")
    def label_enter(self) -> str:
        return "Apply"

    @action("enter")
    def action_enter(self) -> None:
        self._view.apply(self._parse())
        self._view.stop_editing()

    @action("back")
    def action_back(self) -> None:
        self._view.apply(self._before)
        self._view.stop_editing()


def _completions(typed: str, sample: Callable[[str], list[Json]]) -> Iterator[Completion]:
    """Yield the names that finish the last step, and then the steps that could follow it."""
    if match := _UNFINISHED_NAME.search(typed):
        head, dots, start = typed[: match.start()], match[1], match[2].casefold()
        parent = _from_root(head)
        names = _names(sample(parent) + (sample(f"{parent}..*") if dots == ".." else []))
        fitting = [name for name in names if start in name.casefold() and name != match[2]]
        for name in sorted(fitting, key=lambda name: not name.casefold().startswith(start)):
            step = _step(name)
            yield Completion(name, head + (step if dots == "." else f"..{step.removeprefix('.')}"))
    values = sample(_from_root(typed))
    for name in _names(values):
        yield Completion(_step(name), typed + _step(name))
    if lists := [value for value in values if isinstance(value, list) and value]:
        start = "[?@." if isinstance(lists[0][0], dict) else "[?@ "
        yield from (Completion(step, typed + step) for step in (start, "[*]", "[0]"))


def _from_root(typed: str) -> str:
    """Turn the path that ends the text into one from the root, with `[*]` for each filter that is open."""
    # For each open bracket, its position and that of the last `@` directly inside it.
    opened: list[list[int]] = []
    for token in _TOKEN.finditer(typed):
        if token[0] == "[":
            opened.append([token.start(), -1])
        elif token[0] == "]" and opened:
            opened.pop()
        elif token[0] == "@" and opened:
            opened[-1][1] = token.start()
    for bracket, current in reversed(opened):
        typed = f"{typed[:bracket]}[*]{typed[current + 1 :]}" if current >= 0 else ""
    return typed


def _names(values: list[Json]) -> list[str]:
    objects = [value for value in values if isinstance(value, dict)]
    names = [_text_member(block["text"]) for block in objects[:1] if is_text_block(block)]
    members = chain.from_iterable(islice(each, _MOST_NAMES) for each in objects)
    return list(dict.fromkeys(chain(filter(None, names), members)))[:_MOST_NAMES]


def _text_member(text: Json) -> str:
    if not isinstance(text, str):
        return ""
    return (
        TEXT_JSON if text[:200].lstrip().startswith(("{", "[")) else TEXT_CSV if looks_like_csv(text) else ""
    )


def _step(name: str) -> str:
    return format_path([name]).removeprefix("$")
