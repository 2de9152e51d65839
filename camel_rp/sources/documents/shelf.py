"""A folder of indexes. Each is named by its documents' content, so it is made once, wherever they move."""

import asyncio
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from camel_rp.core.errors import UsageError
from camel_rp.core.requests import digest
from camel_rp.sources.documents.formats import CONVERTED, read_document
from camel_rp.sources.documents.index import Index
from camel_rp.sources.documents.listing import File, some_of
from camel_rp.sources.documents.passages import passages_of
from camel_rp.sources.documents.unreadable import Unreadable

_WORTH_A_NOTICE = 200
_EDITIONS = ("", "e2")
"""The ends of the indexes' names, the oldest first. Add one when a fix changes what a document is read as."""


def fingerprint(files: Sequence[File]) -> str:
    return digest(sorted(file.checksum for file in files))


class Shelf:
    def __init__(self, folder: Path, encoding: str, say: Callable[[str], None]) -> None:
        self.folder, self.encoding, self._say = folder, encoding, say
        self._open: dict[str, Index] = {}
        self._editions: dict[str, dict[str, Index]] = {}

    def close(self) -> None:
        for index in self._open.values():
            index.close()

    def editions(self, content: str) -> dict[str, Index]:
        """The indexes of the documents with this fingerprint, by name, the oldest first."""
        if content not in self._editions:
            names = [content + edition for edition in _EDITIONS if content]
            self._editions[content] = {name: index for name in names if (index := self._named(name)) is not None}
        return self._editions[content]

    def stored(self, content: str) -> Index | None:
        return next(reversed(self.editions(content).values()), None)

    def may_be_misread(self, content: str) -> bool:
        """Whether the only index is an older release's, of kinds of document that are now read better."""
        index = self.stored(content)
        if index is None or content + _EDITIONS[-1] in self.editions(content):
            return False
        return any(checksum.endswith(CONVERTED) for checksum in index.checksums().values())

    def _named(self, name: str) -> Index | None:
        # The name becomes a path, and the folder may be someone else's.
        if name not in self._open and name.isalnum() and (path := self.folder / f"{name}.sqlite").is_file():
            self._open[name] = index = Index.stored(path)
            try:
                len(index)
            except sqlite3.DatabaseError as error:
                raise UsageError(f"{path} is damaged ({error}). Delete it, and give --documents again.") from None
        return self._open.get(name)

    async def index_of(self, files: Sequence[File]) -> Index:
        name = fingerprint(files) + _EDITIONS[-1]
        if self._named(name) is None:
            try:
                await self._make(files, self.folder / f"{name}.sqlite")
            except (OSError, sqlite3.OperationalError) as error:
                cause = getattr(error, "strerror", None) or error
                raise UsageError(
                    f"Cannot write to {self.folder}: {cause}. Mend that, or choose another --out."
                ) from None
        index = self._named(name)
        assert index is not None
        for file, fault in index.faults().items():
            self._say(f"Skipped {file}: {fault}.")
        return index

    async def _make(self, files: Sequence[File], path: Path) -> None:
        if len(files) > _WORTH_A_NOTICE:
            self._say(f"Indexing {len(files):,} files.")
        self.folder.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.unlink(missing_ok=True)
        try:
            with closing(Index.new(partial)) as index:
                for file in files:
                    index.note_file(file.name, file.checksum, await self._add(file, index))
                if not len(index):
                    faults = some_of([f"{name} ({fault})" for name, fault in index.faults().items()])
                    raise UsageError(f"None of the documents can be read: {faults}.")
                index.finish()
                self._say(f"Indexed {len(index):,} passage(s) of {len(files) - len(index.faults()):,} file(s).")
            partial.replace(path)
            self._editions.clear()
        finally:
            partial.unlink(missing_ok=True)

    async def _add(self, file: File, index: Index) -> str:
        """Returns why the file is skipped, if it is."""
        count = 0
        try:
            for name, markdown in read_document(file.name, file.path, self.encoding, self._say):
                count += index.add(passages_of(name, markdown))
                await asyncio.sleep(0)  # For Ctrl-C, and for conversations that are under way.
        except Unreadable as fault:
            if count:  # A table with a bad row is refused, or half of it would be indexed.
                raise UsageError(f"{fault}.") from None
            return str(fault)
        return "" if count else "it has no text"


def changes(index: Index, files: Sequence[File]) -> str:
    before, now = index.checksums(), {file.name: file.checksum for file in files}
    was_there, is_there = set(before.values()), set(now.values())
    kinds = {
        "changed": [name for name in now if name in before and now[name] != before[name]],
        "new": [name for name in now if name not in before and now[name] not in was_there],
        "missing": [name for name in before if name not in now and before[name] not in is_there],
    }
    if not any(kinds.values()):
        kinds |= {"new": sorted(now.keys() - before.keys()), "missing": sorted(before.keys() - now.keys())}
    return "".join(f"  {kind}: {some_of(names)}\n" for kind, names in kinds.items() if names)
