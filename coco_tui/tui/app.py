"""Defines the Textual application, which routes input to the focus and serves as the views' host."""

import asyncio
import os
import sys
import traceback
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.text import Text
from textual import events
from textual.app import App, SuspendNotSupported
from textual.geometry import Offset

from coco_tui.client.failures import Failure
from coco_tui.client.manager import ManagedServer, ServerManager
from coco_tui.errors import CocoError
from coco_tui.tui.commands.screen import ScreenCommands
from coco_tui.tui.commands.values import ValueCommands
from coco_tui.tui.form.drafts import DraftSaver
from coco_tui.tui.host import Cancellable, PaneName, SettingsForm
from coco_tui.tui.navigator import Navigator
from coco_tui.tui.screen.clicks import route_click
from coco_tui.tui.screen.footer import MESSAGE_LINES, Message
from coco_tui.tui.screen.main import MainScreen
from coco_tui.tui.screen.masking import masked_across_spans
from coco_tui.tui.screen.scheduler import RepaintScheduler
from coco_tui.tui.system.gc_tuning import GcScheduler
from coco_tui.tui.system.terminal_background import BackgroundReport, background_query
from coco_tui.tui.toolkit.dialogs.base import Dialog
from coco_tui.tui.toolkit.dispatch import BoundAction, action, bind_key
from coco_tui.tui.toolkit.keys import actions_on, remap
from coco_tui.tui.toolkit.lines import Line
from coco_tui.tui.toolkit.rows.base import Rows
from coco_tui.tui.toolkit.theme import DARK, LIGHT
from coco_tui.tui.toolkit.typeahead_guard import TypeaheadGuard
from coco_tui.tui.toolkit.widgets.line_widget import LineWidget
from coco_tui.util import paths
from coco_tui.util.jsonvalue import Json
from coco_tui.util.text import as_sentence, sanitize_block

_MESSAGE_SECONDS = 6
_QUIT_QUESTION = "Quit without saving?"


def _configured_keys() -> dict[str, list[str]]:
    if not (path := paths.config_file()).exists():
        return {}
    from coco_tui.tui.system.key_config import read_keys

    return read_keys(path)


