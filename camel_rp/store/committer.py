"""Group commit: all that conversations wrote while the last transaction ran goes into the next one."""

import asyncio
import re
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from time import monotonic

from camel_rp.core.errors import Paused
from camel_rp.store import transcripts
from camel_rp.store.rows import Row
from camel_rp.store.totals import Totals

_ADD_TOTAL = "INSERT INTO totals VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = value + excluded.value"
_CHECKPOINT_SECONDS = 1
_ROW = re.compile(r"(?<=VALUES )\(\?(?:, \?)*\)")
_ROWS_AT_ONCE = 32


@dataclass
class Batch:
    rows: defaultdict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    """By statement."""
    totals: Totals = field(default_factory=Totals)
    lines: list[bytes] = field(default_factory=list)
    """For the transcript file, once the rest is committed."""
    size: int = 0
    """The size of the lines, in bytes."""
    waiters: list[asyncio.Future[None]] = field(default_factory=list)


def cannot_write(folder: Path, error: Exception) -> Paused:
    reason = error.strerror if isinstance(error, OSError) else error
    return Paused(f"Cannot write to {folder}: {reason}. If the disk is full, free some space.")


class Committer:
    def __init__(
        self, db: sqlite3.Connection, transcript_file: Path, statements: Sequence[str], totals: Totals
    ) -> None:
        """`statements` are all that a batch may hold, in the order in which they run."""
        self.batch = Batch()
        self.totals = totals
        """The totals as they are on disk, without the pending batch."""
        self.failure: Paused | None = None
        self._db, self._file, self._statements = db, transcript_file, statements
        db.execute("PRAGMA temp_store = MEMORY")  # Keeps the undo journal of a many-row statement off the disk.
        self._thread = ThreadPoolExecutor(1, "journal")
        self._flusher: asyncio.Task[None] | None = None
        self._checkpoint_due = monotonic()

    async def commit(self) -> None:
        """Return once everything that is in the batch now is on disk."""
        self.batch.waiters.append(written := asyncio.get_running_loop().create_future())
        if not self._flusher or self._flusher.done():
            self._flusher = asyncio.create_task(self._flush())
        await written
        if self.failure:
            raise self.failure

    def close(self) -> None:
        self._thread.shutdown()
        self._db.close()

    async def _flush(self) -> None:
        while self.batch.waiters:
            batch, self.batch = self.batch, Batch()
            try:
                # After a failure, later writes would refer to rows that are not there.
                if not self.failure:
                    await asyncio.get_running_loop().run_in_executor(self._thread, self._write, batch)
                    self.totals.update(batch.totals)
            except (sqlite3.Error, OSError) as error:
                self.failure = cannot_write(self._file.parent, error)
            finally:
                for waiter in batch.waiters:
                    if not waiter.done():
                        waiter.set_result(None)

    def _write(self, batch: Batch) -> None:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            for statement in self._statements:
                if statement in batch.rows:
                    self._execute(statement, batch.rows[statement])
            self._execute(_ADD_TOTAL, [(*key, value) for key, value in batch.totals.items()])
        if batch.lines:
            transcripts.append(self._file, b"".join(batch.lines))
        if monotonic() >= self._checkpoint_due:
            self._checkpoint()

    def _execute(self, statement: str, rows: list[Row]) -> None:
        """Write many rows in one statement, since after each statement this thread must wait for the GIL again."""
        if not (row := _ROW.search(statement)):
            self._db.executemany(statement, rows)
            return
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            self._db.execute(statement.replace(row[0], ", ".join([row[0]] * len(some))), [*chain.from_iterable(some)])

    def _checkpoint(self) -> None:
        """Bring the database file up to date, since people copy it without its log.

        A run commits its progress twice a second, so this comes round even while no reply arrives.
        """
        with suppress(sqlite3.OperationalError):  # Nothing is lost: it is all in the log.
            is_busy, logged, moved = self._db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
            if not is_busy and moved == logged:  # If a reader held pages back, the next commit tries again.
                self._checkpoint_due = monotonic() + _CHECKPOINT_SECONDS
