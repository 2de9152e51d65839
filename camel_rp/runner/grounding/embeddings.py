"""The embeddings of a run's passages. They are bought in batches, under its budget, and kept in its journal."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING, Any

from camel_rp.backends.budget import OverBudget
from camel_rp.backends.router import Router
from camel_rp.backends.vectors import as_matrix
from camel_rp.core.agent import Model
from camel_rp.core.backend import Request
from camel_rp.core.errors import CallFailed, Paused, UsageError
from camel_rp.core.journal import Step
from camel_rp.core.requests import digest
from camel_rp.core.retrieval import EMBEDDER, EMBEDDING
from camel_rp.runner.pool import drain
from camel_rp.runner.progress import say
from camel_rp.sources.documents.index import Index
from camel_rp.store.writer import RunWriter

if TYPE_CHECKING:
    from numpy.typing import NDArray

_BATCH = 32
_LONGEST_INPUT = 1400
"""In characters, so that English fits the 512 tokens of a small model."""


class Embeddings:
    def __init__(self, model: Model, store: RunWriter, router: Router, concurrency: int) -> None:
        self._model, self._store, self._router, self._concurrency = model, store, router, concurrency
        self._matrices: dict[str, NDArray[Any]] = {}
        self._preparing = asyncio.Lock()

    async def nearest(self, name: str, index: Index, vector: str, count: int) -> list[int]:
        """The numbers of the passages, the nearest first."""
        await self.prepare(name, index)
        passages, question = self._matrices[name], as_matrix(vector)[0]
        if len(question) != passages.shape[1]:
            raise UsageError(
                f"{self._model.model} gives vectors of {len(question)} numbers, and gave {passages.shape[1]} for the"
                " passages. Serve the same model as before, or choose another --out."
            )
        return [int(place) + 1 for place in (-(passages @ question)).argsort(kind="stable")[:count]]

    async def prepare(self, name: str, index: Index) -> None:
        import numpy as np

        async with self._preparing:
            if name in self._matrices:
                return
            batches = {digest(name, self._model.model, first): first for first in range(1, len(index) + 1, _BATCH)}
            if lacking := [batch for batch in batches.items() if not self._store.reader.embeddings(batch[0])]:
                say(f"Embedding passages with {self._model.model}, in {len(lacking):,} call(s).")
                size = min(self._concurrency, len(lacking))
                await drain(
                    iter(lacking), partial(self._buy, index), size, self._router.halt, self._router.is_answering
                )
            self._matrices[name] = np.vstack([as_matrix(self._store.reader.embeddings(key)) for key in batches])

    async def _buy(self, index: Index, batch: tuple[str, int]) -> bool:
        key, first = batch
        passages = map(index.passage, range(first, min(first + _BATCH, len(index) + 1)))
        texts = [f"{passage.heading or passage.file}\n{passage.text}"[:_LONGEST_INPUT] for passage in passages]
        self._router.enter(key, 0)
        try:
            reply = await self._router.complete(Request.to_embed(self._model, texts, key))
        except OverBudget:
            raise Paused("The budget is too small to embed the documents. Raise --budget.") from None
        except CallFailed as failure:
            raise Paused(f"The documents could not be embedded. {failure}") from None
        finally:
            self._router.leave(key)
        await self._store.keep_embeddings(Step(0, EMBEDDING, EMBEDDER, key, {}, self._model.model, reply))
        return True
