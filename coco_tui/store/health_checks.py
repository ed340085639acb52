"""Stores the status board's latest health check of each server."""

from coco_tui.contract.snapshot import Snapshot
from coco_tui.store.database import Database
from coco_tui.util.jsonvalue import Json, JsonObject, dumps, loads


class HealthCheckStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def reports(self) -> dict[int, JsonObject]:
        """Return the last report of each server, by its id."""
        rows = self._database.query("SELECT server_id, report FROM checkups")
        return {server_id: loads(report) for server_id, report in rows}

    def report(self, server_id: int) -> Json:
        return self._read("report", server_id)

    def changes(self, server_id: int) -> list[JsonObject]:
        return self._read("changes", server_id) or []

    def contract(self, server_id: int) -> Snapshot | None:
        """Return the contract from the last check that could read it."""
        document = self._read("contract", server_id)
        return document and Snapshot.from_json(document)

    def put_report(self, server_id: int, report: JsonObject) -> None:
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT INTO checkups (server_id, report) VALUES (?, ?) "
                "ON CONFLICT (server_id) DO UPDATE SET report = excluded.report",
                [server_id, dumps(report)],
            )

    def put(
        self,
        server_id: int,
        report: JsonObject,
        changes: list[JsonObject],
        contract: Snapshot,
        baseline: Snapshot,
    ) -> None:
        """Store a check's results. `baseline` becomes the announced contract if there is none yet."""
        documents = (report, changes, contract.to_json(), baseline.to_json())
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT INTO checkups VALUES (?, ?, ?, ?, ?) ON CONFLICT (server_id) DO UPDATE SET "
                "report = excluded.report, changes = excluded.changes, contract = excluded.contract, "
                "announced = coalesce(announced, excluded.announced)",
                [server_id, *map(dumps, documents)],
            )

    def unannounced(self, server_id: int) -> tuple[Snapshot, Snapshot] | None:
        """Return the last announced contract and the current one, if they differ."""
        rows = self._database.query(
            "SELECT announced, contract FROM checkups WHERE server_id = ? AND announced != contract",
            [server_id],
        )
        if not rows:
            return None
        before, after = (Snapshot.from_json(loads(text)) for text in rows[0])
        return before, after

    def announce(self, server_id: int, contract: Snapshot) -> None:
        with self._database.transaction() as connection:
            connection.execute(
                "UPDATE checkups SET announced = ? WHERE server_id = ?",
                [dumps(contract.to_json()), server_id],
            )

    def _read(self, column: str, server_id: int) -> Json:
        rows = self._database.query(f"SELECT {column} FROM checkups WHERE server_id = ?", [server_id])
        return loads(rows[0][0]) if rows and rows[0][0] else None
