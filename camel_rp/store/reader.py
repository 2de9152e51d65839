"""Reading a run folder, also while it is being written."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import orjson
from filelock import FileLock, Timeout

from camel_rp.core.backend import Json, Reply
from camel_rp.core.batches import Batch
from camel_rp.core.errors import UsageError
from camel_rp.core.given import IMPORTED
from camel_rp.core.journal import ORIGIN, Step
from camel_rp.core.marks import Mark, rejecting
from camel_rp.core.records import Record, Task
from camel_rp.core.settings.credentials import without_secrets
from camel_rp.store import rows, schema
from camel_rp.store.few_steps import read_from_few_steps
from camel_rp.store.totals import Status, Totals
from camel_rp.text.strings import storable

Read = TypeVar("Read")

STATE = """CASE WHEN stop_reason IS NULL THEN 'open' WHEN stop_reason = 'error' OR stale = 2 THEN 'failed'
               WHEN stale THEN 'stale' ELSE 'ended' END"""
_PAGE = 20  # Larger pages live long enough to cause full garbage collections, which are slow.
_FIRST_FORMAT_WITH_BATCHES = 3
_SELECT_RECORD = "SELECT seq, id, task, record FROM conversations JOIN records ON conversation = seq"
_SELECT_GIVEN_PROMPTS = f"""SELECT conversation, json_extract(request, '$.{ORIGIN}.system_prompts') FROM steps
                            WHERE conversation BETWEEN ? AND ? AND number = 1"""


@dataclass(frozen=True)
class Setup:
    """What made a run's conversations. It holds no key and no address."""

    flow: str
    options: Json
    models: dict[str, Json]
    """Model and sampling, by role."""
    prompts: dict[str, str]
    own_prompts: list[str]
    """The names of those that the user supplied."""
    casting: Json = field(default_factory=dict)
    """The `default` and the `roles` as the user gave them, from which a fork starts."""

    def __post_init__(self) -> None:
        # Secrets are removed here, so that those which an older run stored are removed on reading too.
        for model in (*self.models.values(), self.casting.get("default", {}), *self.casting.get("roles", {}).values()):
            if model.get("extra_body"):
                model["extra_body"] = without_secrets(model["extra_body"])


class Averages(NamedTuple):
    ended: int
    tokens: float
    priced: int
    cost: float


