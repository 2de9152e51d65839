"""The conversations of one task, side by side: which of them failed a check, and which is the best."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from camel_rp.core.journal import Step
from camel_rp.core.marks import CONTAMINATED, Mark
from camel_rp.core.records import Continuation, Record
from camel_rp.store import rows
from camel_rp.store.marks import UNCHECKED, kept_by_hand
from camel_rp.store.reader import RunReader

_KEEP_IF = "name GLOB 'keep_if*'"
_SAYS_WRONG = f"rejects AND (name IN ('answer', 'calls', 'code', 'tests', 'judge') OR {_KEEP_IF})"
_ENDED = "conversations JOIN records ON records.conversation = seq"
_SCORE = "SELECT max(score) FROM marks WHERE marks.conversation = seq"


def failures(reader: RunReader) -> dict[str, int | None]:
    """The conversations that a check found wrong, each with its first bad turn if one was named.

    A pair would show their words, so those that may hold a benchmark's text are not among them.
    """
    query = f"""SELECT id, name, rejects, score, reason FROM marks JOIN conversations ON conversation = seq
                WHERE {_SAYS_WRONG} AND row_id != ''
                AND seq NOT IN (SELECT conversation FROM marks WHERE name IN ('{CONTAMINATED}', '{UNCHECKED.name}'))"""
    found: dict[str, int | None] = {}
    for conversation, *columns in reader.db.execute(query):
        if not (mark := Mark(*columns)).is_unscored:
            found[conversation] = min(filter(None, (found.get(conversation), mark.bad_turn)), default=None)
    kept = kept_by_hand(reader)
    return {conversation: turn for conversation, turn in found.items() if not kept.get(conversation)}


def tasks_with_failures(reader: RunReader) -> Iterator[dict[str, str]]:
    """For each task with a failure, its conversations in the order in which they began, each with its parent."""
    query = f"""SELECT first, id, parent FROM (
                    SELECT min(seq) OVER (PARTITION BY row_id) AS first, seq, id, parent FROM {_ENDED}
                    WHERE row_id IN (SELECT row_id FROM marks JOIN conversations ON conversation = seq
                                     WHERE {_SAYS_WRONG} AND row_id != ''))
                ORDER BY first, seq"""
    for _, found in groupby(reader.db.execute(query).fetchall(), itemgetter(0)):
        yield {conversation: parent for _, conversation, parent in found}


def ranked(reader: RunReader) -> Iterator[list[str]]:
    """For each task, its finished conversations, the best first. One that belongs to no row stands alone."""
    query = f"""SELECT coalesce(nullif(row_id, ''), seq) AS sample_of, id FROM {_ENDED}
                ORDER BY sample_of, ({_SCORE} AND name = 'judge') DESC, ({_SCORE} AND {_KEEP_IF}) DESC,
                         json_extract(record, '$.completed') DESC, seq"""
    for _, found in groupby(reader.db.execute(query).fetchall(), itemgetter(0)):
        yield [conversation for _, conversation in found]


def series_columns(reader: RunReader) -> list[str]:
    """The columns that `--remember` named, in this run and in any that it extends."""
    first = next(reader.tasks(), None)
    inherited = first.series_columns if isinstance(first, Continuation) else []
    return [name for name in (reader.setup().options.get("remember"), *inherited) if name]


def trace(reader: RunReader, conversation: str) -> tuple[Record, list[Step]]:
    """A finished conversation, with its steps."""
    with reader.snapshot():
        task, record = reader.db.execute(f"SELECT task, record FROM {_ENDED} WHERE id = ?", [conversation]).fetchone()
        steps = reader.steps(conversation)
    return rows.read_record(conversation, rows.read_task(task), record, steps), steps
