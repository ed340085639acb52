"""Keeps secrets in the OS keyring or, where none answers, in a private file."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from coco_tui import files, posix
from coco_tui.errors import CocoError
from coco_tui.jsonvalue import as_object, dumps

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

FORMAT_VERSION = 1
KEYRING_PATIENCE = 3.0
_SERVICE = "coco-tui"

T = TypeVar("T")


class NoKeyringError(CocoError):
    pass


class SecretStore:
    """Every method may block for `KEYRING_PATIENCE` seconds, so event loops call them in a thread."""

    def __init__(self, file: Path, *, use_keyring: bool = True) -> None:
        self.file = file
        self._use_keyring = use_keyring
        self._unanswered: threading.Thread | None = None

    def get(self, key: str) -> str | None:
        """Raises NoKeyringError where the file lacks the key and the keyring cannot be asked."""
        if (value := self._read_file().get(key)) is not None:
            return value
        return self._ask_keyring(lambda keyring: keyring.get_password(_SERVICE, key))

    def put(self, key: str, value: str) -> None:
        def store(keyring: "KeyringBackend") -> bool:
            keyring.set_password(_SERVICE, key, value)
            return keyring.get_password(_SERVICE, key) == value

        in_keyring = False
        with suppress(NoKeyringError):
            in_keyring = self._ask_keyring(store)
        self._update_file(key, None if in_keyring else value)

    def delete(self, key: str) -> bool:
        """False where the secret may be left in a keyring that did not answer."""

        def remove(keyring: "KeyringBackend") -> None:
            if keyring.get_password(_SERVICE, key) is not None:
                keyring.delete_password(_SERVICE, key)

        was_in_file = key in self._read_file()
        self._update_file(key, None)
        try:
            self._ask_keyring(remove)
        except NoKeyringError:
            return was_in_file
        return True

    def whereabouts(self, key: str) -> str:
        """Where a stored secret is, in words. Never blocks."""
        return f"the file {self.file} (no keyring answered)" if key in self._read_file() else "the OS keyring"

    def _ask_keyring(self, question: "Callable[[KeyringBackend], T]") -> T:
        answers: list[T] = []

        def ask() -> None:
            # Backends raise whatever their bindings raise.
            with suppress(Exception):
                import keyring

                answers.append(question(keyring.get_keyring()))

        # While one question hangs, the next would too, and an import asks one for each server.
        if self._use_keyring and not (self._unanswered and self._unanswered.is_alive()):
            # A locked keyring waits for a prompt that nobody sees, so the thread must not outlast Coco.
            thread = threading.Thread(target=ask, daemon=True)
            thread.start()
            thread.join(KEYRING_PATIENCE)
            if thread.is_alive():
                self._unanswered = thread
        if not answers:
            raise NoKeyringError("the keyring is locked or absent", "Unlock it, or enter the secret again.")
        return answers[0]

    def _read_file(self) -> dict[str, str]:
        if not self.file.exists():
            return {}
        document = as_object(files.read_json(self.file))
        if document.get("version") != FORMAT_VERSION:
            raise CocoError(
                f"{self.file} is not a secrets file of this Coco", "Upgrade Coco, or move the file away."
            )
        return as_object(document.get("secrets"))

    def _update_file(self, key: str, value: str | None) -> None:
        if value is None and key not in self._read_file():
            return
        try:
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with posix.locked(self.file.parent):
                secrets = self._read_file()
                if value is None:
                    secrets.pop(key, None)
                else:
                    secrets[key] = value
                document = {"version": FORMAT_VERSION, "secrets": secrets}
                files.write_atomically(self.file, [dumps(document, indent=2).encode()])
        except OSError as error:
            raise CocoError(
                f"cannot write {self.file}: {error.strerror}", "Check the folder's permissions."
            ) from None
