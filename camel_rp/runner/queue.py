"""The tasks of a run, checked in full and held on disk, so that memory stays flat."""

import sqlite3
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Self

from camel_rp.core.backend import Json
from camel_rp.core.errors import Paused, UsageError
from camel_rp.core.journal import Step
from camel_rp.core.records import Continuation, Task
from camel_rp.core.requests import digest
from camel_rp.jobs.job import TASK_VARIABLES, Job
from camel_rp.store.rows import dumps, read_task
from camel_rp.text.terminal import say

_TABLES = """
    CREATE TABLE tasks (position INTEGER PRIMARY KEY, content TEXT, task TEXT, series TEXT);
    CREATE INDEX tasks_by_series ON tasks (series) WHERE series IS NOT NULL;
    CREATE TABLE rows (position INTEGER PRIMARY KEY, row_id TEXT, occurrence INTEGER);
    CREATE TABLE stored (id TEXT PRIMARY KEY, row_id TEXT, state TEXT) WITHOUT ROWID;
"""
_NUMBER_ROWS = """
    INSERT INTO rows SELECT position, digest(content, occurrence) AS row_id, occurrence FROM (
        SELECT position, content, row_number() OVER (PARTITION BY content ORDER BY position) AS occurrence FROM tasks
    ) ORDER BY position"""
# Open conversations go first, since they are partly paid for; failed ones last, since they may fail again.
_FIND_PENDING = """
    CREATE TABLE pending AS
    WITH RECURSIVE samples(sample) AS (SELECT 1 UNION ALL SELECT sample + 1 FROM samples WHERE sample < :samples)
    SELECT wanted.*, coalesce(state, 'new') AS state
    FROM (SELECT digest(row_id, sample) AS id, row_id, position, occurrence, sample FROM rows, samples
          WHERE position <= :limit LIMIT -1) AS wanted
    LEFT JOIN stored USING (id) WHERE state IS NOT 'ended'
    ORDER BY state IS NOT 'open', state IS 'failed', position, sample"""
_PENDING_SERIES = """
    SELECT series, sample, max(position) FROM pending CROSS JOIN tasks USING (position)
    GROUP BY coalesce(series, position), sample ORDER BY min(pending.rowid)"""
_MEMBERS = """
    SELECT digest(rows.row_id, :sample), rows.row_id, task, coalesce(state, 'new'), occurrence
    FROM tasks CROSS JOIN rows USING (position) LEFT JOIN stored ON id = digest(rows.row_id, :sample)
    WHERE (series = :series AND position < :last) OR position = :last ORDER BY position"""
_FOR_MATCHING = "CREATE INDEX had_by_content ON had (content); CREATE INDEX tasks_by_content ON tasks (content)"
_MISMATCHED = """
    SELECT DISTINCT tasks.content FROM tasks JOIN rows USING (position) LEFT JOIN had USING (row_id)
    WHERE tasks.content IN (SELECT content FROM had) AND cells IS NOT cells(task)"""
_EQUALS = """
    SELECT position, row_id, cells(task) FROM tasks JOIN rows USING (position) WHERE content = ? ORDER BY position"""


@dataclass(frozen=True, slots=True)
class Work:
    """One conversation to run."""

    id: str
    row_id: str
    task: Task
    state: str
    """`new`, `open`, `stale` or `failed`; in a series, also `ended`."""
    draw: object = (1, 1)
    """Its occurrence among equal rows and its sample number; for a fork, its id."""
    parent: tuple[str, int] = ("", 0)
    """For a fork: the conversation and the step that it goes on from."""
    attempt: int = 1
    inherited: Sequence[Step] = ()
    """For a new attempt that mends an earlier one: the steps that it keeps."""


def first_work(job: Job, task: Task) -> Work:
    """The conversation that a queue makes of the first row with this task."""
    row_id = digest(_content(job, task), 1)
    return Work(digest(row_id, 1), row_id, task, "new")


def _content(job: Job, task: Task) -> str:
    given = [task.said, task.origin] if isinstance(task, Continuation) else []
    return digest(task.text, task.assistant_role, task.user_role, job.columns_of(task), *given)


def _cells(task: Task) -> str:
    return digest(sorted(task.metadata.items()))