class RunReader:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.db = schema.connect_reader(folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self.close()
        # Damage past the first pages shows only once they are read.
        if isinstance(error, sqlite3.DatabaseError) and getattr(error, "sqlite_errorname", "") == "SQLITE_CORRUPT":
            raise schema.damaged(self.folder, error) from None

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Within it, the run appears to stand still."""
        self.db.execute("SAVEPOINT reading")
        try:
            yield
        finally:
            self.db.execute("RELEASE reading")

    def meta(self, name: str) -> Any:
        row = self.db.execute("SELECT value FROM meta WHERE name = ?", [name]).fetchone()
        return orjson.loads(row[0]) if row else None

    def setup(self, conversation: str = "") -> Setup:
        """The run's setup, or the conversation's own if it is a fork."""
        query = "SELECT setup FROM fork_setups JOIN conversations ON conversation = seq WHERE id = ?"
        if own := self.db.execute(query, [conversation]).fetchone():
            return Setup(**orjson.loads(own[0]))
        if not (stored := self.meta("setup")):
            raise UsageError(f"The run in {self.folder} has not begun. Start it with camel-rp generate.")
        return Setup(**stored)

    def totals(self) -> Totals:
        return Totals({(kind, name): value for kind, name, value in self.db.execute("SELECT * FROM totals")})

    def status(self) -> Status:
        """From the running totals alone, so without `checks`."""
        running = self._is_locked()
        status = Status.of(self.totals(), seconds_left=self.meta("seconds_left") if running else None, running=running)
        return replace(status, replicas=self.meta("replicas") or [], batches=self._batch_report())

    def batches(self) -> list[Batch]:
        """The batches that have not been collected."""
        if self.db.execute("PRAGMA user_version").fetchone()[0] < _FIRST_FORMAT_WITH_BATCHES:
            return []
        return [Batch(*row) for row in self.db.execute("SELECT * FROM batches ORDER BY sent_at")]

    def _batch_report(self) -> list[Json]:
        """The uncollected batches of this run and of its judges."""
        batches = self.batches()
        for database in sorted((self.folder / schema.SIDE_RUNS).glob(f"*/{schema.DATABASE}")):
            with suppress(UsageError), RunReader(database.parent) as side_run:  # It may not have begun.
                batches += side_run.batches()
        return [
            {name: getattr(each, name) for name in ("id", "model", "calls", "status", "sent_at")} for each in batches
        ]

    def averages(self) -> Averages:
        """Over the conversations that ended other than in `error`."""
        query = """SELECT count(*), coalesce(avg(tokens), 0), count(cost), coalesce(avg(cost), 0)
                   FROM records WHERE stop_reason != 'error'"""
        return Averages(*self.db.execute(query).fetchone())

    def has_completed(self) -> bool:
        """Whether any conversation came to its own end."""
        query = "SELECT 1 FROM records WHERE json_extract(record, '$.completed') LIMIT 1"
        return bool(self.db.execute(query).fetchone())

    def ended_in_failure(self, stop_reason: str) -> bool:
        query = "SELECT 1 FROM records WHERE stop_reason = ? AND NOT json_extract(record, '$.completed') LIMIT 1"
        return bool(self.db.execute(query, [stop_reason]).fetchone())

    def latest_replies(self, model: str, role: str) -> list[Reply]:
        """The most expensive of the model's latest replies in that role. Only their tokens and cost are filled in."""
        query = """SELECT * FROM (SELECT prompt_tokens, completion_tokens, cost FROM steps
                                  WHERE model = ? AND agent = ? AND completion_tokens AND cost IS NOT 0
                                  ORDER BY id DESC LIMIT 1000)
                   ORDER BY cost DESC, completion_tokens DESC LIMIT 100"""
        found = self.db.execute(query, [model, role])
        return [Reply(prompt_tokens=read, completion_tokens=written, cost=cost) for read, written, cost in found]

    def embeddings(self, key: str) -> str:
        """Empty if that batch of passages has not been embedded."""
        return str((self.db.execute("SELECT vectors FROM embeddings WHERE key = ?", [key]).fetchone() or [""])[0])

    def errors(self) -> Iterator[str]:
        """What the failed conversations said."""
        query = "SELECT DISTINCT json_extract(record, '$.error') FROM records WHERE stop_reason = 'error'"
        return (error for (error,) in self.db.execute(query))

    def states(self) -> Iterator[tuple[str, str, str]]:
        """The id, task row and state of each conversation: `open`, `stale`, `failed` or `ended`."""
        return self.db.execute(
            f"SELECT id, row_id, {STATE} FROM conversations LEFT JOIN records ON conversation = seq WHERE parent = ''"
        )

    def given_up(self) -> set[str]:
        """The conversations that have failed, and have not been reopened since."""
        query = """SELECT id FROM records JOIN conversations ON conversation = seq
                   WHERE stale = 2 OR (stop_reason = 'error' AND NOT stale)"""
        return {row[0] for row in self.db.execute(query)}

    def tasks(self) -> Iterator[Task]:
        return (rows.read_task(task) for [task] in self.db.execute("SELECT task FROM conversations"))

    def task_rows(self) -> Iterator[tuple[str, Task]]:
        """The id of each task row that has a conversation, with its task."""
        found = self.db.execute("SELECT row_id, task FROM conversations WHERE parent = ''")
        return ((row_id, rows.read_task(task)) for row_id, task in found)

    def some_completed(self, most: int) -> list[str]:
        """The ids of conversations, not forks, that came to their own end, from all over the run."""
        query = """SELECT id FROM conversations CROSS JOIN records ON conversation = seq
                   WHERE parent = '' AND NOT stale AND json_extract(record, '$.completed') ORDER BY id LIMIT ?"""
        return [row[0] for row in self.db.execute(query, [most])]

    def records(self, *, briefed: bool = True) -> Iterator[Record]:
        """Every finished conversation, in the order in which they began.

        Without `briefed`, a record is several times quicker to read. It lacks `tools` and `sources`, and
        `system_prompts` unless it was imported.
        """
        return (
            (record for record, _ in self._paged(self._from_few_steps)) if briefed else self._paged(self._transcripts)
        )

    def traces(self) -> Iterator[tuple[Record, list[Step]]]:
        """Every finished conversation, with its steps."""
        return self._paged(lambda page: list(map(self._trace, page)))

    def marked_traces(self, *, in_full: bool) -> Iterator[tuple[Record, list[Step]]]:
        """Like `traces`, with marks. Unless `in_full`, a record without tool calls or passages has only a few steps."""

        def read(page: list[rows.Row]) -> list[tuple[Record, list[Step]]]:
            found = list(map(self._trace, page)) if in_full else self._from_few_steps(page)
            by_seq = {row[0]: record for row, (record, _) in zip(page, found, strict=True)}
            query = "SELECT conversation, name, rejects, score, reason FROM marks WHERE conversation BETWEEN ? AND ?"
            for seq, name, rejects, *rest in self.db.execute(query, [page[0][0], page[-1][0]]):
                if seq in by_seq:
                    by_seq[seq].marks.append(Mark(name, bool(rejects), *rest))
            return found

        return self._paged(read)

    def _from_few_steps(self, page: list[rows.Row]) -> list[tuple[Record, list[Step]]]:
        try:
            found = read_from_few_steps(self.db, page)
            return [each or self._trace(row) for each, row in zip(found, page, strict=True)]
        except KeyError as step:
            raise schema.damaged(self.folder, f"a conversation lacks its step {step}") from None

    def _paged(self, read: Callable[[list[rows.Row]], list[Read]]) -> Iterator[Read]:
        last = 0
        while True:
            # A page at a time, since a long read would keep a live run from trimming its log.
            with self.snapshot():
                query = f"{_SELECT_RECORD} WHERE seq > ? ORDER BY seq LIMIT {_PAGE}"
                if not (page := self.db.execute(query, [last]).fetchall()):
                    return
                found = read(page)
            last = page[-1][0]
            yield from found

    def _transcripts(self, page: list[rows.Row]) -> list[Record]:
        said = rows.read_messages(self.db.execute(rows.SELECT_MESSAGES, [page[0][0], page[-1][0]]))
        records = [
            rows.read_transcript(conversation, rows.read_task(task), record, said[seq])
            or self._trace((seq, conversation, task, record))[0]
            for seq, conversation, task, record in page
        ]
        if imported := {row[0]: record for row, record in zip(page, records, strict=True) if record.flow == IMPORTED}:
            for seq, prompts in self.db.execute(_SELECT_GIVEN_PROMPTS, [page[0][0], page[-1][0]]):
                if seq in imported:
                    imported[seq].system_prompts = orjson.loads(prompts or "{}")
        return records

    def transcript(self, conversation: str) -> Record | None:
        """One record, as `records(briefed=False)` gives it."""
        with self.snapshot():
            page = self.db.execute(f"{_SELECT_RECORD} WHERE id = ?", [conversation]).fetchall()
            return self._transcripts(page)[0] if page else None

    def record(self, conversation: str) -> Record | None:
        """None if the conversation has not ended."""
        with self.snapshot():
            row = self.db.execute(f"{_SELECT_RECORD} WHERE id = ?", [conversation]).fetchone()
            return self._trace(row)[0] if row else None

    def marks(self, conversation: str) -> list[Mark]:
        query = "SELECT name, rejects, score, reason FROM marks JOIN conversations ON conversation = seq WHERE id = ?"
        return [Mark(name, bool(rejects), *rest) for name, rejects, *rest in self.db.execute(query, [conversation])]

    def with_marks(self, record: Record) -> Record:
        record.marks = self.marks(record.id)
        return record

    def rejections(self, conversation: str) -> list[str]:
        return rejecting(self.marks(conversation))

    def find(self, prefix: str) -> str:
        """The one conversation id that starts with `prefix`."""
        start = storable(prefix.strip().lower())
        query = "SELECT id FROM conversations WHERE id >= ?1 AND id < ?1 || '~' ORDER BY id LIMIT 6"
        found = [row[0] for row in self.db.execute(query, [start])]
        if not found:
            raise UsageError(f"{self.folder} has no conversation {prefix!r}. See the ids with: camel-rp show DIR")
        if len(found) > 1:
            raise UsageError(f"Several ids begin with {prefix!r}, such as {', '.join(found[:5])}. Type more of it.")
        return str(found[0])

    def forks_of(self, conversation: str) -> list[str]:
        query = "SELECT id FROM conversations WHERE parent = ? AND parent != '' ORDER BY seq"
        return [row[0] for row in self.db.execute(query, [conversation])]

    def reopen_from(self, conversation: str) -> int:
        """The first of its failing or closing steps, or 0."""
        query = "SELECT reopen_from FROM records WHERE conversation = ?"
        return int((self.db.execute(query, [self.seq(conversation)]).fetchone() or [0])[0])

    def has(self, conversation: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM conversations WHERE id = ?", [conversation]).fetchone())

    def task(self, conversation: str) -> Task:
        return rows.read_task(self._column("task", conversation))

    def steps(self, conversation: str) -> list[Step]:
        """In order, superseded ones included."""
        return self._steps(self.seq(conversation))

    def seq(self, conversation: str) -> int:
        return int(self._column("seq", conversation))

    def last_seq(self) -> int:
        return int(self.db.execute("SELECT coalesce(max(seq), 0) FROM conversations").fetchone()[0])

    def _column(self, name: str, conversation: str) -> Any:
        return self.db.execute(f"SELECT {name} FROM conversations WHERE id = ?", [conversation]).fetchone()[0]

    def _steps(self, seq: int) -> list[Step]:
        return [rows.read_step(row) for row in self.db.execute(rows.SELECT_STEPS, [seq]).fetchall()]

    def _trace(self, row: rows.Row) -> tuple[Record, list[Step]]:
        seq, conversation, task, record = row
        steps = self._steps(seq)
        try:
            return rows.read_record(conversation, rows.read_task(task), record, steps), steps
        except KeyError as step:  # As in a copy that was made during a checkpoint.
            raise schema.damaged(self.folder, f"conversation {conversation} lacks its step {step}") from None

    def _is_locked(self) -> bool:
        if not (self.folder / schema.LOCK).exists():
            return False
        try:
            with FileLock(self.folder / schema.LOCK, timeout=0):
                return False
        except Timeout:
            return True
        except OSError:
            return False
