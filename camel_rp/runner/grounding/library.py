"""The documents of one run. Its folder keeps their index, and its journal notes which documents those are."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, closing, contextmanager

from camel_rp.backends.router import Router
from camel_rp.core.errors import Paused, UsageError
from camel_rp.core.passages.retrieval import Passage, Search
from camel_rp.core.requests import digest
from camel_rp.jobs.job import Job
from camel_rp.runner.grounding.embeddings import Embeddings
from camel_rp.runner.grounding.memory import Memory
from camel_rp.sources.documents.index import Index
from camel_rp.sources.documents.listing import list_files
from camel_rp.sources.documents.shelf import Shelf, changes, fingerprint
from camel_rp.sources.files import expanded
from camel_rp.store.reader import RunReader
from camel_rp.store.schema import INDEXES
from camel_rp.store.writer import RunWriter
from camel_rp.text.terminal import say

_NOTED = "documents"
_OF_THE_RUN = "run"
_LAST_BEGUN = "last begun on an old index"
READ_AGAIN = (
    "The run's copy of its documents was made by an older release, which misread some HTML, Word and PDF files, so no"
    " new conversation is given it. Give --documents again, or put an agent's documents back at their path."
)


class RunLibrary:
    def __init__(self, job: Job, store: RunWriter, shelf: Shelf, embeddings: Embeddings | None, fork_of: str) -> None:
        self._job, self._store, self._shelf, self._embeddings, self._is_fork = (
            job,
            store,
            shelf,
            embeddings,
            bool(fork_of),
        )
        self._has_begun = bool(store.totals["run", "steps"])
        noted = store.reader.meta(f"{_NOTED} {fork_of}") or store.reader.meta(_NOTED)
        self._noted: dict[str, str] = (self._has_begun and noted) or {}
        """Fingerprints, by owner: the run, an agent of the flow or, for any other agent, a hash of its paths."""
        self._in_use: dict[tuple[str, ...], str] = {}
        """Fingerprints, by an agent's paths. The run's own documents are under the empty tuple."""
        self._memories: dict[str, Memory] = {}
        self._opening = asyncio.Lock()
        self._has_misread_index = False
        self._last_begun = 0

    async def open(self) -> None:
        """Index the documents that are known beforehand, so that a fault in them costs no call."""
        self._note_what_is_under_way()
        if self._job.grounding.has_documents:
            self._in_use[()] = await self._take(_OF_THE_RUN, self._job.document_paths)
        for agent in self._job.flow.callers():
            owner = f"agent {agent.name}"
            if self._has_begun and not self._is_fork and bool(agent.documents) != (owner in self._noted):
                raise UsageError(
                    f"{self._store.reader.folder} holds a run in which {agent.name} had"
                    f" {'no ' * bool(agent.documents)}documents. Keep that as it was, or choose another --out."
                )
            if agent.documents:
                self._in_use[agent.document_paths] = await self._take(owner, agent.document_paths)

        if self._embeddings and not self._in_use and self._job.flow.seats():
            raise UsageError("--embedding-model is for searching documents. Add --documents PATH, or leave it out.")

    def serves(self, conversation: str) -> bool:
        run = self._store.reader
        return not self._has_misread_index or (run.has(conversation) and run.seq(conversation) <= self._last_begun)

    async def embed(self) -> None:
        """Buy the passages' embeddings. Call this only once the budget is in force."""
        if self._embeddings:
            for name in self._in_use.values():
                await self._embeddings.prepare(self._shelf.editions(name))

    async def search(self, search: Search) -> list[Passage]:
        count, found = self._job.settings["passages"], []
        if search.documents and search.documents not in self._in_use:
            async with self._opening:
                if search.documents not in self._in_use:
                    self._in_use[search.documents] = await self._take(digest(search.documents), search.documents)
        if not self.serves(search.conversation):
            raise Paused(READ_AGAIN)
        if name := self._in_use.get(search.documents):
            index, nearest = self._index(name), []
            if self._embeddings and search.vector:
                nearest = await self._embeddings.nearest(self._shelf.editions(name), search.vector, 2 * count)
            found = index.search(search.question, count, nearest)
        memory = self._memories.get(search.conversation)
        return found + (memory.recall(search.question, count) if memory else [])

    async def said_before(self, conversation: str) -> list[list[str]]:
        return self._memories[conversation].said_before()

    def note_for_fork(self, fork: str) -> None:
        """Store which documents a fork uses. They may differ from the run's, and its own forks inherit them."""
        if self._noted:
            self._store.note(f"{_NOTED} {fork}", self._noted)

    @contextmanager
    def remembering(self, conversation: str, memory: Memory) -> Iterator[None]:
        memory.note_for(conversation, self._store)
        self._memories[conversation] = memory
        try:
            yield
        finally:
            del self._memories[conversation]

    def _note_what_is_under_way(self) -> None:
        """Note which conversations began on an index that an older release may have misread. Only they may use it."""
        if any(map(self._shelf.may_be_misread, self._noted.values())):
            self._last_begun = self._store.reader.meta(_LAST_BEGUN) or self._store.reader.last_seq()
            self._store.note(_LAST_BEGUN, self._last_begun)

    async def _take(self, owner: str, paths: Sequence[str]) -> str:
        name = await settled_documents(self._shelf, self._noted.get(owner, ""), paths, may_differ=self._is_fork)
        self._has_misread_index |= self._shelf.may_be_misread(name)
        if self._has_misread_index and self._is_fork:
            raise UsageError(READ_AGAIN)
        self._noted[owner] = name
        if not self._is_fork:
            self._store.note(_NOTED, self._noted)
        return name

    def _index(self, name: str) -> Index:
        index = self._shelf.stored(name)
        assert index
        return index


async def settled_documents(shelf: Shelf, noted: str, paths: Sequence[str], *, may_differ: bool = False) -> str:
    """The fingerprint of the documents to use, which are then on the shelf. `noted` is that of the run so far."""
    stored, gone = shelf.stored(noted), [path for path in paths if not expanded(path).exists()]
    if stored and (gone or not paths):
        say(f"{f'There is no {gone[0]}. ' if gone else ''}Going on with the run's own copy of its documents.")
        return noted
    if not paths:
        raise UsageError(f"The index in {shelf.folder} is missing. Give --documents again, and it is made anew.")
    files = list_files(paths, shelf.encoding, say)
    if noted and fingerprint(files) != noted and not may_differ:
        raise UsageError(
            f"{shelf.folder.parent} holds a run that was made from other documents:\n"
            + (changes(stored, files) if stored else "")
            + "Choose another --out for these. To go on from the run's own copy, leave out --documents."
        )
    await shelf.index_of(files)
    return fingerprint(files)


def noted_documents(run: RunReader) -> str:
    """The fingerprint of the documents that `--documents` gave to this run. Empty if it has not begun."""
    return str((run.meta(_NOTED) or {}).get(_OF_THE_RUN, "")) if run.totals()["run", "steps"] else ""


@asynccontextmanager
async def open_library(job: Job, store: RunWriter, router: Router, *, fork_of: str = "") -> AsyncIterator[RunLibrary]:
    with closing(Shelf(store.reader.folder / INDEXES, job.settings["encoding"], say)) as shelf:
        embeddings = Embeddings(job.embedder, store, router, job.concurrency) if job.embedder else None
        library = RunLibrary(job, store, shelf, embeddings, fork_of)
        await library.open()
        yield library