class WorkQueue:
    def __init__(self, job: Job, tasks: Iterable[Task]) -> None:
        self._job = job
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.create_function("digest", 2, digest, deterministic=True)
        self._db.executescript(_TABLES)
        self._missing_columns = dict(job.own_columns)
        self._unset = job.flow.needed_columns() - TASK_VARIABLES
        try:
            self._db.executemany("INSERT INTO tasks (content, task, series) VALUES (?, ?, ?)", map(self._row, tasks))
            self._db.execute(_NUMBER_ROWS)
            self._check_columns()
            for notice in sorted(job.flow.notices):
                say(notice)
        except BaseException as error:
            self._db.close()
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                raise Paused(
                    f"Cannot keep the tasks in a temporary file: {error}."
                    " If the disk is full, free some space, or set TMPDIR to another folder."
                ) from None
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def compare(self, stored: Iterable[tuple[str, str, str]]) -> None:
        """Work out what is left to do, given the id, row and state of each stored conversation."""
        settings = self._job.settings
        self._db.executescript("DELETE FROM stored; DROP TABLE IF EXISTS pending")
        self._db.executemany("INSERT INTO stored VALUES (?, ?, ?)", stored)
        self._db.execute(_FIND_PENDING, {"samples": settings["samples"], "limit": settings["limit"] or 2**62})

    def pending(self) -> Iterator[Work]:
        query = """SELECT id, row_id, task, state, occurrence, sample
                   FROM pending CROSS JOIN tasks USING (position) ORDER BY pending.rowid"""
        for conversation, row_id, task, state, occurrence, sample in self._db.execute(query):
            yield Work(conversation, row_id, read_task(task).for_sample(sample), state, (occurrence, sample))

    def pending_series(self) -> Iterator[list[Work]]:
        """Each series with work left, from its first conversation. A row in no series is a series of one."""
        for series, sample, last in self._db.execute(_PENDING_SERIES):
            members = self._db.execute(_MEMBERS, {"series": series, "sample": sample, "last": last})
            yield [
                Work(name, row, read_task(task).for_sample(sample), state, (nth, sample))
                for name, row, task, state, nth in members
            ]

    def first(self) -> Work:
        query = "SELECT row_id, task FROM tasks JOIN rows USING (position) WHERE position = 1"
        row_id, task = self._db.execute(query).fetchone()
        return Work(digest(row_id, 1), row_id, read_task(task), "new")

    async def match(
        self, stored: Iterable[tuple[str, Task]], is_unaffected: Callable[[str, Task], Awaitable[bool]]
    ) -> None:
        """Match rows with equal ids to stored rows by their columns, since a user's flow may read any column.

        A row takes the stored row with the same columns. Failing that, it keeps its id if a replay is unaffected by the
        change, and otherwise gets a new one.
        """
        self._db.execute("CREATE TABLE had (row_id TEXT PRIMARY KEY, content TEXT, cells TEXT) WITHOUT ROWID")
        had = ((row_id, _content(self._job, task), _cells(task)) for row_id, task in stored)
        self._db.executemany("INSERT OR IGNORE INTO had VALUES (?, ?, ?)", had)
        self._db.executescript(_FOR_MATCHING)
        self._db.create_function("cells", 1, lambda task: _cells(read_task(task)))
        for [content] in self._db.execute(_MISMATCHED).fetchall():
            await self._match_equals(content, is_unaffected)

    async def _match_equals(self, content: str, is_unaffected: Callable[[str, Task], Awaitable[bool]]) -> None:
        had = dict(self._db.execute("SELECT row_id, cells FROM had WHERE content = ?", [content]))
        rows = self._db.execute(_EQUALS, [content]).fetchall()
        matched = {position: row_id for position, row_id, cells in rows if had.get(row_id) == cells}
        unclaimed, by_cells = had.keys() - matched.values(), defaultdict[str, list[str]](list)
        for row_id in sorted(unclaimed):
            by_cells[had[row_id]].append(row_id)
        for position, _, cells in rows:
            if position not in matched and by_cells[cells]:
                matched[position] = by_cells[cells].pop()
                unclaimed.remove(matched[position])
        free = (row_id for row_id in (digest(content, nth) for nth in count(1)) if row_id not in had)
        for position, row_id, _ in rows:
            if position not in matched:
                [task] = self._db.execute("SELECT task FROM tasks WHERE position = ?", [position]).fetchone()
                stays = row_id in unclaimed and await is_unaffected(digest(row_id, 1), read_task(task))
                matched[position] = row_id if stays else next(free)
        self._db.executemany("UPDATE rows SET row_id = ?2 WHERE position = ?1", matched.items())

    def cells(self, columns: Collection[str]) -> dict[str, Json]:
        """The values of these columns, by row id."""
        found = self._db.execute("SELECT row_id, task FROM rows JOIN tasks USING (position)") if columns else ()
        cells = ((row_id, read_task(task).metadata) for row_id, task in found)
        return {row_id: {name: metadata.get(name) for name in columns} for row_id, metadata in cells}

    def count_rows(self) -> int:
        return self._count("SELECT count(*) FROM tasks")

    def count_pending(self, state: str = "%") -> int:
        return self._count("SELECT count(*) FROM pending WHERE state LIKE ?", state)

    def count_departed(self) -> int:
        """Rows that the folder has conversations for, and that are no longer among the tasks."""
        return self._count("SELECT count(DISTINCT row_id) FROM stored WHERE row_id NOT IN (SELECT row_id FROM rows)")

    def _count(self, query: str, *values: str) -> int:
        return int(self._db.execute(query, values).fetchone()[0])

    def _row(self, task: Task) -> tuple[str, str, str | None]:
        task = self._job.flow.accept(task)
        if self._missing_columns:
            self._missing_columns = {n: p for n, p in self._missing_columns.items() if n not in task.metadata}
        if self._unset:
            self._unset -= task.metadata.keys()
        return _content(self._job, task), dumps(task), self._job.series_of(task) or None

    def check_instructions(self) -> None:
        for variable in sorted(self._unset):
            raise UsageError(
                f"An agent's instructions use {{{{ {variable} }}}}, which no task has a column for and nothing sets."
                " Mend the name, or give it a value under `context`."
            )

    def _check_columns(self) -> None:
        if (column := self._job.series_column) and not self._count("SELECT count(series) FROM tasks"):
            others = ", ".join(self.first().task.metadata) or "none"
            raise UsageError(
                f"--remember names {column!r}, which no task has a value for. The other columns: {others}."
            )
        for variable, prompt in self._missing_columns.items():
            flow, first = self._job.flow, self.first().task
            known = sorted({*TASK_VARIABLES, *flow.variables, *flow.columns, *first.metadata})
            raise UsageError(
                f"The prompt {prompt}.txt uses {{{{ {variable} }}}}, which is neither a variable nor a column"
                f" of the tasks. Choose from: {', '.join(known)}."
            )