class CocoApp(App[None], inherit_bindings=False):
    """Handles every key itself and in order, so keys typed ahead on a slow link reach the right field."""

    TITLE = "Coco"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    AUTO_FOCUS = None

    def __init__(
        self,
        manager: ServerManager,
        server: ManagedServer | None,
        capture: Path | None = None,
        *,
        is_remembering: bool = True,
        is_on_terminal: bool = False,
    ) -> None:
        is_colourless = "NO_COLOR" in os.environ
        self.has_few_colours = is_on_terminal and (
            is_colourless or Console().color_system in (None, "standard")
        )
        super().__init__(ansi_color=self.has_few_colours or None)
        remap(_configured_keys() if is_remembering else {})
        self.manager = manager
        self.masker = manager.client_context.masker
        self._is_remembering = is_remembering
        self.settings = manager.store.settings.all() if is_remembering else {}
        self.drafts = DraftSaver(manager.store.drafts if is_remembering else None, self.masker)
        # A pager or an editor has the terminal.
        self.is_suspended = False
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        self.dialogs: list[Dialog] = []
        self.typeahead_guard = TypeaheadGuard()
        self._gc_scheduler = GcScheduler()
        self._scheduler = RepaintScheduler(self, self._draw, self._gc_scheduler.collect_if_due, self._explain)
        self.message: Message | None = None
        # Tracebacks of faults in Coco that it survived.
        self.faults: list[str] = []
        self._jobs: set[asyncio.Task[Any]] = set()
        self._endless_jobs: set[asyncio.Task[Any]] = set()
        self._message_timer: asyncio.TimerHandle | None = None
        self._following: asyncio.Task[None] | None = None
        self.settings_forms: set[SettingsForm] = set()
        self.running: list[Cancellable] = []
        self.copied = ""
        self.store = manager.store
        self.navigator = navigator = Navigator(self, manager, server, capture)
        self.main = MainScreen(self, navigator)
        self._screen_commands = ScreenCommands(
            self, self, lambda: navigator.panels()[navigator.focus.pane].title
        )
        self._value_commands = ValueCommands(self, lambda: navigator.detail)
        # These parts of `Host` are served by the navigator.
        self.focus_pane = navigator.focus.move_to
        self.go_to = navigator.go_to
        self.open_in_form = navigator.open_in_form
        self.open_item = navigator.open_item
        self.is_shown = navigator.is_shown
        self.note_outcome = navigator.note_outcome
        self.reload_servers = navigator.reload_servers

    @property
    def servers(self) -> Sequence[ManagedServer]:
        return self.manager.servers

    @property
    def shown_server(self) -> ManagedServer | None:
        return workspace.server if (workspace := self.navigator.server_workspace) else None

    @property
    def focused_pane(self) -> PaneName:
        return self.navigator.focus.pane

    @property
    def wanted_pane(self) -> PaneName:
        return self.navigator.focus.wanted

    @property
    def is_log_shown(self) -> bool:
        # The log reader's imports can wait until the lists are on screen.
        return (self.main.has_settled or self.wanted_pane == "log") and self.navigator.layout.is_log_open

    def _unsaved_settings(self) -> list[str]:
        """Return the names of the servers whose settings have been edited and not saved."""
        return sorted({form.subject for form in self.settings_forms if form.is_unsaved})

    async def run_in_terminal(self, command: str) -> int:
        """Leave the full screen, run a shell command of the user's, and return its exit code."""
        self.is_suspended = True
        try:
            with self.batch_update(), self.suspend():
                return await (await asyncio.create_subprocess_shell(command)).wait()
        except SuspendNotSupported:
            raise CocoError("This terminal cannot leave the full screen") from None
        finally:
            self.is_suspended = False
            self.main.refresh(layout=True)

    def get_default_screen(self) -> MainScreen:
        return self.main

    def on_compose(self) -> None:
        # The terminal is in raw mode by now, and can answer before the first frame.
        if self._driver and not self.is_headless:
            self._driver.write(background_query())

    def export_screenshot(self, *, title: str | None = None, simplify: bool = False) -> str:
        return self.main.picture()

    def on_ready(self) -> None:
        if self.navigator.capture:
            self._following = asyncio.create_task(self.navigator.capture.follow())
        if self.navigator.server_workspace:
            # The first connect may have failed before there was a screen to ask on.
            self.navigator.server_workspace.ask_for_placeholders()
        self._gc_scheduler.start()
        # Threads store and check large results, and must give way to a key quickly.
        sys.setswitchinterval(0.001)

    def on_unmount(self) -> None:
        # A signal or a crash leaves nobody to tell.
        with suppress(CocoError):
            self.drafts.save()
        for job in (*self._jobs, *self._endless_jobs, self._following, self._scheduler.worker):
            if job:
                job.cancel()

    @property
    def rows(self) -> Rows:
        return self.dialogs[-1].panel().rows if self.dialogs else self.navigator.focus.rows

    def targets(self) -> list[object]:
        rows = self.rows
        if self.dialogs:
            return [rows.editor, self.dialogs[-1], rows, self._value_commands, self]
        return [
            # A waiting question comes before a field's redo, which has the same key.
            self.navigator.request_queue,
            rows.editor,
            rows,
            *self.navigator.targets(),
            self._screen_commands,
            self._value_commands,
            self,
        ]

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, BackgroundReport):
            self.handle(lambda: self._screen_commands.note_terminal_background(event.is_dark))
        elif isinstance(event, events.Key):
            self.handle(lambda: self._press(event))
            # Or a burst of keys would show nothing until its end.
            await asyncio.sleep(0)
        elif isinstance(event, events.Paste):
            self.handle(lambda: self._paste(event.text))
        else:
            await super().on_event(event)

    def _press(self, event: events.Key) -> None:
        self.message = None
        character = event.character if event.is_printable and not event.key.startswith("alt+") else None
        key = character if character and character != " " else event.key
        is_too_soon = self._accepts_unread_dialog(key)
        if self.typeahead_guard.drops(bool(character)):
            self.say("The field has lost the focus, so this is not typed anywhere", "warning")
        elif is_too_soon:
            self.say("This has only just opened. Read it, then press the key again.", "warning")
        elif character and self._takes_text(character):
            self.typeahead_guard.note_typed()
            self.rows.insert(character)
        elif bound := bind_key(key, self.targets()):
            self.perform(bound)
        elif character:
            self.typeahead_guard.note_unused_letter()

    def _accepts_unread_dialog(self, key: str) -> bool:
        """Tell whether the key would accept a dialog that the user has had no time to read."""
        action_ids = {action.id for action in actions_on(key)} if self.dialogs else set()
        would_save = "save" in action_ids and bool(self._unsaved_settings())
        is_too_soon = self.typeahead_guard.is_too_soon(key, works_behind_dialog=would_save)
        return is_too_soon and bool(action_ids & {"submit", "choose"})

    def _takes_text(self, text: str) -> bool:
        if not (self.rows.is_typing or self.dialogs):
            self.navigator.workspace.before_text(text)
        return self.rows.is_typing

    @action("paste")
    def action_paste(self) -> None:
        if not self.copied:
            raise CocoError("Nothing has been copied in Coco yet", "The terminal's own paste key works too.")
        self._paste(self.copied)

    def _paste(self, text: str) -> None:
        if not self._takes_text(text):
            raise CocoError("Nothing here takes text. Move to a field first.")
        self.rows.insert(text)

    def click(self, widget: LineWidget, event: events.Click, action_id: str) -> None:
        self.message = None
        self.handle(lambda: route_click(self, widget, event, action_id))

    def copy_selection(self, text: str) -> None:
        from coco_tui.tui.system.clipboard import copy

        copy(self, text, "Selection")

    def drag_edge(self, pane: str, edge: str, to: Offset) -> None:
        self.navigator.layout.drag(pane, edge, to)

    def mask_text(self, text: str) -> str:
        return self.masker.text(text)

    def mask_line(self, line: Line) -> Line:
        return masked_across_spans(line, self.masker) if self.masker is self.masker.strict else line

    def open_waiting_dialog(self) -> None:
        self.navigator.request_queue.present()

    def perform(self, bound: BoundAction) -> None:
        if bound.disabled_reason:
            self.say(bound.disabled_reason, "warning")
        else:
            bound.handler()

    @action("quit")
    def action_quit(self) -> None:  # type: ignore[override]
        losses = [f"The changes to the settings of {name} will be lost." for name in self._unsaved_settings()]
        try:
            self.drafts.save()
        except CocoError as error:
            losses.append(f"What is typed in the forms will be lost: {error.message}.")
        if not losses:
            self.exit()
        elif not any(dialog.panel().title == _QUIT_QUESTION for dialog in self.dialogs):
            self.confirm(_QUIT_QUESTION, "\n".join(losses), "Quit", self.exit)

    def handle(self, change: Callable[[], object]) -> None:
        try:
            change()
        except Exception as error:
            self._explain(error)
        self.repaint()

    def spawn(self, work: Coroutine[Any, Any, Any], *, is_endless: bool = False) -> asyncio.Task[Any]:
        jobs = self._endless_jobs if is_endless else self._jobs

        def finish(job: asyncio.Task[Any]) -> None:
            jobs.discard(job)
            if not job.cancelled():
                self.handle(job.result)
            self.repaint_soon()

        job = asyncio.create_task(work)
        jobs.add(job)
        job.add_done_callback(finish)
        return job

    def _explain(self, error: Exception) -> None:
        if isinstance(error, CocoError):
            text = " · ".join(str(error).splitlines())
            # Several lines of a server's own words keep their shape.
            has_block = isinstance(error, Failure) and "\n" in error.evidence
            if len(text) + 20 <= MESSAGE_LINES * self.size.width and not has_block:
                self.say(as_sentence(text), "error")
            else:
                self.tell("That did not work", str(error))
        else:
            self.faults.append(self._report(error))
            self.tell("A fault in Coco", f"Your work is intact. Please report this:\n\n{self.faults[-1]}")

    def _report(self, error: BaseException | None) -> str:
        return sanitize_block(self.masker.text("".join(traceback.format_exception(error))))

    def _fatal_error(self) -> None:
        # Textual's own report prints local variables, and tokens with them.
        self.panic(Text(self._report(self._exception)))

    def say(self, text: str, role: str = "text") -> None:
        """Put a line in the footer until the next key."""
        self.message = Message(text, role)
        if self._message_timer:
            self._message_timer.cancel()
        self._message_timer = asyncio.get_running_loop().call_later(_MESSAGE_SECONDS, self._drop_message)
        self.repaint_soon()

    def _drop_message(self) -> None:
        self.message = None
        self.repaint_soon()

    def open(self, dialog: Dialog, *, is_unasked: bool = False) -> None:
        """Show a dialog. `is_unasked` says that no key opened it, so it may appear while the user types."""
        if is_unasked:
            self.typeahead_guard.note_unasked_dialog()
            self.message = None
        self.dialogs.append(dialog)
        self.repaint_soon()

    def tell(self, title: str, text: str) -> None:
        from coco_tui.tui.toolkit.dialogs.basic import ViewerDialog

        self.open(ViewerDialog.of_text(self, title, text))

    def pick(self, title: str, options: Sequence[str], then: Callable[[int], object]) -> None:
        from coco_tui.tui.toolkit.dialogs.basic import Picker

        self.open(Picker.of_texts(self, title, options, then))

    def ask(self, title: str, question: str, then: Callable[[str], object], text: str = "") -> None:
        from coco_tui.tui.toolkit.dialogs.basic import InputDialog

        self.open(InputDialog(self, title, question, then, text))

    def confirm(self, title: str, question: str, verb: str, then: Callable[[], object]) -> None:
        from coco_tui.tui.toolkit.dialogs.basic import Confirmation

        self.open(Confirmation(self, title, question, verb, then))

    def remember(self, key: str, value: Json) -> None:
        async def store() -> None:
            await self.store.write(self.store.settings.put, key, value)

        self.settings[key] = value
        if self._is_remembering:
            self.spawn(store())

    def repaint_soon(self, *, at_once: bool = False) -> None:
        self._scheduler.repaint_soon(at_once=at_once)

    def repaint(self) -> None:
        self._scheduler.repaint()

    def _draw(self) -> Sequence[Rows] | None:
        if not self.is_running or not self.main.is_ready:
            return None
        try:
            with self._context():
                self.main.draw(self.message)
        except Exception as error:
            self._handle_exception(error)
        return self.main.shown_rows

    @property
    def is_working(self) -> bool:
        return bool(self._jobs)

    @property
    def is_settled(self) -> bool:
        """Whether the screen shows everything that has happened so far."""
        return self.main.has_settled and self._scheduler.is_idle
