"""The one writer of a run folder: its journal, its ledger and its records."""

import asyncio
import errno
import math
import shutil
import sqlite3
import warnings
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from camel_rp.core.backend import Reply
from camel_rp.core.errors import Paused, UsageError
from camel_rp.core.journal import REOPENS, Step
from camel_rp.core.marks import BY_HAND, Mark
from camel_rp.core.records import Record, Task
from camel_rp.core.replies.reading import Reading
from camel_rp.store import batch_notes, marks, rows, schema, transcripts
from camel_rp.store.committer import Committer, cannot_write
from camel_rp.store.mounts import warn_if_remote
from camel_rp.store.reader import RunReader, Setup
from camel_rp.store.totals import NANO, Totals
from camel_rp.store.transcripts import Checksum

_SET_META = "INSERT OR REPLACE INTO meta VALUES (?, ?)"
_MARK_STALE = "UPDATE records SET stale = 1 WHERE stop_reason = ?"
_MARK_FAILED = "UPDATE records SET stale = 2 WHERE conversation = (SELECT seq FROM conversations WHERE id = ?)"
_BEGIN = "INSERT INTO conversations VALUES (?, ?, ?, ?, ?)"
_SUPERSEDE = """
    UPDATE steps SET superseded = 1 WHERE conversation = ?1
    AND number >= (SELECT reopen_from FROM records WHERE conversation = ?1 AND reopen_from)"""
_SUPERSEDE_FROM = "UPDATE steps SET superseded = 1 WHERE conversation = ? AND number >= ?"
_MARK_REOPENED = "UPDATE records SET reopen_from = 0, stale = 1 WHERE conversation = ?"
_SET_FORK_SETUP = "INSERT INTO fork_setups VALUES (?, ?)"
_SET_TASK = "UPDATE conversations SET task = ? WHERE id = ?"
_KEEP_EMBEDDINGS = "INSERT INTO embeddings VALUES (?, ?)"
_DROP_FORK = (
    "DELETE FROM verdicts WHERE step IN (SELECT id FROM steps WHERE conversation = ?)",
    "DELETE FROM steps WHERE conversation = ?",
    "DELETE FROM fork_setups WHERE conversation = ?",
    "DELETE FROM conversations WHERE seq = ?",
)
_OF_TASKS = "FROM conversations JOIN records ON conversation = seq WHERE row_id != ''"
_UNCHECK_ALL = (
    f"DELETE FROM marks WHERE name != '{BY_HAND}' AND conversation IN (SELECT seq {_OF_TASKS})",
    f"INSERT INTO marks SELECT seq, ?, ?, ?, ? {_OF_TASKS}",
)
_STATEMENTS = (
    *(_SET_META, _MARK_STALE, _MARK_FAILED, _BEGIN, _SET_FORK_SETUP, _SUPERSEDE, _SUPERSEDE_FROM, _MARK_REOPENED),
    *(rows.INSERT_WORDS, rows.INSERT_STEP, rows.INSERT_READING, rows.INSERT_RECORD, *_DROP_FORK),
    *(*_UNCHECK_ALL, marks.CLEAR, marks.REMOVE, marks.INSERT, marks.HOLD, _KEEP_EMBEDDINGS, _SET_TASK),
    *batch_notes.STATEMENTS,
)
_TESTS_FAILED = Mark("tests", True, None, "Its tests failed.")
_LOCK_SECONDS = 0.5  # A reader takes the lock for an instant, to see whether a run is going.


