"""The database's format. Entry N takes a file from version N to N + 1; a released entry never changes.

All of Coco's SQL must run on SQLite 3.26 without extensions: no RETURNING, no ON CONFLICT without its
columns, no JSON functions, and at most 999 parameters.
"""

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
        # Apart from the calls, so that a search reads no reply. Unlike a full-text index, it costs
        # little to write, finds any part of a word, and keeps nothing of a deleted call.
        """CREATE TABLE call_words (
            id INTEGER PRIMARY KEY REFERENCES calls ON DELETE CASCADE,
            server_id INTEGER NOT NULL,
            is_ascii INTEGER NOT NULL,
            words TEXT NOT NULL
        )""",
        "CREATE TABLE collections (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
        """CREATE TABLE saved_calls (
            collection_id INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
            position INTEGER NOT NULL,
            name TEXT NOT NULL,
            server_id INTEGER REFERENCES servers ON DELETE SET NULL,
            body TEXT NOT NULL,
            UNIQUE (collection_id, name)
        )""",
        "CREATE INDEX saved_calls_in_order ON saved_calls (collection_id, position)",
        # A snapshot's text is stored once, however often it is seen.
        """CREATE TABLE documents (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            hash TEXT NOT NULL UNIQUE,
            text TEXT NOT NULL
        )""",
        """CREATE TABLE pins (
            label TEXT PRIMARY KEY,
            at REAL NOT NULL,
            source TEXT NOT NULL,
            document_id INTEGER NOT NULL REFERENCES documents
        )""",
        """CREATE TABLE snapshots (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            server_id INTEGER NOT NULL REFERENCES servers ON DELETE CASCADE,
            at REAL NOT NULL,
            digest TEXT NOT NULL,
            client TEXT NOT NULL,
            document_id INTEGER NOT NULL REFERENCES documents
        )""",
        "CREATE INDEX snapshots_by_server ON snapshots (server_id, id)",
        "CREATE INDEX snapshots_by_document ON snapshots (document_id)",
        """CREATE TRIGGER forget_document AFTER DELETE ON snapshots BEGIN
            DELETE FROM documents WHERE id = old.document_id
                AND NOT EXISTS (SELECT 1 FROM snapshots WHERE document_id = old.document_id)
                AND NOT EXISTS (SELECT 1 FROM pins WHERE document_id = old.document_id);
        END""",
        # What the status board last saw of each server, as JSON. `announced` is the contract that its
        # exit code last reported.
        """CREATE TABLE checkups (
            server_id INTEGER PRIMARY KEY REFERENCES servers ON DELETE CASCADE,
            report TEXT NOT NULL,
            changes TEXT,
            contract TEXT,
            announced TEXT
        )""",
        # The gateway picks a search's id, so that a call can name it before it is written.
        """CREATE TABLE gateway_searches (
            id INTEGER NOT NULL UNIQUE,
            at REAL NOT NULL,
            request TEXT NOT NULL,
            found INTEGER NOT NULL
        )""",
        # `place` is the tool's among that search's results, from 1; null where it was not among them.
        """CREATE TABLE gateway_calls (
            server_id INTEGER NOT NULL REFERENCES servers ON DELETE CASCADE,
            at REAL NOT NULL,
            tool TEXT NOT NULL,
            status TEXT NOT NULL,
            elapsed REAL NOT NULL,
            is_direct INTEGER NOT NULL,
            search_id INTEGER,
            place INTEGER
        )""",
        "CREATE INDEX gateway_searches_by_age ON gateway_searches (at)",
        "CREATE INDEX gateway_calls_by_age ON gateway_calls (at)",
        "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    ),
    (
        # How many equal snapshots in a row this row stands for.
        "ALTER TABLE snapshots ADD COLUMN times INTEGER NOT NULL DEFAULT 1",
        # Keys in the secret store that may belong to no server, because a change was cut short.
        "CREATE TABLE loose_secrets (key TEXT PRIMARY KEY)",
    ),
    (
        # Names the entry of the secret store that holds what the call's masks stand for.
        "ALTER TABLE calls ADD COLUMN secret_key TEXT",
        """CREATE TRIGGER forget_call_secrets AFTER DELETE ON calls WHEN old.secret_key IS NOT NULL BEGIN
            INSERT OR IGNORE INTO loose_secrets VALUES (old.secret_key);
        END""",
    ),
    ("ALTER TABLE snapshots ADD COLUMN is_unattended INTEGER NOT NULL DEFAULT 0",),
    ("ALTER TABLE calls ADD COLUMN sends_null INTEGER NOT NULL DEFAULT 0",),
    (
        # What else the server said during the call, as a JSON object of texts.
        "ALTER TABLE calls ADD COLUMN output TEXT NOT NULL DEFAULT ''",
        # It holds all that a filter tests, so that filtering reads no reply.
        "CREATE INDEX calls_by_time ON calls (server_id, at, status, name)",
    ),
    ("ALTER TABLE calls ADD COLUMN is_masked INTEGER NOT NULL DEFAULT 0",),
)
