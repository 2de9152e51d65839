"""Batches that are at a service, and their replies until these become steps."""

import math
from collections.abc import Iterable
from dataclasses import astuple

import orjson

from camel_rp.core.backend import Json
from camel_rp.core.batches import ANSWERED, WAITING, Batch, BatchedCall
from camel_rp.store.committer import Committer
from camel_rp.store.reader import RunReader
from camel_rp.store.rows import dumps
from camel_rp.store.totals import NANO

_DROP = "DELETE FROM batched_calls WHERE conversation = ?"
_KEEP = "INSERT OR REPLACE INTO batches VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
_ADD = f"INSERT OR REPLACE INTO batched_calls VALUES (?, ?, ?, ?, ?, ?, '{WAITING}', 0, '')"
_IN_WAIT = f"batch = ? AND outcome = '{WAITING}'"
_ANSWER = f"UPDATE batched_calls SET outcome = '{ANSWERED}', status = ?, body = ? WHERE conversation = ? AND {_IN_WAIT}"
_END = f"UPDATE batched_calls SET outcome = ? WHERE {_IN_WAIT}"
_FORGET = "DELETE FROM batches WHERE tag = ?"
_LEARN = "INSERT OR REPLACE INTO meta VALUES ('batching', ?)"
_SELECT = "SELECT conversation, key, form, reserved, failures, outcome, status, body FROM batched_calls"
STATEMENTS = (_DROP, _KEEP, _ADD, _ANSWER, _END, _FORGET, _LEARN)


class StoredBatches:
    def __init__(self, reader: RunReader, committer: Committer) -> None:
        self.learned: Json = reader.meta("batching") or {}
        self._reader, self._committer = reader, committer
        self._handed_over: dict[str, BatchedCall] = {}

    def batches(self) -> list[Batch]:
        return self._reader.batches()

    def conversations(self, batch: Batch | None = None) -> list[str]:
        query = "SELECT conversation FROM batched_calls WHERE ?1 IN (batch, '') ORDER BY rowid"
        return [row[0] for row in self._reader.db.execute(query, [batch.tag if batch else ""])]

    def call_of(self, conversation: str) -> BatchedCall | None:
        return next(iter(self._calls("conversation = ?", conversation)), None)

    async def keep(self, batch: Batch, calls: Iterable[BatchedCall] = ()) -> None:
        pending = self._committer.batch
        pending.rows[_KEEP].append(astuple(batch))
        for call in calls:
            row = (call.conversation, batch.tag, call.key, dumps(call.form), call.reserved, call.failures)
            pending.rows[_ADD].append(row)
            pending.totals["money", "reserved"] += math.ceil(call.reserved * NANO)
        await self._commit()

    async def answer(self, batch: Batch, answers: Iterable[tuple[str, int, str]]) -> None:
        self._committer.batch.rows[_ANSWER] += [(status, body, name, batch.tag) for name, status, body in answers]
        await self._commit()

    async def end(self, batch: Batch, outcome: str) -> None:
        self._committer.batch.rows[_END].append((outcome, batch.tag))
        await self._commit()

    async def forget(self, batch: Batch) -> None:
        self._committer.batch.rows[_FORGET].append((batch.tag,))
        await self._commit()

    def hand_over(self, call: BatchedCall) -> None:
        self._handed_over[call.conversation] = call

    def settle(self, conversation: str) -> None:
        """Drop the call that was handed over. The writer calls this as it adds the step that replaces the call."""
        if call := self._handed_over.pop(conversation, None):
            self.drop(call)

    def drop(self, call: BatchedCall, cost: float | None = 0) -> None:
        pending = self._committer.batch
        pending.rows[_DROP].append((call.conversation,))
        if cost is not None:
            pending.totals["money", "reserved"] -= math.ceil(call.reserved * NANO)
            pending.totals["money", "cost"] += round(cost * NANO)

    def lower_reservation(self, call: BatchedCall, usd: float) -> None:
        self._committer.batch.totals["money", "reserved"] -= math.ceil(call.reserved * NANO) - math.ceil(usd * NANO)
        call.reserved = usd

    def drop_refused(self) -> None:
        for call in self._calls("status >= ?", 300):
            self.drop(call)

    def _calls(self, condition: str, value: object) -> list[BatchedCall]:
        found = self._reader.db.execute(f"{_SELECT} WHERE {condition}", [value])
        return [BatchedCall(name, key, orjson.loads(form), *rest) for name, key, form, *rest in found]

    async def _commit(self) -> None:
        self._committer.batch.rows[_LEARN].append((dumps(self.learned),))
        await self._committer.commit()
