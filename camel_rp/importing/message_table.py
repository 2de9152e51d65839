"""Rows that each hold one message, gathered into conversations."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from math import isfinite
from typing import Any

import orjson

from camel_rp.core.backend import Json
from camel_rp.core.given import THREAD_COLUMNS
from camel_rp.importing.incoming import text, unix_time
from camel_rp.importing.messages import role_of
from camel_rp.sources.taskfile.origin import Unreadable

_NUMBERINGS = (
    *("turn", "turn_index", "turn_idx", "turn_number", "turn_no", "turn_id", "message_index", "message_number"),
    *("position", "sequence", "seq", "order", "index", "idx"),
)
_TIMES = ("timestamp", "created_at")
_NO_THREAD = ("tool_call_id", "message_id", "parent_id", "parent_message_id", "speaker_id", "sender_id", "turn_id")
_OPENERS = {"system": 0, "user": 1}
_NO_ID = b"{}"
_THREADS = "SELECT thread, min(rowid), max(rowid) FROM messages WHERE thread NOT NULL GROUP BY thread ORDER BY 2"


class MessageTable:
    """Holds the messages on disk until the table ends, since those of one conversation may be far apart."""

    def __init__(self, scratch: sqlite3.Connection) -> None:
        self._db = scratch
        self._db.executescript(
            "CREATE TABLE messages (thread BLOB, place TEXT, message BLOB);"
            "CREATE INDEX messages_by_thread ON messages (thread);"
        )
        self._thread = b""
        """That of the last message."""

    def __bool__(self) -> bool:
        return bool(self._thread)

    @property
    def has_ids(self) -> bool:
        return self._thread not in (b"", _NO_ID)

    def add(self, place: str, message: Json) -> None:
        """A message without an id belongs with the one above it, as under a merged cell."""
        ids = {name: message[name] for name in THREAD_COLUMNS if message.get(name) not in (None, "")}
        self._thread = orjson.dumps(ids) if ids else self._thread or _NO_ID
        self._db.execute("INSERT INTO messages VALUES (?, ?, ?)", [self._thread, place, orjson.dumps(message)])

    def add_gap(self, place: str, fault: Unreadable) -> None:
        self._db.execute("INSERT INTO messages VALUES (NULL, ?, ?)", [place, str(fault)])

    def take(self) -> Iterator[tuple[str, Json | Unreadable]]:
        """Each conversation as a row, with the place where it begins. The table is then empty."""
        if self._thread == _NO_ID and (fault := self._look_for_ids()):
            yield fault
        else:
            yield from (self._conversation(*found) for found in self._db.execute(_THREADS))
        self._db.execute("DELETE FROM messages")
        self._thread = b""

    def _conversation(self, thread: bytes, first: int, last: int) -> tuple[str, Json | Unreadable]:
        # A row that cannot be read may be a message of any conversation that it stands in or beside.
        query = """SELECT place, message FROM messages WHERE thread IS NULL AND rowid BETWEEN ? AND ? LIMIT 1"""
        if gap := self._db.execute(query, [first - 1, last + 1]).fetchone():
            return gap[0], Unreadable(gap[1])
        rows = self._db.execute("SELECT place, message FROM messages WHERE thread = ? ORDER BY rowid", [thread])
        places, messages = zip(*rows, strict=True)
        return places[0], {"messages": _in_order(list(map(orjson.loads, messages))), **orjson.loads(thread)}

    def _look_for_ids(self) -> tuple[str, Unreadable] | None:
        """Group by `id` if its values repeat. If another `_id` column's do, return a fault that asks the user."""
        query = "SELECT place, message FROM messages WHERE thread NOT NULL ORDER BY rowid LIMIT 1"
        place, first = self._db.execute(query).fetchone()
        names = [name for name in orjson.loads(first) if name.endswith("_id") and name not in _NO_THREAD]
        for name in ["id"] * ("id" in orjson.loads(first)) + names:
            query = """SELECT count(DISTINCT value), count(value), count(*) FROM messages
                       LEFT JOIN json_each(CAST(message AS TEXT)) ON key = ? AND value != '' WHERE thread NOT NULL"""
            distinct, filled, rows = self._db.execute(query, [name]).fetchone()
            if not 1 < distinct <= filled / 2 or filled < rows:
                continue
            if name != "id":
                remedy = "Name the column that tells them apart conversation_id."
                return place, Unreadable(f"its messages may be of several conversations ({name[:40]!r}). {remedy}")
            thread = "CAST(json_object('conversation_id', json_extract(CAST(message AS TEXT), '$.id')) AS BLOB)"
            self._db.execute(f"UPDATE messages SET thread = {thread} WHERE thread NOT NULL")
            break
        return None


def _in_order(messages: list[Json]) -> list[Json]:
    """The messages, sorted by any numbering and time that all of them have. In a tie, the user is first."""
    numberings = ([_number(message.get(name)) for message in messages] for name in _NUMBERINGS if name in messages[0])
    times = ([unix_time(message.get(name)) or None for message in messages] for name in _TIMES if name in messages[0])
    keys = list(zip(*(column for column in (*numberings, *times) if None not in column), strict=True))
    if keys == sorted(keys):
        return messages
    ranked = sorted(zip(keys, messages, strict=True), key=lambda pair: (pair[0], _OPENERS.get(role_of(pair[1]), 2)))
    return [message for _, message in ranked]


def _number(cell: Any) -> float | None:
    with suppress(ValueError):
        return number if isfinite(number := float(text(cell))) else None
    return None
