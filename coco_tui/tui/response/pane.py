"""Fills the response pane with a running request's progress, or with its outcome."""

import asyncio
import time
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

from coco_tui.client.call_output import STDERR, CallOutput, masked_output
from coco_tui.client.calls import Outcome, Progress, Status
from coco_tui.client.content import parts_of
from coco_tui.reports.differences import without_secrets
from coco_tui.secrets.masking import Masker
from coco_tui.tui.response.payload import ReplyBranch
from coco_tui.tui.response.results import failure_branch, reply_branch
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import Span
from coco_tui.tui.toolkit.rows.base import EmptyRows, Rows
from coco_tui.tui.toolkit.rows.tree_rows import TreeRows
from coco_tui.tui.toolkit.tree.branch import Branch, Node, Section, SectionsBranch
from coco_tui.tui.toolkit.tree.text import TextBranch
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.base import tabs
from coco_tui.util.json_paths import ParsedTexts
from coco_tui.util.jsonvalue import dumps
from coco_tui.util.text import format_duration, format_size

if TYPE_CHECKING:
    from coco_tui.contract.values import Comparison
    from coco_tui.tui.response.result_view import ResultView
    from coco_tui.util.tracebacks.model import Crash

_TABLE, _TREE, _JSON, _WIRE, _DIFF = "Table", "Tree", "JSON", "Wire", "Diff"
_OUTPUT = "Output"
STATUS_MARKS: dict[Status, Span] = {
    Status.OK: ("✓", "ok"),
    Status.TOOL_ERROR: ("▲ tool error", "warning"),
    Status.RPC_ERROR: ("✕ JSON-RPC error", "error"),
    Status.FAILED: ("✕ failed", "error"),
    Status.CANCELLED: ("○ cancelled", "muted"),
}
_BAR_WIDTH = 24
_BYTES_PER_TOKEN = 4


