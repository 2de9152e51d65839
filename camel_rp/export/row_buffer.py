"""Rows parked on disk, so that a split is exact while memory stays flat."""

import sqlite3
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import orjson

from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.requests import digest

_SIDE = {"train": "draw > :last_test", "test": "draw <= :last_test"}


class RowBuffer:
    def __init__(self, path: Path, seed: int) -> None:
        self._seed = seed
        self._last_test = ""
        self._db = sqlite3.connect(path)
        self._db.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
            "CREATE TABLE rows (draw TEXT, width INTEGER, is_free INTEGER, row BLOB);"
        )

    def close(self) -> None:
        self._db.close()

    def add(self, task: str, row: Json) -> None:
        draw = digest(self._seed, task.casefold().split())
        data = orjson.dumps(row)
        is_free = b'"tool_calls":[' in data or any("name" in message for message in row.get("messages", ()))
        width = sum(value != [] for value in row.values()) + is_free
        self._db.execute("INSERT INTO rows VALUES (?, ?, ?, ?)", [draw, width, is_free, data])

    def split(self, test_size: float) -> dict[str, int]:
        """Hold out the tasks with the lowest seeded hashes, and count the rows of each split."""
        if test_size:
            tasks = self._one("SELECT count(DISTINCT draw) FROM rows")[0]
            wanted = int(test_size) if test_size >= 1 else max(1, min(tasks - 1, round(tasks * test_size)))
            if wanted >= tasks:
                raise UsageError(
                    f"--test-size {test_size:g} leaves no task to train on: the export has {tasks} in all."
                    " Lower it, or export more tasks."
                )
            query = f"SELECT DISTINCT draw FROM rows ORDER BY draw LIMIT 1 OFFSET {wanted - 1}"
            self._last_test = self._one(query)[0]
        counts = {name: self._one(f"SELECT count(*) FROM rows WHERE {side}")[0] for name, side in _SIDE.items()}
        return {name: count for name, count in counts.items() if count}

    @cached_property
    def fullest(self) -> Json:
        """A row with a value in every column, and a call or a speaker's name if any has. Ask once all rows are in."""
        widest, freest = (
            orjson.loads(self._one(f"SELECT row FROM rows ORDER BY {order} DESC, rowid LIMIT 1")[0])
            for order in ("width - is_free", "is_free")
        )
        return {name: freest.get(name) or cell if isinstance(cell, list) else cell for name, cell in widest.items()}

    def rows(self, split: str) -> Iterator[bytes]:
        """In order, except that the fullest row is first: `datasets` takes its types from the start of a file."""
        side = f"FROM rows WHERE {_SIDE[split]}"
        first, row = self._one(f"SELECT rowid, row {side} ORDER BY width DESC, rowid LIMIT 1")
        yield row
        rest = f"SELECT row {side} AND rowid != {first} ORDER BY rowid"
        yield from (row for (row,) in self._db.execute(rest, {"last_test": self._last_test}))

    def count_holding(self, texts: Sequence[str]) -> int:
        tests = " OR ".join(["instr(row, ?)"] * len(texts))
        return int(
            self._db.execute(f"SELECT count(*) FROM rows WHERE {tests}", [t.encode() for t in texts]).fetchone()[0]
        )

    def _one(self, query: str) -> sqlite3.Row:
        row: sqlite3.Row = self._db.execute(query, {"last_test": self._last_test}).fetchone()
        return row
