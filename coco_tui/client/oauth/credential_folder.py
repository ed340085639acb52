"""The empty folder that stands for a server's stored credentials, so that no keyring need be asked."""

import hashlib
import os
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from coco_tui.util import paths

if TYPE_CHECKING:
    from coco_tui.secrets.secret_store import SecretStore


class CredentialFolder:
    """It is locked while the credentials change, and its time says when they last did."""

    def __init__(self, store: "SecretStore | None", url: str) -> None:
        """Without a `store`, the credentials are in the user's own."""
        self.key = f"oauth-{hashlib.sha256(url.encode(errors='replace')).hexdigest()[:32]}"
        self.path = (store.file if store else paths.secrets_file()).parent / "locks" / self.key

    @property
    def changed_at(self) -> int:
        """When any Coco last wrote or deleted the credentials, or 0 if there never were any."""
        try:
            return os.stat(self.path).st_mtime_ns
        except OSError:
            return 0

    def note_change(self) -> None:
        with suppress(OSError):
            os.utime(self.path, ns=(time.time_ns(),) * 2)
