"""Reading whole records from few of their steps, which is several times quicker than reading all."""

import sqlite3
from collections import defaultdict

import orjson

from camel_rp.core.journal import Step
from camel_rp.core.passages.retrieval import RETRIEVAL
from camel_rp.core.records import Record
from camel_rp.store import rows

# The first step, any one retrieval, and the first call that each agent spoke in, which has its prompt and tools.
_SELECT_BRIEFINGS = f"""
    SELECT {rows.STEP_COLUMNS}, conversation FROM steps LEFT JOIN verdicts ON step = id WHERE id IN (
        SELECT min(id) FROM steps WHERE conversation BETWEEN ? AND ? AND NOT superseded
        AND (number = 1 OR kind = '{RETRIEVAL}' OR (kind = 'call' AND EXISTS (
            SELECT 1 FROM verdicts WHERE step = steps.id AND (role != '' OR note != ''))))
        GROUP BY conversation, number = 1, kind, agent, inherited = '')"""
_SELECT_STEP = f"""SELECT {rows.STEP_COLUMNS} FROM steps LEFT JOIN verdicts ON step = id
                   WHERE conversation = ? AND number = ? AND NOT superseded"""


class _SomeSteps(dict[int, Step]):
    """Some of a conversation's steps, by number. Any other is fetched when a request refers to it."""

    def __init__(self, db: sqlite3.Connection, seq: int, steps: list[Step]) -> None:
        super().__init__({step.number: step for step in steps})
        self._db, self._seq = db, seq

    def __missing__(self, number: int) -> Step:
        if row := self._db.execute(_SELECT_STEP, [self._seq, number]).fetchone():
            return rows.read_step(row)
        raise KeyError(number)


def read_from_few_steps(db: sqlite3.Connection, page: list[rows.Row]) -> list[tuple[Record, list[Step]] | None]:
    """Each record with the steps that were read. None for one with tool calls or passages, which needs them all."""
    span = page[0][0], page[-1][0]
    said = rows.read_messages(db.execute(rows.SELECT_MESSAGES, span))
    briefings = defaultdict[int, list[Step]](list)
    for row in db.execute(_SELECT_BRIEFINGS, span):
        briefings[row[-1]].append(rows.read_step(row[:-1]))
    found: list[tuple[Record, list[Step]] | None] = []
    for seq, conversation, task, text in page:
        steps, rest = briefings[seq], orjson.loads(text)
        rest["messages"] = list(map(said[seq].get, rest["messages"]))
        if all(rest["messages"]) and not any(step.kind == RETRIEVAL for step in steps):
            found.append((rows.briefed(conversation, rows.read_task(task), rest, _SomeSteps(db, seq, steps)), steps))
        else:
            found.append(None)
    return found
