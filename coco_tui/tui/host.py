"""Defines what views, workspaces, dialogs and commands may ask of the application."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, Literal, Protocol

from coco_tui.client.calls import Call, Outcome
from coco_tui.client.catalog import ListItem
from coco_tui.client.manager import ManagedServer, ServerManager
from coco_tui.secrets.masking import Masker
from coco_tui.store.store import Store
from coco_tui.tui.form.drafts import DraftSaver
from coco_tui.tui.toolkit.dialogs.base import Dialog, DialogHost
from coco_tui.tui.toolkit.dispatch import BoundAction
from coco_tui.tui.toolkit.rows.base import Rows
from coco_tui.util.jsonvalue import Json, JsonObject, JsonPath

PaneName = Literal["servers", "list", "request", "response", "log"]


class SettingsForm(Protocol):
    """A form whose edits are lost unless they are saved."""

    @property
    def is_unsaved(self) -> bool: ...

    @property
    def subject(self) -> str: ...


class Cancellable(Protocol):
    """A running call, which the cancel key can stop from any pane."""

    def cancel(self) -> None: ...


class Navigation(Protocol):
    """Tells what is on screen, and moves to another pane, server or form."""

    @property
    def focused_pane(self) -> PaneName: ...

    @property
    def wanted_pane(self) -> PaneName:
        """The pane that was last asked for. Reading it builds no panels, unlike `focused_pane`."""

    @property
    def shown_server(self) -> ManagedServer | None: ...

    @property
    def is_log_shown(self) -> bool: ...

    def is_shown(self, detail: object) -> bool: ...

    def focus_pane(self, pane: PaneName) -> None: ...

    def go_to(self, server: ManagedServer, *, connect: bool = False) -> None: ...

    def open_item(
        self, server: ManagedServer, item: ListItem, path: JsonPath = (), value: Json = None
    ) -> None:
        """Show an entry's form as it was left. With a `path`, set that one argument."""

    def open_in_form(self, server: ManagedServer, call: Call) -> None: ...


class Host(DialogHost, Navigation, Protocol):
    """The application as its parts see it. `CocoApp` implements it."""

    manager: ServerManager
    store: Store
    # What masks the screen now. The user can switch it to one that reveals secrets.
    masker: Masker
    drafts: DraftSaver
    # What `remember` has stored, in this launch or an earlier one.
    settings: JsonObject
    settings_forms: set[SettingsForm]
    running: list[Cancellable]
    # The text that was last copied. Over SSH, a program cannot read the clipboard back.
    copied: str

    @property
    def rows(self) -> Rows:
        """The rows that have the keyboard."""

    @property
    def servers(self) -> Sequence[ManagedServer]: ...

    def open(self, dialog: Dialog, *, is_unasked: bool = False) -> None: ...

    def tell(self, title: str, text: str) -> None: ...

    def pick(self, title: str, options: Sequence[str], then: Callable[[int], object]) -> None: ...

    def ask(self, title: str, question: str, then: Callable[[str], object], text: str = "") -> None: ...

    def confirm(self, title: str, question: str, verb: str, then: Callable[[], object]) -> None: ...

    def handle(self, change: Callable[[], object]) -> None:
        """Make a change, explain it if it fails, and repaint."""

    def spawn(self, work: Coroutine[Any, Any, Any], *, is_endless: bool = False) -> asyncio.Task[Any]:
        """Run a coroutine in the background, explain it if it fails, and repaint when it ends.

        A screenshot waits for it, unless it `is_endless`.
        """

    def repaint(self) -> None: ...

    def repaint_soon(self, *, at_once: bool = False) -> None: ...

    def targets(self) -> list[object]:
        """Return the objects that may handle an action now, nearest to the focus first."""

    def perform(self, bound: BoundAction) -> None: ...

    def remember(self, key: str, value: Json) -> None: ...

    def copy_to_clipboard(self, text: str) -> None: ...

    async def run_in_terminal(self, command: str) -> int: ...

    def reload_servers(self) -> None: ...

    def note_outcome(self, detail: object, server: ManagedServer, outcome: Outcome) -> None:
        """Take note of a finished call. If its detail is not on screen, say so in the footer."""
