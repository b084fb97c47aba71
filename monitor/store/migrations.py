"""The database's layout, as numbered steps. A released step never changes; add another."""

# `time`, `start` and `end` are event times in microseconds; `*_at` are Unix seconds on our clock.
MIGRATIONS = (
    """
    CREATE TABLE facts (name TEXT PRIMARY KEY, value BLOB NOT NULL);
    CREATE TABLE assets (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, model TEXT NOT NULL);
    CREATE TABLE layouts (
        id INTEGER PRIMARY KEY, model TEXT NOT NULL, version INTEGER NOT NULL, threshold REAL NOT NULL,
        schema TEXT NOT NULL
    );
    CREATE TABLE records (
        id INTEGER PRIMARY KEY, asset INTEGER NOT NULL, time INTEGER NOT NULL, layout INTEGER NOT NULL,
        score REAL, alarm INTEGER NOT NULL, state INTEGER NOT NULL, reason TEXT NOT NULL, data BLOB NOT NULL
    );
    CREATE TABLE arrivals (first_record INTEGER PRIMARY KEY, stored_at REAL NOT NULL);
    CREATE TABLE engine_state (id INTEGER PRIMARY KEY, model TEXT NOT NULL, data BLOB NOT NULL);
    CREATE TABLE receipts (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE alarms (
        id INTEGER PRIMARY KEY AUTOINCREMENT, asset INTEGER NOT NULL,
        kind TEXT NOT NULL DEFAULT 'alarm' CHECK (kind IN ('alarm', 'missed')),
        start INTEGER NOT NULL, end INTEGER, first_record INTEGER, last_record INTEGER,
        score REAL, reason TEXT NOT NULL, shelved INTEGER NOT NULL DEFAULT 0, acknowledged_at REAL,
        verdict TEXT CHECK (verdict IN ('confirmed', 'dismissed')), judged_at REAL,
        note TEXT NOT NULL DEFAULT ''
    );
    CREATE INDEX alarms_by_asset ON alarms (asset, id);
    CREATE INDEX active_alarms ON alarms (asset) WHERE end IS NULL;
    CREATE INDEX judged_alarms ON alarms (judged_at) WHERE verdict IS NOT NULL;
    CREATE TABLE shelves (asset INTEGER PRIMARY KEY, ends_at REAL NOT NULL, reason TEXT NOT NULL);
    CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT NOT NULL, payload BLOB NOT NULL);
    CREATE TABLE retrainings (
        id INTEGER PRIMARY KEY, model TEXT NOT NULL, finished_at REAL NOT NULL, next_due_at REAL,
        outcome TEXT NOT NULL CHECK (outcome IN ('promoted', 'refused', 'too_little_evidence', 'failed')),
        version INTEGER, summary TEXT NOT NULL, figures TEXT NOT NULL
    );
    """,
)
