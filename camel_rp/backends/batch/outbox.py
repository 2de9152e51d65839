"""The calls of one round, gathered into files that the service will take."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf
from tempfile import TemporaryFile
from typing import IO

from camel_rp.backends.batch.service import BatchService
from camel_rp.core.backend import Json
from camel_rp.core.batches import Batch, BatchedCall
from camel_rp.core.errors import Paused

QUEUE_FULL = "token_limit_exceeded"
_GROWTH = 1.1


@dataclass
class BatchFile:
    service: BatchService
    model: str
    content: IO[bytes] = field(default_factory=TemporaryFile)
    """It has no name, so that even a kill leaves no request behind."""
    calls: list[BatchedCall] = field(default_factory=list)
    size: int = 0


class Limits:
    """What a service takes of each model, as far as its refusals have shown."""

    def __init__(self, learned: Json) -> None:
        self._lines: dict[str, int] = learned.setdefault("most_lines", {})
        self._queue: dict[str, float] = learned.setdefault("queue_bytes", {})

    def most_lines(self, service: BatchService, model: str) -> int:
        return self._lines.get(model, service.most_lines)

    def queue_bytes(self, model: str) -> float:
        return self._queue.get(model, inf)

    def was_too_long(self, batch: Batch) -> None:
        self._lines[batch.model] = max(min(batch.calls // 2, self._lines.get(batch.model, batch.calls)), 1)

    def met_a_full_queue(self, batch: Batch, bytes_ahead: int) -> None:
        self._queue[batch.model] = max(bytes_ahead, batch.size / 2)

    def try_more(self, model: str) -> None:
        """Raise the limit a little, since the queue may only have been full of someone else's batches."""
        self._queue[model] *= _GROWTH


class Outbox:
    def __init__(self, limits: Limits, at_the_service: list[Batch]) -> None:
        self.held_back: set[str] = set()
        """The models that had calls put off to a later round, because the service's queue would be full."""
        self._limits = limits
        self._files = defaultdict[tuple[BatchService, str], list[BatchFile]](list)
        self._queued = defaultdict[str, int](int)
        for batch in at_the_service:
            self._queued[batch.model] += batch.size

    def __iter__(self) -> Iterator[BatchFile]:
        return (file for files in self._files.values() for file in files)

    def has_room(self, model: str, line: bytes) -> bool:
        if self._queued[model] and self._queued[model] + len(line) > self._limits.queue_bytes(model):
            self.held_back.add(model)
            return False
        return True

    def add(self, service: BatchService, model: str, call: BatchedCall, line: bytes) -> None:
        files, most_lines = self._files[service, model], self._limits.most_lines(service, model)
        try:
            if not files or len(files[-1].calls) >= most_lines or files[-1].size + len(line) > service.most_bytes:
                files.append(BatchFile(service, model))
            files[-1].content.write(line)
        except OSError as error:
            raise Paused(
                f"Cannot keep a batch in a temporary file: {error.strerror}."
                " Free some space, or set TMPDIR to another folder."
            ) from None
        files[-1].calls.append(call)
        files[-1].size += len(line)
        self._queued[model] += len(line)

    def close(self) -> None:
        for file in self:
            file.content.close()