class RunWriter:
    def __init__(self, reader: RunReader, db: sqlite3.Connection, say: Callable[[str], None]) -> None:
        self.reader = reader
        self._say = say
        self._file = reader.folder / schema.TRANSCRIPTS
        self._committer = Committer(db, self._file, _STATEMENTS, reader.totals())
        self.batches = batch_notes.StoredBatches(reader, self._committer)
        self._last_seq = reader.last_seq()
        self._checksum: Checksum | None = Checksum(*stored) if (stored := reader.meta("transcripts")) else None
        self._outdated = bool(reader.meta("transcripts_outdated"))
        self._open: dict[str, int] = {}
        self._former: dict[str, Record] = {}
        self._reserved: dict[str, int] = {}
        self._holds_until_checked = False
        self._last_amended: Reading | None = None

    @property
    def totals(self) -> Totals:
        return self._committer.totals

    @property
    def uncommitted_bytes(self) -> int:
        """The size of the records that wait for the next commit."""
        return self._committer.batch.size

    async def start(self, setup: Setup, reopened: Iterable[str]) -> None:
        """Conversations with a stop reason in `reopened` will go on: a limit was raised, or --retry names it."""
        self.note("setup", setup)
        self.note("seconds_left", None)
        self._committer.batch.rows[_MARK_STALE] += [(reason,) for reason in reopened]
        await self._committer.commit()

    def try_again(self, conversations: Iterable[str]) -> None:
        """Have the next start reopen these conversations, as it does those that ended in `error`."""
        self._committer.batch.rows[_MARK_FAILED] += [(conversation,) for conversation in conversations]

    def latest_replies(self, model: str, role: str) -> list[Reply]:
        return self.reader.latest_replies(model, role)

    def expect(self, waiting: int) -> None:
        """This many conversations are still to begin."""
        self._committer.batch.totals["run", "waiting"] += waiting - self.totals["run", "waiting"]

    def note(self, name: str, value: Any) -> None:
        self._committer.batch.rows[_SET_META].append((name, rows.dumps(value)))

    def hold_until_checked(self, *, also_stored: bool) -> None:
        """From now on a record is committed with a mark that keeps it out of exports, until a check replaces that."""
        self._holds_until_checked = True
        if also_stored:
            self._committer.batch.rows[_UNCHECK_ALL[0]].append(())
            self._committer.batch.rows[_UNCHECK_ALL[1]].append(marks.UNCHECKED)

    async def correct_cells(self, by_row: Mapping[str, Mapping[str, Any]]) -> None:
        """Bring stored tasks up to date in columns that only checks read. Their conversations are checked anew."""
        for conversation, row_id, text in (
            self.reader.db.execute("SELECT id, row_id, task FROM conversations") if by_row else ()
        ):
            task, cells = rows.read_task(text), by_row.get(row_id, {})
            if any(task.metadata.get(name) != value for name, value in cells.items()):
                metadata = {name: value for name, value in {**task.metadata, **cells}.items() if value is not None}
                self._committer.batch.rows[_SET_TASK].append(
                    (rows.dumps(replace(task, metadata=metadata)), conversation)
                )
                self.replace_marks(conversation, [marks.UNCHECKED])
                self._outdated = True
        if self._outdated:
            self.note("transcripts_outdated", True)
        await self._committer.commit()

    def replace_marks(self, conversation: str, found: Iterable[Mark]) -> None:
        self._committer.batch.rows[marks.CLEAR].append((conversation,))
        self._committer.batch.rows[marks.INSERT] += [(conversation, *mark) for mark in found]

    def set_surplus(self, conversation: str, *, is_surplus: bool) -> None:
        statement, values = (marks.INSERT, marks.SURPLUS) if is_surplus else (marks.REMOVE, [marks.SURPLUS.name])
        self._committer.batch.rows[statement].append((conversation, *values))

    async def commit(self) -> None:
        await self._committer.commit()

    def begin(self, conversation: str, row_id: str, task: Task) -> None:
        self._begin_with(conversation, row_id, task, "", ())
        self._committer.batch.totals["run", "waiting"] -= 1

    async def fork(
        self, conversation: str, parent: str, task: Task, setup: Setup | None, steps: Iterable[Step], row_id: str = ""
    ) -> None:
        """Begin a conversation with copies of another's steps. They were paid for there, and count only there.

        A further attempt at a task has the run's own setup, and the task's `row_id`.
        """
        seq = self._begin_with(conversation, row_id, task, parent, steps)
        if setup:
            self._committer.batch.rows[_SET_FORK_SETUP].append((seq, rows.dumps(setup)))
        await self._committer.commit()

    def add_whole(self, record: Record, task: Task, steps: Sequence[Step]) -> None:
        """Add a finished conversation from elsewhere, such as an import. It is stored by the next commit."""
        self._begin_with(record.id, record.id, task, "", steps)
        self._committer.batch.totals["run", "steps"] += len(steps)
        self._end(record, 0)

    def _begin_with(self, conversation: str, row_id: str, task: Task, parent: str, steps: Iterable[Step]) -> int:
        seq = self._last_seq + 1
        self._open[conversation] = self._last_seq = seq
        batch = self._committer.batch
        batch.rows[_BEGIN].append((seq, conversation, row_id, rows.dumps(task), parent))
        batch.totals["run", "conversations"] += 1
        for step in steps:
            if words := rows.words_row(seq, step):
                batch.rows[rows.INSERT_WORDS].append(words)
            else:
                batch.rows[rows.INSERT_STEP].append(rows.step_row(seq, step))
            if step.reading:
                batch.rows[rows.INSERT_READING].append(rows.reading_row(seq, step))
        self._last_amended = None
        return seq

    def drop_if_untouched(self, fork: str) -> None:
        """Remove a fork that could not make its first call."""
        if not self.reader.record(fork) and all(step.came_with_fork for step in self.reader.steps(fork)):
            for statement in _DROP_FORK:
                self._committer.batch.rows[statement].append((self.reader.seq(fork),))
            self._committer.batch.totals["run", "conversations"] -= 1

    async def resume(self, conversation: str) -> tuple[Task, list[Step]]:
        """Open a conversation again. If it had ended, its record stands until a new one replaces it."""
        seq = self._open[conversation] = self.reader.seq(conversation)
        if former := self.reader.record(conversation):
            self._former[conversation] = former
            self._committer.batch.rows[_SUPERSEDE].append((seq,))
            self._committer.batch.rows[_MARK_REOPENED].append((seq,))
            await self._committer.commit()
        return self.reader.task(conversation), self.reader.steps(conversation)

    def park(self, conversation: str) -> None:
        """Let go of an open conversation, until it is resumed."""
        del self._open[conversation]
        self._former.pop(conversation, None)

    async def append(self, conversation: str, step: Step) -> None:
        batch = self._committer.batch
        if REOPENS in step.request:
            batch.rows[_SUPERSEDE_FROM].append((self._open[conversation], step.number))
        batch.rows[rows.INSERT_STEP].append(rows.step_row(self._open[conversation], step))
        batch.totals.add_step(step)
        if step.reading:
            self.amend(conversation, step)
        self.release(conversation)
        self.batches.settle(conversation)
        await self._committer.commit()

    async def keep_embeddings(self, step: Step) -> None:
        """Store the embeddings of a batch of passages.

        With no conversation, its reservation is under the step's key.
        """
        assert step.reply
        self._committer.batch.rows[_KEEP_EMBEDDINGS].append((step.key, step.reply.text))
        self._committer.batch.totals.add_step(step)
        self.release(step.key)
        await self._committer.commit()

    def amend(self, conversation: str, step: Step) -> None:
        seq, readings = self._open[conversation], self._committer.batch.rows[rows.INSERT_READING]
        if readings and readings[-1][-2:] == (seq, step.number):
            row = readings.pop()
            if step.reading is self._last_amended:
                readings.append(rows.with_place(row, step))
                return
        readings.append(rows.reading_row(seq, step))
        self._last_amended = step.reading

    async def reserve(self, conversation: str, usd: float) -> None:
        """Commit the worst case of a call. It counts as spent until the call's step or `release` settles it."""
        self._reserved[conversation] = amount = math.ceil(usd * NANO)
        self._committer.batch.totals["money", "reserved"] += amount
        await self._committer.commit()

    def release(self, conversation: str) -> None:
        if amount := self._reserved.pop(conversation, 0):
            self._committer.batch.totals["money", "reserved"] -= amount

    def forfeit(self, conversation: str) -> None:
        """Leave the reservation as spent, for good."""
        self._reserved.pop(conversation, None)

    async def finish(self, record: Record, reopen_from: int) -> None:
        self._end(record, reopen_from)
        await self._committer.commit()

    def _end(self, record: Record, reopen_from: int) -> None:
        batch = self._committer.batch
        seq = self._open.pop(record.id)
        batch.rows[rows.INSERT_RECORD].append(rows.record_row(seq, record, reopen_from))
        batch.totals.add_record(record)
        if self._holds_until_checked:
            self.replace_marks(record.id, [marks.UNCHECKED])
        else:
            batch.rows[marks.HOLD].append((seq, *marks.UNCURATED))
        assert self._checksum
        if former := self._former.pop(record.id, None):
            batch.totals.add_record(former, -1)
        if record.tests == "failed":
            batch.rows[marks.INSERT].append((record.id, *_TESTS_FAILED))
        if former or not (record.messages or self._checksum.size):
            self._outdated = True
            self.note("transcripts_outdated", True)
        if not former:
            batch.lines.append(transcripts.line_of(record))
            batch.size += len(batch.lines[-1])
            self._set_checksum(self._checksum.extended(batch.lines[-1]))

    async def mend_transcripts(self) -> None:
        """Make the file again if it is missing, damaged or behind the database."""
        if self._outdated or self._checksum != await asyncio.to_thread(transcripts.checksum_of, self._file):
            await self._rebuild()

    async def _rebuild(self) -> None:
        with RunReader(self.reader.folder) as reader:
            self._set_checksum(await transcripts.rebuild(self._file, reader, self._checksum, self._say))
        self._outdated = False
        self.note("transcripts_outdated", False)
        await self._committer.commit()

    def _set_checksum(self, checksum: Checksum) -> None:
        self._checksum = checksum
        notes = self._committer.batch.rows[_SET_META]
        if notes and notes[-1][0] == "transcripts":
            notes.pop()
        self.note("transcripts", [checksum.size, checksum.checksum])

    async def _wind_up(self, *, in_a_hurry: bool) -> None:
        await self._committer.commit()
        if (
            self._checksum
            and not in_a_hurry
            and (self._outdated or self._checksum.size != transcripts.size_of(self._file))
        ):
            await self._rebuild()


