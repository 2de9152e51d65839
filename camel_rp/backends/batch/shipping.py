"""Sending batches, watching them, and committing what they bring back."""

import secrets
import time
from collections.abc import Callable, Iterator
from itertools import islice
from tempfile import TemporaryFile
from typing import IO

from camel_rp.backends.batch.outbox import QUEUE_FULL, BatchFile, Limits
from camel_rp.backends.batch.service import BatchService
from camel_rp.backends.failures import Failure
from camel_rp.backends.wire import Answer, as_object, decode, encode, text_of
from camel_rp.core.backend import Json
from camel_rp.core.batches import LOST, NOT_RUN, OVERDUE, Batch, BatchNotes
from camel_rp.core.errors import Paused, UsageError

_FINAL = ("completed", "failed", "expired", "cancelled")
_TOO_LONG = ("maximum_requests_exceeded", "too_many_tasks")
_LEFT_UNDONE = ("batch_expired", "batch_cancelled", "rate_limit_exceeded")
_ANSWERS_PER_COMMIT = 1000


class Shipping:
    def __init__(
        self,
        notes: BatchNotes,
        service_of: Callable[[Batch], BatchService],
        longest_wait: float | None,
        say: Callable[[str], None],
    ) -> None:
        self.limits = Limits(notes.learned)
        self._notes, self._service_of, self._longest_wait, self._say = notes, service_of, longest_wait, say

    async def send(self, file: BatchFile) -> None:
        tag, service = secrets.token_hex(12), file.service
        file_id = await service.upload(f"camel-rp-{tag}.jsonl", file.content)
        batch = Batch(tag, str(service.address), file.model, len(file.calls), file.size, time.time(), file_id)
        await self._notes.keep(batch, file.calls)
        await self._advance(service, batch, await service.create(batch))

    async def poll(self) -> None:
        """Look at each batch once, and collect those that have ended."""
        for batch in self._notes.batches():
            service = self._service_of(batch)
            if found := await (service.look_up(batch) if batch.id else service.find(batch)):
                await self._advance(service, batch, found)
            elif not batch.id and batch.address == str(service.address):
                await self._clear_away(service, batch, {}, NOT_RUN)
            elif self._longest_wait == 0:
                await self._notes.end(batch, LOST)
                await self._notes.forget(batch)
            else:
                raise UsageError(
                    f"{service.address} does not know the batch of {batch.calls:,} calls that this run sent to"
                    f" {batch.address}. Give the --base-url and the key that sent it,"
                    " or give it up with --batch-wait 0."
                )

    def seconds_to_deadline(self) -> float | None:
        """Until the next batch is to be cancelled."""
        if self._longest_wait is None:
            return None
        left = (batch.sent_at + self._longest_wait - time.time() for batch in self._notes.batches())
        return min((seconds for seconds in left if seconds > 0), default=None)

    def _is_overdue(self, since: float) -> bool:
        return self._longest_wait is not None and time.time() >= since + self._longest_wait

    async def _advance(self, service: BatchService, batch: Batch, found: Json) -> None:
        status = text_of(found.get("status"))
        if status in _FINAL:
            await self._collect(service, batch, found)
            return
        if (batch.id, batch.status) != (found["id"], status):
            batch.id, batch.status = found["id"], service.address.quote(status)
            await self._notes.keep(batch)
        if self._is_overdue(batch.sent_at) and status not in ("cancelling", "finalizing"):
            await service.cancel(batch)

    async def _collect(self, service: BatchService, batch: Batch, found: Json) -> None:
        """Commit an ended batch's answers and delete its files. After a kill, it is safe to do this again."""
        is_whole = True
        for file_id in _result_files(found):
            with TemporaryFile() as content:
                is_whole &= await service.download(file_id, content)
                content.seek(0)
                answers = _answers(content, service)
                while some := list(islice(answers, _ANSWERS_PER_COMMIT)):
                    await self._notes.answer(batch, some)
        stalled_since = self._notes.learned.setdefault("stalled_since", {})
        if found["status"] == "failed":
            refusal = await self._learn_from_failure(service, batch, found)
            since = stalled_since.setdefault(batch.model, batch.sent_at)
        else:
            refusal, since = None, batch.sent_at
            stalled_since.pop(batch.model, None)
        undone = OVERDUE if self._is_overdue(since) else NOT_RUN
        is_lost = not is_whole or (found["status"] == "completed" and not _result_files(found))
        await self._clear_away(service, batch, found, LOST if is_lost else undone)
        if refusal:
            raise refusal

    async def _learn_from_failure(self, service: BatchService, batch: Batch, found: Json) -> Exception | None:
        """For a batch that was refused whole. Returns the error to raise, or None if the next round can do better."""
        listed = as_object(found.get("errors")).get("data")
        errors = list(map(as_object, listed)) if isinstance(listed, list) else []
        codes = [error.get("code") for error in errors]
        if QUEUE_FULL in codes:
            others = (each for each in self._notes.batches() if each.model == batch.model)
            self.limits.met_a_full_queue(batch, sum(each.size for each in others if each.sent_at < batch.sent_at))
            return None
        if batch.calls > 1 and any(code in _TOO_LONG for code in codes):
            self.limits.was_too_long(batch)
            return None
        failure = Failure(Answer(400, {}, {"error": errors[0] if errors else {}}), service.address)
        by_line = dict(enumerate(self._notes.conversations(batch), 1))
        blamed = [
            (by_line[line], each) for each in errors if isinstance(line := each.get("line"), int) and line in by_line
        ]
        if blamed and not failure.is_not_found:
            await self._notes.answer(batch, [(name, 400, _storable({"error": each}, service)) for name, each in blamed])
            return None
        if isinstance(error := failure.error(), Paused):
            return error
        return UsageError(
            f"{service.address} refused a whole batch for {batch.model!r} ({failure.said.partition(': ')[2]})."
            " Check that it offers this model in batches, or leave out --batch."
        )

    async def _clear_away(self, service: BatchService, batch: Batch, found: Json, outcome: str) -> None:
        await self._notes.end(batch, outcome)
        for file_id in (batch.file_id, *_result_files(found)):
            if not await service.delete(file_id):
                self._say(f"{service.address} would not delete the file {file_id}. This run no longer needs it.")
        await self._notes.forget(batch)


def _result_files(found: Json) -> list[str]:
    return [file_id for field in ("output_file_id", "error_file_id") if (file_id := text_of(found.get(field)))]


def _answers(content: IO[bytes], service: BatchService) -> Iterator[tuple[str, int, str]]:
    """The conversation, status and body of each line. Lines that expired or met a rate limit are skipped."""
    for line in content:
        result = as_object(decode(line))
        response, error = as_object(result.get("response")), as_object(result.get("error"))
        status = response.get("status_code")
        if not (name := text_of(result.get("custom_id"))).isalnum() or error.get("code") in _LEFT_UNDONE:
            continue
        body = response.get("body") or {"error": error}
        yield name, status if isinstance(status, int) and 200 <= status < 600 else 500, _storable(body, service)


def _storable(body: Json, service: BatchService) -> str:
    return service.address.hide_secrets(encode(body).decode(), None)
