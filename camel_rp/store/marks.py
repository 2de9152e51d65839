"""Writing the marks that keep conversations out of exports. It takes no lock, so it works during a run."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.marks import BY_HAND, Mark
from camel_rp.core.records import Record
from camel_rp.store import rows, schema
from camel_rp.store.reader import RunReader
from camel_rp.text.strings import storable

TALLY, CHECKED = "tally", "checked"
"""In `meta`: the target and the key of the checks of `generate`, and which checks are in force."""
_SEQ = "(SELECT seq FROM conversations WHERE id = ?)"
CLEAR = f"DELETE FROM marks WHERE conversation = {_SEQ} AND name != '{BY_HAND}'"
INSERT = f"INSERT OR REPLACE INTO marks VALUES ({_SEQ}, ?, ?, ?, ?)"
REMOVE = f"DELETE FROM marks WHERE conversation = {_SEQ} AND name = ?"
HOLD = f"""INSERT OR IGNORE INTO marks SELECT * FROM (VALUES (?, ?, ?, ?, ?))
           WHERE (SELECT json_array_length(value, '$.by_curate') FROM meta WHERE name = '{CHECKED}')"""
"""Adds a mark, if a check of `curate` is in force."""
_ENDED = "conversations JOIN records ON conversation = seq"

Version = tuple[str, int, int]


STALE = Mark("stale", True, None, "It has changed since it was curated. Curate the run again.")
UNCHECKED = Mark("unchecked", True, None, "The checks have not come to it yet. Run the generate command again.")
UNCURATED = UNCHECKED._replace(reason="An earlier check has not seen it. Curate the run again with that check.")
SURPLUS = Mark("surplus", True, None, "It passed once the target had been met. A higher --target takes it.")
NOT_BEST = Mark("beyond_best", True, None, "It passed, and is not among the best. A higher --best takes it.")
GROUP = "group"
"""The name of a mark that rejects nothing. Its reason names the conversation's group."""


class Marked(NamedTuple):
    """A conversation as it was when it was read, with its marks."""

    id: str
    version: Version
    marks: list[Mark]

    @classmethod
    def of(cls, record: Record, marks: list[Mark]) -> "Marked":
        return cls(record.id, version_of(record), marks)


def version_of(record: Record) -> Version:
    """A summary of a record that changes if the conversation goes on."""
    return record.stop_reason, record.turns, record.usage.prompt_tokens + record.usage.completion_tokens


def key_of_checks(reader: RunReader) -> str:
    """Of the checks of `generate`, if the stored marks are theirs."""
    return str((reader.meta(TALLY) or {}).get("key", ""))


def versions(reader: RunReader) -> dict[str, Version]:
    """The `version_of` each finished conversation, by id."""
    return {row[0]: row[1:] for row in reader.db.execute(f"SELECT id, stop_reason, turns, tokens FROM {_ENDED}")}


def replace_marks(folder: Path, conversations: Sequence[Marked], filters: Json, in_force: Json | None = None) -> None:
    """Replace all the marks of these conversations but a person's, and note the filters for the dataset card.

    It is one transaction, so that no conversation of a live run ends unseen between the marks and the notes.
    """
    by_id, notes = {each.id: each for each in conversations}, {"curation": filters, CHECKED: in_force}
    with _writing(folder) as db, db:
        db.execute("BEGIN IMMEDIATE")
        db.execute("UPDATE meta SET value = json_remove(value, '$.key') WHERE name = ?", [TALLY])
        db.executemany(
            "INSERT OR REPLACE INTO meta VALUES (?, ?)", [(n, rows.dumps(v)) for n, v in notes.items() if v is not None]
        )
        has_marks = {seq for [seq] in db.execute("SELECT conversation FROM marks")}
        for row in db.execute(f"SELECT seq, id, stop_reason, turns, tokens FROM {_ENDED}"):
            seq, marked = row[0], by_id.get(row[1])
            if not marked:
                db.execute(HOLD, [seq, *UNCURATED])
                continue
            if seq in has_marks:
                db.execute(CLEAR, [marked.id])
            for mark in marked.marks if marked.version == row[2:] else [STALE]:
                db.execute(INSERT, [marked.id, *mark])


def mark_by_hand(folder: Path, conversation: str, keep: bool | None, reason: str = "") -> None:
    """Keep or reject a conversation whatever its other marks say. None takes that back."""
    with _writing(folder) as db:
        if not db.execute(f"SELECT 1 FROM {_ENDED} WHERE id = ?", [conversation]).fetchone():
            raise UsageError(f"{folder} has no finished conversation {conversation!r}. See camel-rp show for the ids.")
        if keep is None:
            db.execute(REMOVE, [conversation, BY_HAND])
        else:
            db.execute(INSERT, [conversation, BY_HAND, not keep, None, storable(reason)])


def note(folder: Path, name: str, value: str) -> None:
    with _writing(folder) as db:
        db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", [name, rows.dumps(value)])


def kept_by_hand(reader: RunReader) -> dict[str, bool]:
    """For each conversation that a person has marked, whether they kept it."""
    query = "SELECT id, rejects FROM marks JOIN conversations ON conversation = seq WHERE name = ?"
    return {conversation: not rejects for conversation, rejects in reader.db.execute(query, [BY_HAND]).fetchall()}


def left_out(reader: RunReader) -> dict[str, str]:
    """For each conversation that a check has rejected, the name of such a mark."""
    query = "SELECT id, name FROM marks JOIN conversations ON conversation = seq WHERE rejects AND name NOT IN (?, ?)"
    return dict(reader.db.execute(query, [STALE.name, UNCHECKED.name]))


def marks_named(reader: RunReader, is_wanted: Callable[[str], bool]) -> dict[str, list[Mark]]:
    """The marks whose names are wanted, by conversation."""
    found: dict[str, list[Mark]] = {}
    query = "SELECT id, name, rejects, score, reason FROM marks JOIN conversations ON conversation = seq"
    for conversation, name, rejects, score, reason in reader.db.execute(query):
        if is_wanted(name):
            found.setdefault(conversation, []).append(Mark(name, bool(rejects), score, reason))
    return found


@contextmanager
def _writing(folder: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(schema.connect_reader(folder)) as db:
            db.execute("PRAGMA query_only = OFF")
            yield db
    except sqlite3.OperationalError as error:
        raise UsageError(f"Cannot write marks to {folder}: {error}. Check its permissions and free space.") from None
