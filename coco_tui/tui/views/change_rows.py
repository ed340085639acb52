"""Arranges a diff's changes as rows that fold, and draws a word diff."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from coco_tui.contract.changes import Change
from coco_tui.reports.diff import only_removes_words
from coco_tui.reports.grouping import group_by, group_changes
from coco_tui.reports.word_diff import marked_words, shown_runs
from coco_tui.tui.toolkit.lines import Line, width_of, wrap
from coco_tui.tui.toolkit.tree.text import WrappedBranch
from coco_tui.util.text import plural

# Folding so few rows would cost a key press and save no room.
_MAX_UNFOLDED = 3
_ROLES = {"same": "muted", "removed": "error", "added": "ok"}


@dataclass(eq=False)
class ChangeRow:
    """One change, a group of identical changes, or, with a `title`, all the changes of a harmless kind."""

    changes: list[Change]
    depth: int = 0
    children: Sequence["ChangeRow"] = ()
    title: str = ""
    is_open: bool = False


def change_rows(changes: Iterable[Change]) -> list[ChangeRow]:
    """Return the top rows: breaks, then new guidance, and then the rest, folded where there are many."""
    rows: list[ChangeRow] = []
    folds: list[ChangeRow] = []
    for groups in group_by(group_changes(changes), lambda group: _fold_noun(group[0])):
        noun, members = _fold_noun(groups[0][0]), [change for group in groups for change in group]
        if noun and len(groups) > _MAX_UNFOLDED:
            folds.append(
                ChangeRow(members, 0, [_row(each, 1) for each in groups], plural(len(members), noun))
            )
        else:
            (folds if noun else rows).extend(_row(each, 0) for each in groups)
    return rows + folds


def visible(rows: Iterable[ChangeRow]) -> Iterator[ChangeRow]:
    for row in rows:
        yield row
        if row.is_open:
            yield from visible(row.children)


def _fold_noun(change: Change) -> str:
    """Return what a fold calls this change, or "" for one that is never folded."""
    if change.severity == "breaking":
        return ""
    if change.agent_follows:
        return "shortened description" if only_removes_words(change) else ""
    return f"{change.severity} change"


def _row(group: list[Change], depth: int) -> ChangeRow:
    return ChangeRow(group, depth, [ChangeRow([each], depth + 1) for each in group] if len(group) > 1 else ())


class WordDiffBranch(WrappedBranch):
    """Shows the words that were removed and added, in their context."""

    def __init__(self, before: str, after: str) -> None:
        super().__init__()
        self.runs = shown_runs(before, after)

    def make_rows(self) -> Iterator[None]:
        lines: list[Line] = [[]]
        for run in self.runs:
            for piece in (piece for word in marked_words(run) for piece in wrap(word, self.width)):
                if lines[-1] and width_of([*lines[-1], (piece, "text")]) > self.width:
                    lines.append([])
                lines[-1].append((f"{piece} ", _ROLES[run.kind]))
        self._lines = [[*line[:-1], (line[-1][0].rstrip(), line[-1][1])] for line in lines if line]
        yield
