"""The files of a run folder, and the numbered formats of its database."""

import os
import sqlite3
from pathlib import Path

from camel_rp.core.errors import UsageError

DATABASE = "run.sqlite"
LOG = f"{DATABASE}-wal"
TRANSCRIPTS = "conversations.jsonl"
WORKSPACES = "workspace"
INDEXES = "documents"
SIDE_RUNS = "curation"
LOCK = "run.lock"

_APPLICATION_ID = 0x43414D4C
_BUSY_SECONDS = 30

# A released migration is never edited: a change of format is a new entry.
_MIGRATIONS = [
    """
    CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE totals (kind TEXT, name TEXT, value INTEGER NOT NULL, PRIMARY KEY (kind, name)) WITHOUT ROWID;
    CREATE TABLE conversations (
        seq INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        row_id TEXT NOT NULL,
        task TEXT NOT NULL,
        parent TEXT NOT NULL DEFAULT ''
    );
    CREATE INDEX forks_by_parent ON conversations (parent) WHERE parent != '';
    CREATE TABLE fork_setups (conversation INTEGER PRIMARY KEY REFERENCES conversations, setup TEXT NOT NULL);
    CREATE TABLE records (
        conversation INTEGER PRIMARY KEY REFERENCES conversations,
        stop_reason TEXT NOT NULL,
        turns INTEGER NOT NULL,
        tokens INTEGER NOT NULL,
        cost REAL,
        repairs INTEGER NOT NULL,
        reopen_from INTEGER NOT NULL,
        stale INTEGER NOT NULL DEFAULT 0,
        record TEXT NOT NULL
    );
    CREATE TABLE steps (
        id INTEGER PRIMARY KEY,
        conversation INTEGER NOT NULL REFERENCES conversations,
        number INTEGER NOT NULL,
        superseded INTEGER NOT NULL DEFAULT 0,
        inherited TEXT NOT NULL,
        kind TEXT NOT NULL,
        agent TEXT NOT NULL,
        key TEXT NOT NULL,
        model TEXT NOT NULL,
        started REAL NOT NULL,
        seconds REAL NOT NULL,
        prompt_tokens INTEGER NOT NULL,
        completion_tokens INTEGER NOT NULL,
        cost REAL,
        request TEXT NOT NULL,
        text TEXT,
        detail TEXT NOT NULL
    );
    CREATE INDEX steps_by_conversation ON steps (conversation, number);
    CREATE TABLE verdicts (
        step INTEGER PRIMARY KEY REFERENCES steps,
        role TEXT NOT NULL,
        note TEXT NOT NULL,
        fault TEXT NOT NULL,
        detail TEXT NOT NULL,
        done INTEGER NOT NULL,
        head TEXT NOT NULL,
        start INTEGER NOT NULL,
        stop INTEGER NOT NULL
    );
    CREATE TABLE marks (
        conversation INTEGER NOT NULL REFERENCES conversations,
        name TEXT NOT NULL,
        rejects INTEGER NOT NULL,
        score REAL,
        reason TEXT NOT NULL,
        PRIMARY KEY (conversation, name)
    ) WITHOUT ROWID;
    CREATE TRIGGER count_score AFTER INSERT ON marks WHEN NEW.name = 'judge' AND NEW.score IS NOT NULL BEGIN
        INSERT INTO totals VALUES ('score', CAST(NEW.score AS INTEGER), 1) ON CONFLICT DO UPDATE SET value = value + 1;
    END;
    CREATE TRIGGER discount_score AFTER DELETE ON marks WHEN OLD.name = 'judge' AND OLD.score IS NOT NULL BEGIN
        UPDATE totals SET value = value - 1 WHERE kind = 'score' AND name = CAST(CAST(OLD.score AS INTEGER) AS TEXT);
    END;
    -- Marks expire in the very transaction that replaces their record.
    CREATE TRIGGER expire_marks BEFORE INSERT ON records
    WHEN EXISTS (SELECT 1 FROM records WHERE conversation = NEW.conversation AND record != NEW.record)
    BEGIN
        INSERT OR REPLACE INTO marks
        SELECT conversation, 'stale', 1, NULL, 'It has changed since it was curated. Curate the run again.'
        FROM marks WHERE conversation = NEW.conversation AND name != 'by_hand' LIMIT 1;
        DELETE FROM marks WHERE conversation = NEW.conversation AND name NOT IN ('by_hand', 'stale');
        UPDATE marks SET reason = 'Marked before the conversation changed. '
                                  || replace(reason, 'Marked before the conversation changed. ', '')
        WHERE conversation = NEW.conversation AND name = 'by_hand';
    END;
    """,
    # A request may refer to any part of the one before it, and the lines of records gain fields.
    """
    CREATE TABLE embeddings (key TEXT PRIMARY KEY, vectors TEXT NOT NULL);
    INSERT OR REPLACE INTO meta SELECT 'transcripts_outdated', 'true' FROM records LIMIT 1;
    """,
    """
    CREATE TABLE batches (
        tag TEXT PRIMARY KEY,
        address TEXT NOT NULL,
        model TEXT NOT NULL,
        calls INTEGER NOT NULL,
        size INTEGER NOT NULL,
        sent_at REAL NOT NULL,
        file_id TEXT NOT NULL,
        id TEXT NOT NULL,
        status TEXT NOT NULL
    );
    CREATE TABLE batched_calls (
        conversation TEXT NOT NULL UNIQUE,
        batch TEXT NOT NULL,
        key TEXT NOT NULL,
        form TEXT NOT NULL,
        reserved REAL NOT NULL,
        failures INTEGER NOT NULL,
        outcome TEXT NOT NULL,
        status INTEGER NOT NULL,
        body TEXT NOT NULL
    );
    """,
    # A request may refer to a part of a step's text, a kept reply may have a flaw, and records gain fields.
    """
    INSERT OR REPLACE INTO meta SELECT 'transcripts_outdated', 'true' FROM records LIMIT 1;
    """,
]
FORMAT = len(_MIGRATIONS)


