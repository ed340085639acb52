"""The database's format. Entry N takes a file from version N to N + 1; a released entry never changes."""

MIGRATIONS = (
    (
        """CREATE TABLE servers (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            name TEXT NOT NULL UNIQUE,
            reported_name TEXT NOT NULL DEFAULT '',
            spec TEXT NOT NULL,
            secret_key TEXT NOT NULL
        )""",
        """CREATE TABLE calls (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            server_id INTEGER NOT NULL REFERENCES servers ON DELETE CASCADE,
            at REAL NOT NULL,
            method TEXT NOT NULL,
            name TEXT NOT NULL,
            status TEXT NOT NULL,
            elapsed REAL NOT NULL,
            failure TEXT NOT NULL,
            arguments TEXT NOT NULL,
            reply BLOB NOT NULL
        )""",
        "CREATE INDEX calls_by_server ON calls (server_id, id)",
        """CREATE TABLE snapshots (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            server_id INTEGER NOT NULL REFERENCES servers ON DELETE CASCADE,
            at REAL NOT NULL,
            digest TEXT NOT NULL,
            document TEXT NOT NULL
        )""",
        "CREATE INDEX snapshots_by_server ON snapshots (server_id, id)",
        "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    ),
)
