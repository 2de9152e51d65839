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
from camel_rp.core.text import storable
from camel_rp.store import rows, schema
from camel_rp.store.reader import RunReader

_PAGE = 500
TALLY, CHECKED = "tally", "checked"
"""In `meta`: how far the checks of `generate` have come, and which of their marks outlast a curation."""
_SEQ = "(SELECT seq FROM conversations WHERE id = ?)"
CLEAR = f"DELETE FROM marks WHERE conversation = {_SEQ} AND name != '{BY_HAND}'"
INSERT = f"INSERT OR REPLACE INTO marks VALUES ({_SEQ}, ?, ?, ?, ?)"
REMOVE = f"DELETE FROM marks WHERE conversation = {_SEQ} AND name = ?"
_VERSION = f"SELECT stop_reason, turns, tokens FROM records WHERE conversation = {_SEQ}"


STALE = Mark("stale", True, None, "It has changed since it was curated. Curate the run again.")
UNCHECKED = Mark("unchecked", True, None, "The checks have not come to it yet. Run the generate command again.")
SURPLUS = Mark("surplus", True, None, "It passed once the target had been met. A higher --target takes it.")


class Marked(NamedTuple):
    """A conversation as it was when it was read, with its marks."""

    id: str
    version: tuple[str, int, int]
    marks: list[Mark]

    @classmethod
    def of(cls, record: Record, marks: list[Mark]) -> "Marked":
        tokens = record.usage.prompt_tokens + record.usage.completion_tokens
        return cls(record.id, (record.stop_reason, record.turns, tokens), marks)


def replace_marks(folder: Path, conversations: Sequence[Marked], filters: Json) -> None:
    """Replace all the marks of these conversations but a person's, and note the filters for the dataset card."""
    with _writing(folder) as db:
        db.execute("DELETE FROM meta WHERE name = ?", [TALLY])
        for start in range(0, len(conversations), _PAGE):
            with db:
                db.execute("BEGIN IMMEDIATE")
                for conversation in conversations[start : start + _PAGE]:
                    _replace(db, conversation)
        db.execute("INSERT OR REPLACE INTO meta VALUES ('curation', ?)", [rows.dumps(filters)])


def mark_by_hand(folder: Path, conversation: str, keep: bool | None, reason: str = "") -> None:
    """Keep or reject a conversation whatever its other marks say. None takes that back."""
    with _writing(folder) as db:
        if not db.execute(_VERSION, [conversation]).fetchone():
            raise UsageError(f"{folder} has no finished conversation {conversation!r}. See camel-rp show for the ids.")
        if keep is None:
            db.execute(REMOVE, [conversation, BY_HAND])
        else:
            db.execute(INSERT, [conversation, BY_HAND, not keep, None, storable(reason)])


def kept_by_hand(reader: RunReader) -> dict[str, bool]:
    """For each conversation that a person has marked, whether they kept it."""
    query = "SELECT id, rejects FROM marks JOIN conversations ON conversation = seq WHERE name = ?"
    return {conversation: not rejects for conversation, rejects in reader.db.execute(query, [BY_HAND]).fetchall()}


def marks_named(reader: RunReader, is_wanted: Callable[[str], bool]) -> dict[str, list[Mark]]:
    """By conversation."""
    found: dict[str, list[Mark]] = {}
    query = "SELECT id, name, rejects, score, reason FROM marks JOIN conversations ON conversation = seq"
    for conversation, name, rejects, score, reason in reader.db.execute(query):
        if is_wanted(name):
            found.setdefault(conversation, []).append(Mark(name, bool(rejects), score, reason))
    return found


def _replace(db: sqlite3.Connection, conversation: Marked) -> None:
    is_current = db.execute(_VERSION, [conversation.id]).fetchone() == conversation.version
    marks = conversation.marks if is_current else [STALE]
    db.execute(CLEAR, [conversation.id])
    db.executemany(INSERT, [(conversation.id, *mark) for mark in marks])


@contextmanager
def _writing(folder: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(schema.connect_reader(folder)) as db:
            db.execute("PRAGMA query_only = OFF")
            yield db
    except sqlite3.OperationalError as error:
        raise UsageError(f"Cannot write marks to {folder}: {error}. Check its permissions and free space.") from None
