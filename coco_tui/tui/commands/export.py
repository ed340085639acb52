"""Handles the actions that export a server's snapshot, log and history, or import a collection."""

from collections.abc import Callable, Iterator

from coco_tui.client.manager import ManagedServer
from coco_tui.errors import CocoError
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dispatch import action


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

        offer_file(self._host, self._name(".log.jsonl"), self._server.export_log)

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
