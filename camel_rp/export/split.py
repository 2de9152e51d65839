"""Which rows are held out. Conversations that could give each other away stay on one side."""

import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from camel_rp.core.errors import UsageError
from camel_rp.core.given import IMPORTED, LONGEST_TASK, THREAD_COLUMNS
from camel_rp.core.records import Record
from camel_rp.core.requests import digest

_SCHEMA = """
    PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
    CREATE TABLE rows (task TEXT);
    CREATE TABLE tasks (task TEXT PRIMARY KEY, draw TEXT, family TEXT) WITHOUT ROWID;
    CREATE TABLE ties (tie TEXT, task TEXT, PRIMARY KEY (tie, task)) WITHOUT ROWID;
    CREATE TABLE held_out (family TEXT PRIMARY KEY);"""
_SHARED_TIES = (
    "SELECT tie, task FROM ties WHERE tie IN (SELECT tie FROM ties GROUP BY tie HAVING count(*) > 1) ORDER BY 1"
)
# A family takes the random draw of one member. With the lowest draw of all, large families would be held out first.
_FAMILIES = """SELECT family, count(*), max(iif(task = family, draw, '')) AS lot FROM tasks
               GROUP BY family ORDER BY lot"""
_SIDES = "SELECT family IN held_out FROM rows CROSS JOIN tasks USING (task) ORDER BY rows.rowid"


class Split:
    """Splits by family: tasks that are tied by a fork, a series, a session or an opening, directly or not."""

    def __init__(self, test_size: float, seed: int) -> None:
        self._test_size, self._seed = test_size, seed
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def add(self, record: Record, series_columns: Iterable[str]) -> None:
        """Note a row's task and ties. Call it for each row, in order."""
        words = _task_of(record).casefold().split()
        task = digest(words)
        self._db.execute("INSERT INTO rows VALUES (?)", [task])
        self._db.execute("INSERT OR IGNORE INTO tasks VALUES (?, ?, ?)", [task, digest(self._seed, words), task])
        ties = {task, *_ties(record, series_columns)}
        self._db.executemany("INSERT OR IGNORE INTO ties VALUES (?, ?)", [(tie, task) for tie in ties])

    def held_out(self) -> bytes:
        """For each row, 1 if it is for testing."""
        self._join_families()
        tasks, families = self._db.execute("SELECT count(*), count(DISTINCT family) FROM tasks").fetchone()
        size = self._test_size
        wanted = int(size) if size >= 1 else max(1, min(tasks - 1, round(tasks * size)))
        if wanted >= tasks:
            raise UsageError(
                f"--test-size {size:g} leaves no task to train on: the export has {tasks} in all."
                " Lower it, or export more tasks."
            )
        if families == 1:
            raise UsageError(
                f"--test-size cannot part these {tasks} tasks: they are all tied together, as in one series or session."
                " Export more of those, or leave it out."
            )
        self._db.executemany("INSERT INTO held_out VALUES (?)", [(family,) for family in self._drawn(wanted)])
        return bytes(side for (side,) in self._db.execute(_SIDES))

    def _drawn(self, wanted: int) -> list[str]:
        """In the order of the draw, each family that still fits. If none does, the smallest."""
        drawn = []
        for family, size, _ in self._db.execute(_FAMILIES):
            if size <= wanted:
                drawn.append(family)
                wanted -= size
        return drawn or [min(self._db.execute(_FAMILIES), key=itemgetter(1))[0]]

    def _join_families(self) -> None:
        """A family is named after its least task, so the order of the runs makes no difference."""
        above: dict[str, str] = {}

        def head_of(task: str) -> str:
            while (next_up := above.get(task, task)) != task:
                above[task] = above.get(next_up, next_up)  # Keeps the paths short.
                task = next_up
            return task

        for _, tied in groupby(self._db.execute(_SHARED_TIES), itemgetter(0)):
            heads = {head_of(task) for _, task in tied}
            above |= dict.fromkeys(heads, min(heads))
        self._db.executemany("UPDATE tasks SET family = ? WHERE task = ?", ((head_of(task), task) for task in above))


def _task_of(record: Record) -> str:
    """A record's whole task. An import's `task` is only the start of a long opening, and many may start alike."""
    opening = _opening(record)
    return opening if opening.startswith(record.task) and len(record.task) >= LONGEST_TASK else record.task


def _opening(record: Record) -> str:
    """The first request of an imported conversation, whose `task` column may say anything. Empty for any other."""
    asked = (message.content.strip() for message in record.messages if message.role == "user")
    return next(filter(None, asked), "") if record.flow == IMPORTED else ""


def _ties(record: Record, series_columns: Iterable[str]) -> Iterator[str]:
    recalled = (source["file"] for source in record.sources if source["recalled"])
    yield from (f"id {name}" for name in (record.id, record.parent, *recalled) if name)
    if opening := _opening(record):
        yield digest(opening.casefold().split())
    for name in (*series_columns, *THREAD_COLUMNS, "trace_id"):
        if (cell := record.metadata.get(name)) is not None and (value := str(cell).strip()):
            yield digest(name, value)
