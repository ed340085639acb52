"""The options and resources that an operation runs with."""

import os
from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from coco_tui.errors import CocoError
from coco_tui.util import paths
from coco_tui.util.jsonvalue import JsonObject, as_text

if TYPE_CHECKING:
    from coco_tui.client.authorizer import SignInPrompt
    from coco_tui.client.connection import Connection, ConnectionEvent
    from coco_tui.client.responder import Responder
    from coco_tui.config.server_spec import ServerSpec
    from coco_tui.protocol.primitives import Primitive
    from coco_tui.secrets.masking import Masker
    from coco_tui.store.servers import SavedServer
    from coco_tui.store.store import Store
    from coco_tui.wire.recorder import Sink

T = TypeVar("T")


class OperationContext:
    """Holds the connection options, the database and the masker of one front end.

    By itself it reports nothing and asks nobody. A front end overrides the methods that do.
    """

    # Whether the front end keeps running, and so keeps a server's lists current.
    follows_changes = False

    def __init__(self, store: "Store | None" = None, masker: "Masker | None" = None) -> None:
        # The command of the source `stdio`.
        self.words: tuple[str, ...] = ()
        # Overrides for a live source, by their names in ServerSpec.
        self.settings: dict[str, Any] = {}
        self.database: Path | None = None
        # Prepared answers to sampling and elicitation, or the file that holds them.
        self.answers: Path | dict[str, Any] | None = None
        self.shows_secrets = False
        # The extension that is wanted. Discovery then comes first, unless the settings choose a protocol.
        self.extension: Primitive | None = None
        self.opened_store = store
        # What a source meant when its server was started early, so that its secrets are read only once.
        self.resolved_early: dict[tuple[str, bool], tuple[SavedServer | None, ServerSpec]] = {}
        self._other_stores: list[Store] = []
        self._masker = masker

    @property
    def store(self) -> "Store":
        """The database, which is opened or created at first use."""
        if self.opened_store is None:
            from coco_tui.store.store import Store

            self.opened_store = Store(self.database)
        return self.opened_store

    def store_at(self, path: Path) -> "Store":
        """Return the database at this path, which may be another than the context's own."""
        if path == (self.database or paths.default_database()).absolute():
            return self.store
        from coco_tui.store.store import Store

        self._other_stores.append(Store(path))
        return self._other_stores[-1]

    def has_database(self) -> bool:
        """Return whether the database exists. A missing default one is empty; a named one is a mistake."""
        if self.database and not self.database.exists():
            raise CocoError(
                f"there is no database at {self.database}",
                "Check the path. A call made with --db FILE creates one.",
            )
        return (self.database or paths.default_database()).exists()

    def existing_store(self) -> "Store":
        """Return the database without creating one."""
        if not self.has_database():
            raise CocoError(
                "nothing has been saved yet", "Make a call in Coco first, or name a database with --db."
            )
        return self.store

    @property
    def masker(self) -> "Masker":
        """Masks the credentials in the environment, and those of each server that is connected."""
        if self._masker is None:
            self._masker = self.create_masker()
        return self._masker

    def create_masker(self) -> "Masker":
        from coco_tui.config.secret_detection import environment_masker

        return environment_masker(os.environ)

    def responder(self) -> "Responder":
        """Return what answers a new connection's sampling and elicitation requests."""
        from coco_tui.client.responder import DecliningResponder

        if self.answers is None:
            return DecliningResponder()
        from coco_tui.client.scripted_answers import ScriptedAnswers
        from coco_tui.util.files import read_json

        return ScriptedAnswers(read_json(self.answers) if isinstance(self.answers, Path) else self.answers)

    def sign_in(self) -> "SignInPrompt | None":
        """Return what leads a person through an OAuth sign-in, if one can be asked.

        The device flow needs no input, so whoever asks for it in this run gets it.
        """
        if not getattr(self.settings.get("oauth"), "device", False):
            return None
        from coco_tui.api.device_prompt import DevicePrompt

        return DevicePrompt()

    def wire_sink(self) -> "Sink | None":
        """Return what takes the lines of a new connection's log, if they are wanted."""
        return None

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Run asynchronous work to its end, for an operation that is otherwise synchronous."""
        import asyncio

        return asyncio.run(work)

    def on_change(self, connection: "Connection", event: "ConnectionEvent", text: str) -> None:
        """Take an event of a connection."""

    def status(self, verb: str, text: str) -> None:
        """Take a report of progress."""

    def progress(self, verb: str, share: float, text: str) -> None:
        """Report which share of long work is done."""

    def warn(self, text: str) -> None:
        """Take a warning."""

    def close(self) -> None:
        for store in filter(None, (self.opened_store, *self._other_stores)):
            store.close()


def describe_server(info: JsonObject) -> str:
    return f"{as_text(info.get('name')) or 'a nameless server'} {as_text(info.get('version'))}".rstrip()
