"""Stores small preferences, such as the theme and the sizes of panes."""

from coco_tui.store import drafts
from coco_tui.store.database import Database
from coco_tui.util.jsonvalue import Json, JsonObject, dumps, loads


class SettingsStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> JsonObject:
        rows = self._database.query(
            "SELECT key, value FROM settings WHERE key NOT GLOB ?", [f"{drafts.PREFIX}*"]
        )
        return {key: loads(value) for key, value in rows}

    def put(self, key: str, value: Json) -> None:
        with self._database.transaction() as connection:
            connection.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", [key, dumps(value)])
