"""Defines the detail of a skill: its files, each read on request and verified."""

import asyncio
from functools import cached_property

from coco_tui.client.calls import READ_RESOURCE, Call, Outcome, Status
from coco_tui.client.content import read_part
from coco_tui.client.skills import files_of, read_skill, verify_outcome
from coco_tui.contract.frontmatter import body_of
from coco_tui.contract.skills import Skill, SkillFile
from coco_tui.errors import CocoError
from coco_tui.rules.findings import Fault
from coco_tui.tui.response.payload import payload_branch
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import GAP, Line, Span, shorten_middle, width_of
from coco_tui.tui.toolkit.rows.base import EmptyRows
from coco_tui.tui.toolkit.rows.entry_list import EntryList, filter_and_rank
from coco_tui.tui.toolkit.rows.tree_rows import TreeRows
from coco_tui.tui.toolkit.tree.branch import Branch, Node
from coco_tui.tui.toolkit.tree.markdown import MAX_MARKDOWN_LENGTH, MarkdownBranch
from coco_tui.tui.toolkit.tree.text import TextBranch
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.base import tabs
from coco_tui.tui.views.documents import DocumentDetail
from coco_tui.tui.views.items import ItemDetail
from coco_tui.util.jsonvalue import Json
from coco_tui.util.text import as_sentence, plural


