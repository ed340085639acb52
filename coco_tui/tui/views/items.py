"""Defines the base of the details for tools, resources, templates and prompts."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from coco_tui.client import tool_validation
from coco_tui.client.calls import Call, Outcome
from coco_tui.client.catalog import ListItem
from coco_tui.client.manager import ManagedServer
from coco_tui.contract.masks import MASK
from coco_tui.errors import CocoError
from coco_tui.schema.errors import UnusableSchema
from coco_tui.schema.field import TYPED, Field
from coco_tui.tui.copyables import request_copyables
from coco_tui.tui.form.arguments import Arguments
from coco_tui.tui.form.field_editor import Suggestion
from coco_tui.tui.host import Host
from coco_tui.tui.response.payload import payload_branch
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import key_for, keys_of
from coco_tui.tui.toolkit.lines import Span
from coco_tui.tui.toolkit.rows.tree_rows import TreeRows
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.base import tabs
from coco_tui.tui.views.runnable import RunnableDetail
from coco_tui.util.jsonvalue import Json, JsonPath, as_object, as_text, dumps
from coco_tui.util.text import plural

_TEXTS = ("name", "title", "description")


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]+", re.sub("(?=[A-Z][a-z])", " ", text[:2000]).lower()))


class ItemDetail(RunnableDetail):
    """Shows a listed item's form or definition, validates the arguments and sends the call."""

    def __init__(self, host: Host, server: ManagedServer, item: ListItem) -> None:
        super().__init__(host, server)
        self.item = item
        # What went wrong in reading the list that it came from.
        self.list_warning = ""
        self.suggest: Callable[[Field], Sequence[Suggestion]] = lambda _field: ()
        self.arguments = self._blank_arguments()
        # What was typed before a load or a clear replaced it.
        self._replaced: Arguments | None = None
        # The detail that took over when the item's definition changed.
        self._successor: ItemDetail | None = None
        self._shown = host.masker.value(item.raw)
        self._shows_definition = bool(item.problem)

    @cached_property
    def schema(self) -> Json:
        raise NotImplementedError

    def call(self, values: Json) -> Call:
        raise NotImplementedError

    @property
    def is_callable(self) -> bool:
        return bool(self.item.key)

    @property
    def latest(self) -> "ItemDetail":
        """The detail that now stands for the item, for work that began before its definition changed."""
        detail = self
        while detail._successor:
            detail = detail._successor
        return detail

    def badges(self) -> list[Span]:
        return []

    def marks(self) -> list[Span]:
        """Return what the list shows beside the item's name about its running work."""
        return [(" ◌", "warning")] if self.response.is_running and self.response.is_slow else []

    @cached_property
    def _definition(self) -> TreeRows:
        from coco_tui.tui.views.definition import definition_branch

        rows = TreeRows(
            payload_branch(self._shown)
            if self.item.problem
            else definition_branch(self._shown, self._description, self.host.masker.value(self.schema))
        )
        rows.shares_paging_key = True
        return rows

    def heading(self) -> list[tuple[str, str]]:
        return []

    @cached_property
    def _description(self) -> str:
        name, title, description = (as_text(as_object(self._shown).get(key)) for key in _TEXTS)
        # Most titles only respell the name.
        is_telling = bool(title) and not _words(name) <= _words(title) and title not in description
        text = f"{title}: {description}" if is_telling else description
        return text.strip() if description else text.removesuffix(": ")

    def upper(self) -> Panel:
        arguments = self.arguments
        tab = "Schema" if self._shows_definition else "Raw" if arguments.is_raw else "Form"
        troubles = [
            (self.item.problem and f"✕ Malformed: {self.item.problem}.", "error"),
            (self.list_warning, "warning"),
        ]
        heading = troubles if self._shows_definition else [*troubles, *self.heading()]
        return Panel(
            as_text(self.item.definition.get("name")) or self.item.key or "(unnamed)",
            self._definition if self._shows_definition else arguments.rows,
            self.badges(),
            tabs({"Form": "toggle_raw", "Raw": "toggle_raw", "Schema": "schema"}, tab),
            [each for each in heading if each[0]],
            "" if self._shows_definition else self._description,
            [(f" {self._schema_key} ", "accent", "schema"), ("more", "muted", "schema")],
        )

    @property
    def _schema_key(self) -> str:
        """The key that shows the definition. Outside the form it is a letter, as the other may page."""
        letters = (key for key in keys_of("schema") if len(key) == 1 and self.host.wanted_pane != "request")
        return next(letters, "") or key_for("schema", is_typing=True)

    def copyables(self) -> list[Copyable]:
        parts = {"d": ("Definition", self.item.raw)}
        for key, name in (("i", "input"), ("O", "output")):
            if f"{name}Schema" in self.item.definition:
                parts[key] = f"{name.capitalize()} schema", self.item.definition[f"{name}Schema"]
        declared = [
            Copyable(key, title, partial(dumps, value, indent=2)) for key, (title, value) in parts.items()
        ]
        request = request_copyables(self.server, lambda: self.call(self.arguments.value()))
        return [*super().copyables(), *declared, *request]

    @footer_label("toggle_raw")
    def label_toggle_raw(self) -> str:
        return "Form" if self.arguments.is_raw != self._shows_definition else "Raw"

    @action("toggle_raw")
    def action_toggle_raw(self) -> None:
        self.host.focus_pane("request")
        if self._shows_definition:
            self._shows_definition = False
        else:
            self.arguments.toggle()

    @action("schema")
    def action_schema(self) -> None:
        self._shows_definition = not self._shows_definition
        self.host.focus_pane("request")

    @action("edit_outside")
    def action_edit_outside(self) -> None:
        from coco_tui.tui.system.external_editor import edit

        async def edit_text(text: str) -> None:
            edited, failure = await edit(self.host, text, "arguments.json")
            if failure:
                self.latest._offer_edit(edited, failure)
            else:
                self.latest.arguments.take_text(edited)

        self._show_arguments()
        self.host.spawn(edit_text(self.arguments.text()))

    def _offer_edit(self, text: str, failure: str) -> None:
        """Ask whether to use the edit, since a failed editor may or may not have abandoned it."""
        edited = self._replaced = Arguments(self.host, self.schema)
        edited.is_raw = self.arguments.is_raw
        # Text that is not JSON is marked in the raw tab.
        with suppress(CocoError):
            edited.take_text(text)
        question = f"{failure}, but saved changes. If you cancel, {key_for('undo')} still brings them in."
        self.host.confirm("Use the edit?", question, "Use it", lambda: self.latest.action_undo())

    @action("clear_arguments")
    def action_clear_arguments(self) -> None:
        self._replace_arguments()

    def _blank_arguments(self) -> Arguments:
        arguments = Arguments(self.host, self.schema)
        arguments.on_edit, arguments.suggest = self.response.outdate, lambda field: self.suggest(field)
        return arguments

    def _replace_arguments(self) -> None:
        earlier, self.arguments = self.arguments, self._blank_arguments()
        self.arguments.is_raw = earlier.is_raw
        self.response.outdate()
        if earlier.edits:
            self._replaced = earlier
            self.host.say(f"{key_for('undo')} brings back what was typed")

    @disabled_reason("undo")
    def disabled_reason_undo(self) -> str:
        return "" if self._replaced else IRRELEVANT

    @action("undo")
    def action_undo(self) -> None:
        if self._replaced:
            self.arguments, self._replaced = self._replaced, self.arguments
            self.arguments.on_edit = self.response.outdate
            self.response.outdate()

    def take_over(self, previous: "ItemDetail") -> None:
        """Keep the response and the arguments of the item's detail from before its definition changed."""
        self.response, previous._successor = previous.response, self
        if previous._replaced:
            self._replaced = self._blank_arguments()
            self._replaced.take_over(previous._replaced)
        if self.schema == previous.schema:
            self.arguments = previous.arguments
        else:
            self.arguments.take_over(previous.arguments)
        self.arguments.on_edit = self.response.outdate

    def load(self, values: Json) -> None:
        self._shows_definition = False
        self._replace_arguments()
        self.arguments.load(values)

    def put(self, path: JsonPath, value: Json) -> None:
        """Set one argument, keep the others, and move the cursor to it."""
        from coco_tui.schema.typed_arguments import with_value

        self.load(with_value(as_object(self.arguments.value()), path, value))
        rows = self.arguments.form
        if field := rows.form.field_at(path):
            rows.go_to(field)

    @footer_label("complete")
    def label_complete(self) -> str:
        return ""

    @disabled_reason("complete")
    def disabled_reason_complete(self) -> str:
        field = self.arguments.form.field
        if self.host.rows is not self.arguments.form or field is None or field.kind not in TYPED:
            return IRRELEVANT
        return "" if self.suggest(field) else "No earlier call or result has a value for this field"

    @action("complete")
    def action_complete(self) -> None:
        from coco_tui.tui.form.field_menu import open_suggestions

        rows = self.arguments.form
        if rows.field and rows.editor:
            open_suggestions(self.host, rows.field, rows.editor, rows.editor.suggestions())

    @disabled_reason("run", "run_with_timeout")
    def disabled_reason_run(self) -> str:
        return super().disabled_reason_run() or ("" if self.is_callable else "This entry has no name to call")

    @action("run")
    def action_run(self) -> None:
        self._run()

    def rerun(self, earlier: Outcome) -> None:
        """Make an earlier call again, whatever the form holds now."""
        if not self.response.is_running:
            self.response.is_outdated = False
            self.response.is_of_old_arguments = not self._holds(earlier.call)
            self.send(earlier.call, earlier if earlier.reply or earlier.failure else None)

    def _holds(self, call: Call) -> bool:
        try:
            values = self.arguments.peek()
            held = self.call(values)
        except CocoError:
            return False
        return values is not None and (held.name, held.arguments or {}) == (call.name, call.arguments or {})

    @footer_label("send_anyway")
    def label_send_anyway(self) -> str:
        return "Send anyway" if self.arguments.has_errors else ""

    @disabled_reason("send_anyway")
    def disabled_reason_send_anyway(self) -> str:
        return self.disabled_reason_run()

    @action("send_anyway")
    def action_send_anyway(self) -> None:
        self._run(is_checked=False)

    @action("run_with_timeout")
    def action_run_with_timeout(self) -> None:
        def run(answer: str) -> None:
            try:
                seconds = float(answer)
            except ValueError:
                raise CocoError("Type a number of seconds") from None
            replace(self.server.spec, timeout=seconds).check()
            self._run(timeout=seconds)

        self.host.ask("Run with another timeout", "Seconds to wait for a reply or for progress:", run)

    def _values(self) -> Json:
        try:
            return self.arguments.value()
        except CocoError:
            self._show_arguments()
            raise

    def _refuses_mask(self, sent: Json) -> bool:
        if has_mask := MASK in dumps(sent):
            self.host.say(f"Not sent: {MASK} stands for a secret. Type the real value.", "warning")
        return has_mask

    def _run(self, *, is_checked: bool = True, timeout: float | None = None, as_task: bool = False) -> None:
        values = self._values()
        edits = self.arguments.edits

        async def exchange() -> Outcome | None:
            if is_checked and not await self._passes(values):
                return None
            call = self.call(values)._replace(timeout=timeout, as_task=as_task)
            if self._refuses_mask(call.params):
                return None
            self.response.is_outdated = self.arguments.edits != edits
            self.response.is_of_old_arguments = False
            return await self.server.run(call, self.response.note_progress)

        self.start(Call("", self.item.key, values), exchange)

    async def _passes(self, values: Json) -> bool:
        try:
            found = await asyncio.to_thread(tool_validation.schema_violations, self.schema, values)
        except UnusableSchema as error:
            self.host.say(f"Sent unchecked: {error.message}", "warning")
            return True
        if found:
            self.arguments.show_violations(found)
            self._show_arguments()
            reason = (
                tool_validation.describe(found[0])
                if len(found) == 1
                else f"{plural(len(found), 'value')} break the schema"
            )
            self.host.say(f"Not sent ({key_for('send_anyway')} sends it anyway): {reason}", "warning")
        return not found

    def _show_arguments(self) -> None:
        self._shows_definition = False
        if self.host.is_shown(self):
            self.host.focus_pane("request")
