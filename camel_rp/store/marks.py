"""Writing the marks that keep conversations out of exports. It takes no lock, so it works during a run."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.records import Record
from camel_rp.core.text import storable
from camel_rp.store import rows, schema
from camel_rp.store.reader import BY_HAND, RunReader

UNSCORED = "unscored: "
_TURN = re.compile(r"Turn ([1-9]\d{0,5}): ")
_PAGE = 500
_STALE, _STALE_REASON = "stale", "It has changed since it was curated. Curate the run again."
_SEQ = "(SELECT seq FROM conversations WHERE id = ?)"
_CLEAR = f"DELETE FROM marks WHERE conversation = {_SEQ} AND name != '{BY_HAND}'"
_INSERT = f"INSERT OR REPLACE INTO marks VALUES ({_SEQ}, ?, ?, ?, ?)"
_VERSION = f"SELECT stop_reason, turns, tokens FROM records WHERE conversation = {_SEQ}"


class Mark(NamedTuple):
    name: str
    rejects: bool
    score: float | None
    reason: str
    """It begins with `Turn N: ` if it names the first bad turn, and with `unscored: ` if the check gave no result."""

    @property
    def bad_turn(self) -> int | None:
        return int(found[1]) if (found := _TURN.match(self.reason)) else None

    @property
    def is_unscored(self) -> bool:
        return self.reason.startswith(UNSCORED)


def at_turn(turn: int | None, reason: str) -> str:
    return f"Turn {turn}: {reason}" if turn else reason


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
            db.execute(f"DELETE FROM marks WHERE conversation = {_SEQ} AND name = ?", [conversation, BY_HAND])
        else:
            db.execute(_INSERT, [conversation, BY_HAND, not keep, None, storable(reason)])


def kept_by_hand(reader: RunReader) -> dict[str, bool]:
    """For each conversation that a person has marked, whether they kept it."""
    query = "SELECT id, rejects FROM marks JOIN conversations ON conversation = seq WHERE name = ?"
    return {conversation: not rejects for conversation, rejects in reader.db.execute(query, [BY_HAND]).fetchall()}


def _replace(db: sqlite3.Connection, conversation: Marked) -> None:
    is_current = db.execute(_VERSION, [conversation.id]).fetchone() == conversation.version
    marks = conversation.marks if is_current else [Mark(_STALE, True, None, _STALE_REASON)]
    db.execute(_CLEAR, [conversation.id])
    db.executemany(_INSERT, [(conversation.id, *mark) for mark in marks])


@contextmanager
def _writing(folder: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(schema.connect_reader(folder)) as db:
            db.execute("PRAGMA query_only = OFF")
            yield db
    except sqlite3.OperationalError as error:
        raise UsageError(f"Cannot write marks to {folder}: {error}. Check its permissions and free space.") from None
