"""Handles the actions that export a server's snapshot, log and history, or import a collection."""

import os
from collections.abc import Callable, Iterator

from coco_tui.client.connection import LONG_FRAME
from coco_tui.client.manager import ManagedServer
from coco_tui.errors import CocoError
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dispatch import action
from coco_tui.util import posix

_BLOCK = 2**20


class ExportCommands:
    """The export and import actions of one server."""

    def __init__(self, host: Host, server: ManagedServer, show_collection: Callable[[str], None]) -> None:
        self._host = host
        self._server = server
        self._show_collection = show_collection

    def _name(self, suffix: str) -> str:
        from coco_tui.tui.system.save_files import safe_name

        return safe_name(self._server.label, suffix)

    @action("export_snapshot")
    def action_export_snapshot(self) -> None:
        from coco_tui.tui.system.save_files import save_json

        snapshot = self._server.snapshot() if self._server.is_connected else self._server.load_last_snapshot()
        if snapshot is None:
            raise CocoError("There is no snapshot yet", "Connect first.")
        if missing := snapshot.missing_lists():
            raise CocoError(
                f"The snapshot would lack its {', '.join(missing)}",
                "Export it once every list has been read.",
            )
        save_json(self._host, self._name(".snapshot.json"), snapshot.to_json)

    @action("export_log")
    def action_export_log(self) -> None:
        from coco_tui.tui.dialogs.saving import offer_file

        log = self._server.log
        offer_file(
            self._host,
            self._name(".log.jsonl"),
            lambda: _blocks(log.flush(), self._server.masker.strict.json),
        )

    @action("export_history")
    def action_export_history(self) -> None:
        from coco_tui.client.history import json_lines
        from coco_tui.tui.dialogs.saving import offer_file

        calls, server_id = self._host.store.calls, self._server.saved.id

        def content() -> Iterator[bytes]:
            yield from json_lines(calls, reversed(calls.ids(server_id)))

        offer_file(self._host, self._name(".history.jsonl"), content)

    @action("import_collection")
    def action_import_collection(self) -> None:
        from coco_tui.tui.dialogs.collecting import import_collection

        import_collection(self._host, self._show_collection)


def _blocks(descriptor: int | None, mask: Callable[[bytes], bytes]) -> Iterator[bytes]:
    """Return the file's present content in blocks, which a thread can read while the log changes."""
    if descriptor is None:
        return iter(())
    own, size = os.dup(descriptor), os.fstat(descriptor).st_size

    def read() -> Iterator[bytes]:
        try:
            begun: list[bytes] = []
            for start in range(0, size, _BLOCK):
                whole, end, rest = posix.read_at(own, min(_BLOCK, size - start), start).rpartition(b"\n")
                if end:
                    lines, begun = b"".join([*begun, whole]).split(b"\n"), []
                    yield b"\n".join(mask(line) if len(line) > LONG_FRAME else line for line in lines) + end
                begun.append(rest)
            yield b"".join(begun)
        finally:
            os.close(own)

    return read()
