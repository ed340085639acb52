"""Shows the differences between two results as a tree."""

from coco_tui.client.calls import Outcome
from coco_tui.client.comparison import compare_answers
from coco_tui.contract.values import ABSENT, Comparison, without_absent
from coco_tui.reports.differences import from_first_change
from coco_tui.tui.response.payload import payload_branch
from coco_tui.tui.toolkit.lines import Line, lay_out, width_of
from coco_tui.tui.toolkit.tree.branch import Branch, Node, Section, SectionsBranch
from coco_tui.tui.toolkit.tree.json_branch import preview
from coco_tui.tui.toolkit.tree.text import TextBranch
from coco_tui.util.jsonvalue import Json, JsonObject, format_path
from coco_tui.util.text import plural

_MARKS = {"added": ("+ ", "ok"), "removed": ("− ", "error"), "changed": ("~ ", "warning")}
_PREVIEW = 40


def compare_outcomes(before: Outcome, after: Outcome) -> Comparison:
    def answer(outcome: Outcome) -> JsonObject:
        return outcome.answer or {"error": {"message": outcome.problem}}

    return compare_answers(after.call.method, answer(before), answer(after), are_both_stored=True)


def count_differences(comparison: Comparison) -> str:
    count = plural(len(comparison.differences), "difference")
    return f"more than {count}" if comparison.truncated else count


def _brief(value: Json) -> Line:
    line = preview(value, _PREVIEW + 1)
    return lay_out(line, _PREVIEW) if width_of(line) > _PREVIEW else line


def differences_branch(comparison: Comparison) -> Branch:
    if not comparison.differences:
        return TextBranch("The results are the same.", "muted")
    sections = []
    for difference in comparison.differences:
        path, before, after = difference
        line: Line = [_MARKS[difference.kind], (f"{format_path(path)} ", "key")]
        are_texts = isinstance(before, str) and isinstance(after, str)
        old, new = from_first_change(before, after, _PREVIEW) if are_texts else (before, after)
        line += [] if old is ABSENT else _brief(old)
        line += [(" → ", "muted")] if difference.kind == "changed" else []
        line += [] if new is ABSENT else _brief(new)
        sides = without_absent(before=before, after=after)
        sections.append(Section(line, payload_branch(sides), Node(sides, path), is_open=False))
    return SectionsBranch(sections)