def connect_writer(folder: Path) -> sqlite3.Connection:
    """Open the database at the current format. The caller holds the folder's lock."""
    db = sqlite3.connect(folder / DATABASE, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    version = _checked_format(db, folder)
    db.executescript(
        "PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "PRAGMA journal_size_limit = 16000000;"
    )
    for number, script in enumerate(_MIGRATIONS[version:], version + 1):
        db.executescript(
            f"BEGIN; {script} PRAGMA user_version = {number}; PRAGMA application_id = {_APPLICATION_ID}; COMMIT;"
        )
    return db


def connect_reader(folder: Path) -> sqlite3.Connection:
    path = folder / DATABASE
    if not path.is_file():
        meant = folder.parent if (folder.parent / DATABASE).is_file() else "one that camel-rp run or generate made"
        raise UsageError(f"{folder} is not a run folder: it has no {DATABASE}. Name {meant}.")
    # A write-ahead log needs files beside the database, which a read-only copy of a folder cannot have.
    is_frozen = not os.access(folder, os.W_OK) and not path.with_name(LOG).exists()
    address = f"{path.resolve().as_uri()}?{'immutable=1' if is_frozen else 'mode=rw'}"
    db = sqlite3.connect(address, _BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
    if not _checked_format(db, folder):
        db.close()
        raise UsageError(f"The run in {folder} has not begun. Start it with camel-rp generate.")
    db.execute("PRAGMA query_only = ON")
    return db


def _checked_format(db: sqlite3.Connection, folder: Path) -> int:
    try:
        version, application, tables = db.execute(
            "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_user_version, pragma_application_id"
        ).fetchone()
    except sqlite3.OperationalError:
        db.close()
        raise
    except sqlite3.DatabaseError as error:
        db.close()
        raise damaged(folder, error) from None
    if version > FORMAT:
        problem = (
            f"has format {version}, from a newer version of camel-rp; this one reads up to format {FORMAT}."
            " Upgrade with: pip install --upgrade camel-rp"
        )
    elif tables and application != _APPLICATION_ID:
        problem = "was not made by camel-rp. Use another folder."
    else:
        return int(version)
    db.close()
    raise UsageError(f"{folder / DATABASE} {problem}")


def damaged(folder: Path, error: sqlite3.DatabaseError | str) -> UsageError:
    return UsageError(
        f"{folder / DATABASE} is damaged ({error}). Restore it from a copy, with its {LOG} if it had one,"
        " or use another folder."
    )