@asynccontextmanager
async def open_run(folder: Path, say: Callable[[str], None] = warnings.warn) -> AsyncIterator[RunWriter]:
    """Lock a run folder for writing, making it if need be. A new folder that stays unused is removed again."""
    is_new = not folder.exists()
    with ExitStack() as stack:
        _lock(folder, stack)
        warn_if_remote(folder, say)
        # Checked again, since another process may have begun a run meanwhile.
        is_new = is_new and not (folder / schema.DATABASE).exists()
        try:
            db = stack.enter_context(closing(schema.connect_writer(folder)))
            writer = RunWriter(stack.enter_context(RunReader(folder)), db, say)
            stack.callback(writer._committer.close)
            try:
                yield writer
            except BaseException as error:
                with suppress(Paused):
                    await writer._wind_up(in_a_hurry=not isinstance(error, Exception))
                is_unused = not (writer.totals["run", "steps"] or writer.batches.batches())
                if is_new and isinstance(error, UsageError) and is_unused:
                    stack.close()
                    _remove(folder)
                raise
            await writer._wind_up(in_a_hurry=False)
        except (sqlite3.OperationalError, OSError) as error:
            raise cannot_write(folder, error) from None


def _lock(folder: Path, stack: ExitStack) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if (folder / schema.TRANSCRIPTS).exists() and not (folder / schema.DATABASE).exists():
            raise UsageError(
                f"{folder} has a {schema.TRANSCRIPTS} but no {schema.DATABASE}, so a run there would overwrite it."
                " Choose another --out."
            )
        stack.enter_context(FileLock(folder / schema.LOCK, timeout=_LOCK_SECONDS))
    except Timeout:
        raise UsageError(f"Another camel-rp is writing to {folder}. Wait for it to end, or stop it.") from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise cannot_write(folder, error) from None
        cause = "it is a file" if folder.is_file() else error.strerror
        raise UsageError(f"Cannot write a run to {folder}: {cause}. Use a folder that you can write to.") from None


def _remove(folder: Path) -> None:
    shutil.rmtree(folder / schema.INDEXES, ignore_errors=True)
    for name in (schema.TRANSCRIPTS, schema.DATABASE, schema.LOCK):
        (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()
