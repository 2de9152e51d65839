"""The rows of the files that are imported."""

import os
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.importing.autogen import is_event
from camel_rp.importing.messages import is_message
from camel_rp.importing.shapes import has_shape
from camel_rp.importing.spans import is_otlp
from camel_rp.sources.files import expanded
from camel_rp.sources.taskfile.opening import Source, open_rows
from camel_rp.sources.taskfile.origin import ARRAY_END, Unreadable
from camel_rp.sources.taskfile.values import column_name
from camel_rp.store.schema import DATABASE

_SUFFIXES = {".json", ".jsonl", ".ndjson", ".parquet", ".csv", ".tsv", ".xlsx"}
_IN_A_HEADER = ("messages", "conversations", "conversation", "instruction", "prompt", "message_1", "content")
_THREADS = ("conversation_id", "session_id", "thread_id", "chat_id")


def sources_in(given: Any) -> list[Source]:
    """Paths, with a folder's files in its place; or else the rows themselves. A mistyped path is refused at once."""
    is_one_row = isinstance(given, BaseModel) or (
        isinstance(given, Mapping) and (has_shape({**given}) or is_otlp(given))
    )
    given = [given] if is_one_row or isinstance(given, str | os.PathLike) else given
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
    if not (files := sorted(_data_files(path))):
        raise UsageError(f"{path} holds no file that ends in {', '.join(sorted(_SUFFIXES))}. Name the files.")
    return list(files)


def _data_files(root: Path) -> Iterator[Path]:
    """Without hidden files, and without run folders, one of which may be this import's own."""
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".") and DATABASE not in names]
        files = (Path(folder, name) for name in names if not name.startswith((".", "~$")) and DATABASE not in names)
        yield from (file for file in files if file.suffix.lower() in _SUFFIXES and file.is_file())


def rows_of(source: Source, encoding: str, say: Callable[[str], None]) -> Iterator[tuple[str, Any]]:
    """Each with its place. Bare messages that follow each other, in one array or under one id, are one row."""
    with open_rows(source, encoding, _IN_A_HEADER, say, reads_on=True) as (origin, rows):
        messages: list[Any] = []
        place = ""
        thread: Json = {}
        gap: tuple[str, Unreadable] | None = None
        for number, given in chain(rows, [(0, ARRAY_END)]):
            row = given.model_dump(mode="json") if isinstance(given, BaseModel) else given
            if messages and isinstance(row, Unreadable):
                gap = gap or (origin.place(number), row)  # A conversation with a gap is of no use.
                continue
            message = _as_message(row, is_amid_messages=bool(messages))
            own_thread = {name: message[name] for name in _THREADS if message and message.get(name) not in (None, "")}
            if messages and (message is None or own_thread not in ({}, thread)):
                yield gap or (place, {"messages": messages} | thread)
                messages, gap = [], None
            if message is not None:
                if not messages:
                    place, thread = origin.place(number), own_thread
                messages.append(message)
            elif row is not ARRAY_END and not (isinstance(row, str) and not row.strip()):
                yield origin.place(number), row


def _as_message(row: Any, *, is_amid_messages: bool) -> Json | None:
    """Amid messages, an odd object is one too, so that it spoils its conversation and does not cut it in two."""
    if not isinstance(row, dict):
        return None
    cells = {column_name(name): cell for name, cell in row.items()}
    may_be_one = is_amid_messages or is_message(cells) or ("type" in cells and is_event(cells))
    return cells if may_be_one and not (has_shape(cells) or is_otlp(row)) else None
