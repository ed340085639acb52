"""The state of one run of the command line: its options and its console."""

import os
import signal
from collections.abc import Callable, Coroutine
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from coco_tui.api.context import OperationContext
from coco_tui.cli.console import Console, OutputClosed
from coco_tui.errors import CocoError
from coco_tui.util.files import read_watchers

if TYPE_CHECKING:
    from coco_tui.client.authorizer import SignInPrompt
    from coco_tui.client.connection import Connection, ConnectionEvent
    from coco_tui.config.launch_options import TakeScreenshot
    from coco_tui.secrets.masking import Masker
    from coco_tui.util.json_paths import Query
    from coco_tui.wire.recorder import Sink

T = TypeVar("T")
FINE = 0
FINDING = 1
FAILURE = 2


class Invocation(OperationContext):
    """The context of a command's operations, which reports to the console."""

    take_screenshot: "TakeScreenshot"

    def __init__(self, words: tuple[str, ...] = ()) -> None:
        super().__init__()
        self.words = words
        self.console = Console()
        self.events = False
        self.format = ""
        self.query: Query | None = None

    def guarded(self, work: Callable[[], T]) -> T | int:
        """Return what the work returns, or print its error and return an exit code."""
        read_watchers.append(lambda path, share: self.progress("Reading", share, path.name))
        try:
            return work()
        except CocoError as error:
            self.console.error(error)
        except MemoryError:
            self.console.error("there is not enough memory for this\nAsk for less at a time.")
        except KeyboardInterrupt:
            return 128 + signal.SIGINT
        except OutputClosed:
            # It has not finished, so neither success nor a finding can be claimed.
            return 128 + signal.SIGPIPE
        except OSError as error:
            self.console.error(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}")
        finally:
            read_watchers.pop()
            self.console.erase_progress()
            self.close()
        return FAILURE

    def create_masker(self) -> "Masker":
        """From the masker's first use, the console masks this command's credentials."""
        masker = super().create_masker()
        self.console.masker = None if self.shows_secrets else masker
        return masker

    def mask_strictly(self) -> None:
        """Also mask the secrets inside calls, for output that is a report to keep."""
        redactor = self.masker.strict
        self.console.masker = None if self.shows_secrets else redactor

    def masked_definitions(self, definitions: list[Any]) -> list[Any]:
        """Mask the credentials in a list of tools, skills or event types, unless secrets are shown."""
        return definitions if self.shows_secrets else self.masker.value(definitions, is_contract=True)

    def sign_in(self) -> "SignInPrompt | None":
        if not (os.isatty(0) and os.isatty(2)):
            return super().sign_in()
        from coco_tui.cli.sign_in import PastedSignIn

        return PastedSignIn(self.console)

    def wire_sink(self) -> "Sink | None":
        return partial(_print_event, self.console) if self.events else None

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        from coco_tui.cli import live

        return live.run(work)

    def on_change(self, connection: "Connection", event: "ConnectionEvent", text: str) -> None:
        if event is event.WARNING:
            self.warn(text)
        elif event is event.NOT_STORED:
            self.warn(f"not recorded: {text}")
        elif event is event.LOG_MESSAGE and not self.events:
            self.console.detail("Log", text)
        elif event is event.STATE and self.events:
            self.console.detail("State", connection.state)

    def status(self, verb: str, text: str) -> None:
        self.console.status(verb, text)

    def progress(self, verb: str, share: float, text: str) -> None:
        self.console.progress(verb, share, text)

    def warn(self, text: str) -> None:
        self.console.warning(text)


def _print_event(console: Console, line: bytes) -> None:
    from coco_tui.wire.records import parse
    from coco_tui.wire.summary import summarize

    record = parse(line)
    if record.frame:
        console.detail("Sent" if record.direction == "c2s" else "Received", bytes(record.frame).decode())
    else:
        summary = summarize(record)
        console.detail("Event", f"{summary.title}  {summary.detail}")