class SkillDetail(DocumentDetail):
    """Lists a skill's files in place of a form. Nothing is read until the user asks."""

    @cached_property
    def schema(self) -> Json:
        return {"type": "object", "properties": {}}

    @cached_property
    def _skill(self) -> Skill:
        return Skill(self.item.raw)

    @cached_property
    def _files(self) -> list[SkillFile]:
        return self._skill.files

    @cached_property
    def _faults(self) -> dict[str, list[Fault]]:
        """What verification found, for each file that has been read."""
        return {}

    @cached_property
    def _rows(self) -> EntryList[SkillFile]:
        rows: EntryList[SkillFile] = EntryList(
            lambda query: filter_and_rank(self._files, query, lambda file: (file.path, "")),
            self._draw,
            lambda file: file.uri,
        )
        rows.always_shows_filter = False
        rows.empty_text = "Nothing matches the filter."
        rows.reload()
        return rows

    def _draw(self, file: SkillFile) -> Line:
        faults = self._faults.get(file.uri)
        mark: Span = ("  ", "text") if faults is None else ("✕ ", "error") if faults else ("✓ ", "ok")
        size: Line = [(f" {file.size_text}", "muted")]
        return [mark, (shorten_middle(file.path, self._rows.width - 2 - width_of(size)), "text"), GAP, *size]

    @property
    def _selected(self) -> SkillFile:
        return self._rows.selected or self._files[0]

    def call(self, values: Json) -> Call:
        return Call(READ_RESOURCE, self._selected.uri)

    def take_over(self, previous: ItemDetail) -> None:
        """Keep nothing, since what was read was verified against another entry."""

    @cached_property
    def _description(self) -> str:
        return Skill(self._shown).description.strip()

    @cached_property
    def _definition(self) -> TreeRows:
        return TreeRows(payload_branch(self._shown))

    def heading(self) -> list[tuple[str, str]]:
        return [(self.item.key, "key")]

    def badges(self) -> list[Span]:
        return [(self._skill.summary, "warning" if self._skill.is_dynamic else "muted")]

    def upper(self) -> Panel:
        corner = tabs({"Files": "schema", "Entry": "schema"}, "Entry" if self._shows_definition else "Files")
        panel = super().upper()._replace(title=self._skill.name or self.item.key, corner=corner)
        return panel if self._shows_definition else panel._replace(rows=self._rows)

    def lower(self) -> Panel:
        outcome, uri = self.response.outcome, self._selected.uri
        if self.response.is_running and self.response.is_slow:
            return super().lower()
        # A response from an earlier launch has not been verified.
        if outcome is None or outcome.call.name != uri or self.response.is_outdated:
            advice = f"{key_for('run')} reads and verifies it. {key_for('verify_skill')} verifies every file."
            return Panel(self._selected.path, EmptyRows(advice), heading=self._verdict(uri))
        panel = super().lower()
        if self._faults.get(uri) and outcome.status is Status.OK:
            panel = panel._replace(badges=[("✕ fails verification", "error")])
        return panel._replace(title=self._selected.path, heading=[*self._verdict(uri), *panel.heading])

    def _verdict(self, uri: str) -> list[tuple[str, str]]:
        if (faults := self._faults.get(uri)) is None:
            return []
        if not faults:
            return [(f"✓ {as_sentence(self._skill.verified_parts(uri))}", "ok")]
        return [(f"✕ {as_sentence(fault.fact)}", "error") for fault in faults]

    def document(self, outcome: Outcome) -> Branch | None:
        uri = outcome.call.name or ""
        if not uri.endswith(".md"):
            return None
        try:
            part = read_part(outcome.result, uri)
            text = part.data().decode()
        except (CocoError, UnicodeDecodeError):
            return None
        node = Node(text, part.path)
        if self._faults.get(uri) or len(text) > MAX_MARKDOWN_LENGTH:
            return TextBranch(text, node=node)
        return MarkdownBranch(body_of(text) if uri == self._skill.uri else text, node, is_faithful=True)

    async def examine(self, outcome: Outcome) -> None:
        if outcome.status in (Status.CANCELLED, Status.FAILED):
            self._faults.pop(outcome.call.name or "", None)
            return
        found = await asyncio.to_thread(verify_outcome, self._skill, outcome)
        self._faults[found.file.uri] = found.faults
        self.forget_document()
        self.host.repaint()
        if self._skill.is_dynamic and found.file.uri == self._skill.uri and not found.faults:
            self._files = await files_of(self.server, self._skill)
            self._rows.reload()

    def copyables(self) -> list[Copyable]:
        return [*super().copyables(), Copyable("u", "URI", lambda: self._selected.uri)]

    @footer_label("run")
    def label_run(self) -> str:
        return "Read"

    @footer_label("schema")
    def label_schema(self) -> str:
        return "Files" if self._shows_definition else "Entry"

    @disabled_reason("toggle_raw", "edit_outside", "clear_arguments", "send_anyway")
    def disabled_reason_toggle_raw(self) -> str:
        return IRRELEVANT

    @disabled_reason("enter")
    def disabled_reason_enter(self) -> str:
        is_on_file = self.host.rows is self._rows and self._rows.selected
        return self.disabled_reason_run() if is_on_file else IRRELEVANT

    @action("enter")
    def action_enter(self) -> None:
        self.action_run()
        self.host.focus_pane("response")

    @disabled_reason("verify_skill")
    def disabled_reason_verify_skill(self) -> str:
        return self.disabled_reason_run()

    @action("verify_skill")
    def action_verify_skill(self) -> None:
        async def verify() -> None:
            # The new verdicts would not be about the content on screen.
            self.response.outcome = None
            self._faults.clear()
            async for found in read_skill(self.server, self._skill):
                self._faults[found.file.uri] = found.faults
                if self._skill.is_dynamic and found.file not in self._files:
                    self._files.append(found.file)
                    self._rows.reload()
                self.host.repaint_soon()
            if failed := [uri for uri, faults in self._faults.items() if faults]:
                self._rows.select(failed[0])
                self.host.say(f"{plural(len(failed), 'file')} failed verification", "error")
            elif self._skill.is_dynamic:
                self.host.say(f"Read {plural(len(self._faults), 'file')}, which have no digests", "warning")
            else:
                self.host.say(f"Verified {plural(len(self._faults), 'file')}", "ok")

        self.start(Call(READ_RESOURCE, self._skill.uri), verify)
