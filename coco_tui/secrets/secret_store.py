"""Keeps secrets in the OS keyring or, where none answers, in a private file."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from coco_tui.errors import CocoError
from coco_tui.util import files, posix
from coco_tui.util.jsonvalue import as_object, dumps

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

FORMAT_VERSION = 1
KEYRING_TIMEOUT = 3.0
_SERVICE = "coco-tui"
# As many as a keyring deletes well within its time.
_DELETIONS_AT_ONCE = 20

T = TypeVar("T")


class NoKeyringError(CocoError):
    """A secret is in the OS keyring, which this session cannot reach."""


class LockedKeyringError(NoKeyringError):
    """There is a keyring, but it refuses or does not answer."""


class SecretStore:
    """Stores secrets by key. Any method may block for `KEYRING_TIMEOUT` seconds, so call it off the loop.

    The file overrides the keyring. A null in it marks a deleted secret that the keyring may still hold.
    """

    def __init__(self, file: Path, *, use_keyring: bool = True) -> None:
        self.file = file
        self._use_keyring = use_keyring
        self._is_absent = not use_keyring
        self._unanswered: threading.Thread | None = None

    def get(self, key: str) -> str | None:
        """Return a secret. Raise NoKeyringError if the file lacks it and the keyring cannot be asked."""
        if key in (in_file := self._read_file()):
            return in_file[key]
        value = self._ask_keyring(lambda keyring: keyring.get_password(_SERVICE, key))
        self._finish_deletions()
        return value

    def put(self, key: str, value: str) -> None:
        self.put_all({key: value})

    def put_all(self, values: Mapping[str, str]) -> None:
        if not values:
            return
        # Under the lock throughout, or another Coco could delete a new value in place of the old one.
        with self._editing() as in_file:
            for key, value in values.items():
                in_file[key] = value
                with suppress(NoKeyringError):
                    if self._ask_keyring(partial(_store, key, value)):
                        del in_file[key]

    def delete(self, key: str) -> bool:
        """Delete a secret. Return False if the keyring did not answer, and so keeps it until it next does."""
        with self._editing() as in_file:
            was_in_file = in_file.pop(key, None) is not None
            try:
                self._ask_keyring(partial(_remove, [key]))
            except NoKeyringError:
                if self._use_keyring:
                    in_file[key] = None
                return was_in_file
        self._finish_deletions()
        return True

    def location(self, key: str) -> str:
        """Describe where a secret is stored. This never blocks."""
        return f"the file {self.file} (no keyring answered)" if key in self._read_file() else "the OS keyring"

    def _finish_deletions(self) -> None:
        """Finish the deletions that the keyring missed."""
        if None not in self._read_file().values():
            return
        with suppress(CocoError), self._editing() as in_file:
            deleted = [key for key, value in in_file.items() if value is None][-_DELETIONS_AT_ONCE:]
            self._ask_keyring(partial(_remove, deleted))
            for key in deleted:
                del in_file[key]

    def _ask_keyring(self, question: "Callable[[KeyringBackend], T]") -> T:
        answers: list[T] = []

        def ask() -> None:
            # Backends raise whatever their bindings raise.
            with suppress(Exception):
                import keyring

                try:
                    answers.append(question(keyring.get_keyring()))
                except keyring.errors.NoKeyringError:
                    self._is_absent = True

        # While one question hangs, the next would too, and an import asks one for each server.
        if not self._is_absent and not (self._unanswered and self._unanswered.is_alive()):
            # A locked keyring waits for a prompt that nobody sees, so the thread must not outlast Coco.
            thread = threading.Thread(target=ask, daemon=True)
            thread.start()
            thread.join(KEYRING_TIMEOUT)
            if thread.is_alive():
                self._unanswered = thread
        if answers:
            return answers[0]
        if self._is_absent:
            hint = "Run Coco in the session that has it, or enter the secret again."
            raise NoKeyringError("a secret is kept in the OS keyring, and this session has none", hint)
        raise LockedKeyringError(
            "the OS keyring is locked, or does not answer", "Unlock it, or enter the secret again."
        )

    def _read_file(self) -> dict[str, str | None]:
        if not self.file.exists():
            return {}
        document = as_object(files.read_json(self.file))
        if document.get("version") != FORMAT_VERSION:
            raise CocoError(
                f"{self.file} is not a secrets file of this Coco", "Upgrade Coco, or move the file away."
            )
        return as_object(document.get("secrets"))

    @contextmanager
    def _editing(self) -> Iterator[dict[str, str | None]]:
        try:
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with posix.locked(self.file.parent):
                files.remove_temp_files(self.file)
                before = self._read_file()
                yield (secrets := dict(before))
                if secrets != before:
                    document = {"version": FORMAT_VERSION, "secrets": secrets}
                    files.write_atomically(self.file, [dumps(document).encode()])
        except OSError as error:
            raise CocoError(
                f"cannot write {self.file}: {error.strerror}", "Check the folder's permissions."
            ) from None


def _store(key: str, value: str, keyring: "KeyringBackend") -> bool:
    keyring.set_password(_SERVICE, key, value)
    return keyring.get_password(_SERVICE, key) == value


def _remove(keys: list[str], keyring: "KeyringBackend") -> None:
    for key in keys:
        if keyring.get_password(_SERVICE, key) is not None:
            keyring.delete_password(_SERVICE, key)
