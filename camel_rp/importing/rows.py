"""The rows of the files that are imported."""

import os
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from camel_rp.core.errors import UsageError
from camel_rp.importing.autogen import is_event
from camel_rp.importing.messages import is_message
from camel_rp.sources.files import expanded
from camel_rp.sources.taskfile.opening import Source, open_rows
from camel_rp.sources.taskfile.origin import ARRAY_END, Unreadable
from camel_rp.store.schema import DATABASE

_SUFFIXES = {".json", ".jsonl", ".ndjson", ".parquet", ".csv", ".tsv", ".xlsx"}


def sources_in(given: Any) -> list[Source]:
    """Paths, with a folder's files in its place; or else the rows themselves. A mistyped path is refused at once."""
    given = [given] if isinstance(given, str | os.PathLike) else given
    if not (isinstance(given, list | tuple) and given and all(isinstance(each, str | os.PathLike) for each in given)):
        return [given]
    return [source for each in given for source in _files_of(each)]


def _files_of(given: str | os.PathLike[str]) -> list[Source]:
    path = expanded(given)
    if isinstance(given, str) and (given == "-" or given.startswith("hf:")):
        return [given]
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises for a name that is too long.
        raise UsageError(f"{str(path)[:200]}: there is no such file. Check the path.")
    if not path.is_dir():
        return [path]
    if (path / DATABASE).exists():
        raise UsageError(f"{path} is a run already. Curate, extend or export it as it is.")
    if not (files := [file for file in sorted(path.rglob("*")) if _is_data(file.relative_to(path)) and file.is_file()]):
        raise UsageError(f"{path} holds no file that ends in {', '.join(sorted(_SUFFIXES))}. Name the files.")
    return list(files)


def _is_data(file: Path) -> bool:
    return file.suffix.lower() in _SUFFIXES and not any(part.startswith(".") for part in file.parts)


def rows_of(source: Source, encoding: str, say: Callable[[str], None]) -> Iterator[tuple[str, Any]]:
    """Each with its place. Bare messages that follow each other, as in one array, are one row."""
    with open_rows(source, encoding, "messages", say, reads_on=True) as (origin, rows):
        messages: list[Any] = []
        first = 0
        broken: tuple[str, Unreadable] | None = None
        for number, row in chain(rows, [(0, ARRAY_END)]):
            if is_message(row) or (isinstance(row, dict) and "type" in row and is_event(row)):
                first = first if messages else number
                messages.append(row)
            elif messages and isinstance(row, Unreadable):
                broken = broken or (origin.place(number), row)  # A conversation with a gap is of no use.
            else:
                if messages:
                    yield broken or (origin.place(first), messages)
                messages, broken = [], None
                if row is not ARRAY_END and not (isinstance(row, str) and not row.strip()):
                    yield origin.place(number), row
