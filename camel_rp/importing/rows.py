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
from camel_rp.importing.message_table import MessageTable
from camel_rp.importing.messages import is_message
from camel_rp.importing.shapes import has_shape
from camel_rp.importing.spans import is_otlp
from camel_rp.sources.files import expanded
from camel_rp.sources.taskfile.opening import Source, open_rows
from camel_rp.sources.taskfile.origin import ARRAY_END, Unreadable
from camel_rp.sources.taskfile.values import column_name, json_safe, parsed
from camel_rp.store.schema import DATABASE

_SUFFIXES = {".json", ".jsonl", ".ndjson", ".parquet", ".csv", ".tsv", ".xlsx"}
_IN_A_HEADER = ("messages", "conversations", "conversation", "instruction", "prompt", "message_1", "content")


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
    """A folder's data files, without hidden ones and run folders, one of which may be this import's own."""
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".") and DATABASE not in names]
        files = (Path(folder, name) for name in names if not name.startswith((".", "~$")) and DATABASE not in names)
        yield from (file for file in files if file.suffix.lower() in _SUFFIXES and file.is_file())


def rows_of(
    source: Source, encoding: str, say: Callable[[str], None], table: MessageTable
) -> Iterator[tuple[str, Any]]:
    """Each with its place, and fit for JSON. Bare messages go through the `table`, and come out as conversations."""
    with open_rows(source, encoding, _IN_A_HEADER, say, reads_on=True) as (origin, rows):
        for number, given in chain(rows, [(0, ARRAY_END)]):
            if given is ARRAY_END:
                yield from table.take() if table else ()
                continue
            place, row = origin.place(number), _fit_for_json(given)
            if table and isinstance(row, Unreadable):
                table.add_gap(place, row)
            elif (message := _as_message(row, is_amid_messages=bool(table))) is not None:
                table.add(place, message)
            elif not (isinstance(row, str) and not row.strip()):
                yield from table.take() if table and not table.has_ids else ()
                yield place, row


def _fit_for_json(row: Any) -> Any:
    if isinstance(row, Unreadable):
        return row
    try:
        return json_safe(row.model_dump(mode="json") if isinstance(row, BaseModel) else row)
    except Unreadable as fault:
        return fault


def _as_message(row: Any, *, is_amid_messages: bool) -> Json | None:
    """The row as a message, if it is one.

    Among messages any odd object counts, or it would split their conversation.
    """
    if not isinstance(row, dict):
        return None
    cells = {column_name(name): cell for name, cell in row.items()}
    if "conversation" in cells and is_message(cells) and isinstance(parsed(cells["conversation"]), str | int):
        cells["conversation_id"] = cells.pop("conversation")
    may_be_one = is_amid_messages or is_message(cells) or ("type" in cells and is_event(cells))
    return cells if may_be_one and not (has_shape(cells) or is_otlp(row)) else None