class Response:
    """The state of one detail's response pane: the running call, its outcome and the display mode."""

    def __init__(self, masker: Callable[[], Masker]) -> None:
        self._masker = masker
        # The outcome as it is on screen, and what masked it.
        self._masked: tuple[Outcome, Masker] | None = None
        self._output: CallOutput = {}
        self._crash: Crash | None = None
        self._tokens = ""
        self.outcome: Outcome | None = None
        # The tab that the user chose. Without one, or where a reply lacks it, the reply decides.
        self._chosen_mode = ""
        self.task: asyncio.Task[Outcome | None] | None = None
        # A quick reply replaces the last one with no flicker in between.
        self.is_slow = False
        # The form has been changed since the request was made from it.
        self.is_outdated = False
        # The request was an earlier one made again, and the form holds other arguments.
        self.is_of_old_arguments = False
        self._started = 0.0
        self._progress = Progress()
        self._problems: list[str] = []
        self._documents: dict[str, Rows] = {}
        self._notice = EmptyRows()
        # Against an earlier outcome, and what to call that one.
        self._compared: tuple[Comparison, str] | None = None

    @property
    def is_running(self) -> bool:
        return self.task is not None

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def has_modes(self) -> bool:
        return bool(self.outcome and self.outcome.reply)

    @cached_property
    def _view(self) -> "ResultView":
        from coco_tui.tui.response.result_view import ResultView

        return ResultView()

    @property
    def mode(self) -> str:
        if self._chosen_mode in self._modes:
            return self._chosen_mode
        return _TABLE if self._view.prefers_table else _TREE

    @mode.setter
    def mode(self, mode: str) -> None:
        # Going back to the tab that the reply would open with lets later replies decide again.
        self._chosen_mode = ""
        self._chosen_mode = "" if mode == self.mode else mode

    def edit_query(self) -> None:
        if self.mode not in (_TABLE, _TREE):
            self._chosen_mode = ""
        self._view.edit()

    @property
    def next_mode(self) -> str:
        modes = self._modes
        return modes[(modes.index(self.mode) + 1) % len(modes)]

    @property
    def _modes(self) -> tuple[str, ...]:
        self._shown()
        modes: tuple[str, ...] = (
            (_TABLE, _TREE, _JSON, _WIRE) if self._view.has_table else (_TREE, _JSON, _WIRE)
        )
        # Where the call went wrong, its output is in the tree.
        if self._output and self.outcome and self.outcome.status is Status.OK:
            modes = (*modes[:-2], _OUTPUT, *modes[-2:])
        return (*modes, _DIFF) if self._compared and self._compared[0].differences else modes

    def begin(self, task: asyncio.Task[Outcome | None]) -> None:
        self.task, self.is_slow, self._started, self._progress = task, False, time.monotonic(), Progress()

    def outdate(self) -> None:
        self.is_outdated, self.is_of_old_arguments = True, False

    def cancel(self) -> None:
        if self.task:
            self.task.cancel()

    def note_progress(self, progress: Progress) -> None:
        self._progress = progress

    def show(self, outcome: Outcome) -> None:
        self.outcome, self._problems, self._documents = outcome, [], {}
        self._masked = None
        self._compared = None
        self._chosen_mode = "" if self._chosen_mode == _DIFF else self._chosen_mode

    def _shown(self) -> Outcome | None:
        masker = self._masker()
        if self.outcome and (self._masked is None or self._masked[1] is not masker):
            shown = self.outcome.masked(masker)
            self._masked, self._documents, self._tokens = (shown, masker), {}, _estimate_tokens(self.outcome)
            self._output = masked_output(shown.output, masker)
            self._crash = None if shown.status is Status.OK else _find_crash(shown, masker)
            self._view.show({} if shown.failure else shown.reply or {}, partial(self._tree, shown))
        return self._masked[0] if self._masked else None

    @property
    def crash(self) -> "Crash | None":
        self._shown()
        return self._crash

    def _rows(self, outcome: Outcome, mode: str) -> Rows:
        if outcome.reply and mode in (_TABLE, _TREE):
            return self._view.table() if mode == _TABLE else self._view.tree()
        if mode not in self._documents:
            self._documents[mode] = TreeRows(self._document(outcome, mode))
        return self._documents[mode]

    def _document(self, outcome: Outcome, mode: str) -> Branch:
        if mode == _DIFF and self._compared:
            from coco_tui.tui.response.differences import differences_branch

            return differences_branch(without_secrets(self._compared[0], self._masker()))
        if mode == _OUTPUT:
            return self._with_output()
        return self._tree(outcome, ParsedTexts()) if mode == _TREE else _branch(outcome, mode)

    def _tree(self, outcome: Outcome, texts: ParsedTexts) -> Branch:
        reply = None if outcome.failure else outcome.reply
        body = reply_branch(reply, texts) if reply else _branch(outcome, _TREE)
        if not self._output or (reply and outcome.status is Status.OK):
            return body
        title = "error" if reply or outcome.failure else "no reply"
        node = Node(reply or str(outcome.failure or ""))
        # A server that died has the end of its stderr in the failure.
        said = outcome.failure.evidence if outcome.failure else ""
        return self._with_output(Section([(title, "strong")], body, node), said=said)

    def _with_output(self, *first: Section, said: str = "") -> Branch:
        from coco_tui.tui.response.output import output_sections

        output = {kind: text for kind, text in self._output.items() if not (kind == STDERR and text in said)}
        return SectionsBranch([*first, *output_sections(output)])

    async def compare_with(self, earlier: Outcome, name: str) -> None:
        from coco_tui.tui.response.differences import compare_outcomes

        if outcome := self.outcome:
            comparison = await asyncio.to_thread(compare_outcomes, earlier, outcome)
            if outcome is self.outcome and self.has_modes:
                self._compared = comparison, name
                self._documents.pop(_DIFF, None)
                self._chosen_mode = _DIFF if comparison.differences else self._chosen_mode

    def note_problems(self, outcome: Outcome, problems: list[str]) -> None:
        if outcome is self.outcome:
            self._problems = problems

    def panel(self) -> Panel:
        outcome = self._shown()
        if self.is_running and self.is_slow:
            self._notice.empty_text = f"{key_for('cancel')} cancels it."
            badges: list[Span] = [("◌ running ", "warning"), (f"{self.elapsed:.1f} s", "muted")]
            return Panel("Response", self._notice, badges, heading=[(self._progress_text(), "accent")])
        if outcome is None:
            self._notice.empty_text = f"{key_for('run')} sends the request."
            return Panel("Response", self._notice)
        mode = self.mode if self.has_modes else _TREE
        sizes = (format_size(len(outcome.raw)) if outcome.raw else "", self._tokens)
        badges = [
            STATUS_MARKS[outcome.status],
            (f" {format_duration(outcome.elapsed)}", "muted"),
            *((f" · {size}", "muted") for size in sizes if size),
        ]
        notes = [f"▲ Breaks the output schema: {'; '.join(self._problems)}"] if self._problems else []
        notes += ["▲ The reply held a secret, which is masked."] if outcome.is_masked else []
        corner = tabs(dict.fromkeys(self._modes, "response_mode"), mode) if self.has_modes else []
        heading = [*((note, "warning") for note in notes), *self._comparison_note()]
        if self._crash or self._output:
            heading = [*self._output_heading(mode), *heading]
        return Panel(self._title, self._rows(outcome, mode), badges, corner, heading)

    @property
    def _title(self) -> str:
        if self.is_of_old_arguments:
            return "Rerun of old arguments"
        return "Earlier response" if self.is_outdated else "Response"

    def _output_heading(self, mode: str) -> list[tuple[str, str]]:
        from coco_tui.tui.response.output import crash_heading, output_summary

        if self._crash:
            return crash_heading(self._crash)
        is_elsewhere = self.has_modes and _OUTPUT in self._modes and mode in (_TABLE, _TREE)
        return [(output_summary(self._output), "faint")] if is_elsewhere else []

    def _comparison_note(self) -> list[tuple[str, str]]:
        if self._compared is None:
            return []
        from coco_tui.tui.response.differences import count_differences

        comparison, name = self._compared
        if comparison.differences:
            return [(f"≠ {count_differences(comparison)} from {name}.", "warning")]
        return [(f"= The same result as {name}.", "muted")]

    def _progress_text(self) -> str:
        progress = self._progress
        done, total = progress.done, progress.total
        if done is None or not total:
            return str(progress)
        filled = round(min(max(done / total, 0), 1) * _BAR_WIDTH)
        return f"{'█' * filled}{'░' * (_BAR_WIDTH - filled)} {progress}"

    def copyables(self) -> list[Copyable]:
        outcome = self._shown()
        if outcome is None or not outcome.reply:
            return []
        whole = outcome.reply.get("result", outcome.reply.get("error"))
        return [Copyable("r", "Whole response", lambda: dumps(whole, indent=2), whole)]


def _find_crash(outcome: Outcome, masker: Masker) -> "Crash | None":
    from coco_tui.client.crashes import crash_of

    return crash_of(outcome, masker)


def _estimate_tokens(outcome: Outcome) -> str:
    """Say roughly what the result costs a model to read. Images and other binary content are left out."""
    if not outcome.raw or outcome.result is None:
        return ""
    binary = sum(len(part.body) for part in parts_of(outcome.result) if part.kind == "binary")
    tokens = round((len(outcome.raw) - binary) / _BYTES_PER_TOKEN)
    unit, scale = ("M", 1e6) if tokens >= 995_000 else ("k", 1e3) if tokens >= 995 else ("", 1)
    return f"~{float(f'{tokens / scale:.2g}'):g}{unit} tokens"


def _branch(outcome: Outcome, mode: str) -> Branch:
    if outcome.failure:
        return failure_branch(outcome.failure)
    if not outcome.reply:
        is_cancelled = outcome.status is Status.CANCELLED
        return TextBranch(
            "A late reply still reaches the log." if is_cancelled else "Sent. No reply came.", "muted"
        )
    if mode == _WIRE:
        text = outcome.raw.decode()
        return TextBranch(text, node=Node(text))
    return ReplyBranch(outcome.reply)
