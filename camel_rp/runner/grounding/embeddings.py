"""The embeddings of a run's passages. They are bought in batches, under its budget, and kept in its journal."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from camel_rp.backends.budget import OverBudget
from camel_rp.backends.router import Router
from camel_rp.backends.vectors import as_matrix
from camel_rp.core.agent import Model
from camel_rp.core.backend import Request
from camel_rp.core.errors import CallFailed, Paused, Refused, UsageError
from camel_rp.core.journal import Step
from camel_rp.core.passages.retrieval import EMBEDDER, EMBEDDING
from camel_rp.core.requests import digest
from camel_rp.runner.pool import drain
from camel_rp.sources.documents.index import Index
from camel_rp.store.writer import RunWriter
from camel_rp.text.terminal import say

if TYPE_CHECKING:
    from numpy.typing import NDArray

TextOf = Callable[[int], str]

BATCH = 32
_LONGEST_INPUT = 1400
"""In characters, so that English fits the 512 tokens of a small model."""


class Embeddings:
    def __init__(self, model: Model, store: RunWriter, router: Router, concurrency: int) -> None:
        self._model, self._store, self._router, self._concurrency = model, store, router, concurrency
        self._matrices: dict[str, NDArray[Any]] = {}
        self._preparing = asyncio.Lock()

    async def nearest(self, editions: dict[str, Index], vector: str, count: int) -> list[int]:
        """The numbers of the latest edition's passages, the nearest first."""
        passages, question = await self.prepare(editions), as_matrix(vector)[0]
        if len(question) != passages.shape[1]:
            raise UsageError(
                f"{self._model.model} gives vectors of {len(question)} numbers, and gave {passages.shape[1]} for the"
                " passages. Serve the same model as before, or choose another --out."
            )
        return [int(place) + 1 for place in (-(passages @ question)).argsort(kind="stable")[:count]]

    async def prepare(self, editions: dict[str, Index]) -> "NDArray[Any]":
        """The vectors of the latest edition. A passage that reads as it did in an earlier one is not bought again."""
        import numpy as np

        async with self._preparing:
            latest = list(editions)[-1]
            if latest not in self._matrices:
                known: dict[str, NDArray[Any]] = {}
                for name, index in editions.items():
                    inputs = [digest(_input(index, number).split()) for number in range(1, len(index) + 1)]
                    numbers = [number for number, text in enumerate(inputs, 1) if text not in known]
                    batches = self._batches(name, numbers, is_whole=not known)
                    if name == latest:
                        await self.buy_lacking(partial(_input, index), batches, "passages")
                    for key, batch in batches.items():
                        if vectors := self.stored(key, batch):
                            known.update(zip((inputs[number - 1] for number in batch), as_matrix(vectors), strict=True))
                self._matrices[latest] = np.vstack([known[text] for text in inputs])
            return self._matrices[latest]

    def _batches(self, name: str, numbers: list[int], *, is_whole: bool) -> dict[str, list[int]]:
        """The batches of passage numbers, by their keys in the journal.

        For a whole index, the first number is enough.
        """
        batches = (numbers[first : first + BATCH] for first in range(0, len(numbers), BATCH))
        return {digest(name, self._model.model, batch[0] if is_whole else batch): batch for batch in batches}

    async def buy_lacking(self, text_of: TextOf, batches: dict[str, list[int]], what: str) -> None:
        if lacking := [batch for batch in batches.items() if not self.stored(*batch)]:
            say(f"Embedding {what} with {self._model.model}, in {len(lacking):,} call(s).")
            size = min(self._concurrency, len(lacking))
            await drain(iter(lacking), partial(self._buy, text_of), size, self._router.halt, self._router.is_answering)

    def stored(self, key: str, numbers: list[int]) -> str:
        """Empty unless the journal has all of the batch's vectors, in one piece or in several."""
        if (whole := self._store.reader.embeddings(key)) or len(numbers) == 1:
            return whole
        first, second = _halves(key, numbers)
        return (head := self.stored(*first)) and (tail := self.stored(*second)) and f"{head}\n{tail}"

    def _was_split(self, key: str, numbers: list[int]) -> bool:
        if len(numbers) == 1:
            return False
        first, _ = _halves(key, numbers)
        return bool(self._store.reader.embeddings(first[0])) or self._was_split(*first)

    async def _buy(self, text_of: TextOf, batch: tuple[str, list[int]]) -> bool:
        """A batch that is refused is bought in halves, since some services take fewer inputs."""
        if self._was_split(*batch) or not await self._buy_whole(text_of, *batch):
            for half in _halves(*batch):
                if not self.stored(*half):
                    await self._buy(text_of, half)
        return True

    async def _buy_whole(self, text_of: TextOf, key: str, numbers: list[int]) -> bool:
        texts = list(map(text_of, numbers))
        self._router.enter(key, 0)
        try:
            reply = await self._router.complete(Request.to_embed(self._model, texts, key))
        except OverBudget:
            raise Paused("The budget is too small to buy the embeddings. Raise --budget.") from None
        except CallFailed as failure:
            if isinstance(failure, Refused) and len(numbers) > 1:
                return False
            kind = UsageError if Refused.WORDS in str(failure) else Paused
            raise kind(f"The texts could not be embedded. {failure}") from None
        finally:
            self._router.leave(key)
        await self._store.keep_embeddings(Step(0, EMBEDDING, EMBEDDER, key, {}, self._model.model, reply))
        return True


def _halves(key: str, numbers: list[int]) -> list[tuple[str, list[int]]]:
    middle = len(numbers) // 2
    return [(digest(key, 0), numbers[:middle]), (digest(key, 1), numbers[middle:])]


def _input(index: Index, number: int) -> str:
    passage = index.passage(number)
    return f"{passage.heading or passage.file}\n{passage.text}"[:_LONGEST_INPUT]
