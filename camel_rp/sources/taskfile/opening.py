"""Opening whatever was named as the source of tasks."""

import io
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, cast

from camel_rp.core.records import Task
from camel_rp.sources.files import expanded, own_or_shipped
from camel_rp.sources.taskfile.arrow_rows import hub_rows, parquet_rows
from camel_rp.sources.taskfile.lines import decode
from camel_rp.sources.taskfile.origin import Origin, RawRows
from camel_rp.sources.taskfile.text_rows import text_rows
from camel_rp.sources.taskfile.workbook import workbook_rows

Source = str | os.PathLike[str] | Iterable[str | Mapping[str, Any] | Task]

_BUFFER_BYTES = 1 << 18
_ZIP_MAGIC, _PARQUET_MAGIC = b"PK\x03\x04", b"PAR1"
_FOREIGN_MAGIC = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as plain .xlsx or CSV",
    b"\x1f\x8b": "compressed. Unpack it first",
    b"%PDF-": "a PDF. Give the rows as JSONL, CSV or text",
    b"{\\rtf": "rich text. Save it as plain text",
}


@contextmanager
def open_rows(
    source: Source, encoding: str, keys: Sequence[str], say: Callable[[str], None], *, reads_on: bool = False
) -> Iterator[tuple[Origin, RawRows]]:
    """A table's header is known by any of the columns in `keys`."""
    if not isinstance(source, str | os.PathLike):
        origin = Origin(f"the {'rows' if reads_on else 'tasks'} given", say, "item")
        yield origin, enumerate(_items(source, origin), 1)
    elif isinstance(source, str) and source.startswith("hf:"):
        origin = Origin(source, say, "row")
        yield origin, hub_rows(source.removeprefix("hf:"), origin)
    else:
        path = expanded(source)
        origin = Origin("standard input" if source == "-" else str(path), say, reads_on=reads_on)
        try:
            with ExitStack() as stack:
                stream = sys.stdin.buffer if source == "-" else stack.enter_context(_open(path, origin))
                yield _stream_rows(stream, path.suffix.lower(), encoding, keys, origin, stack)
        except OSError as error:
            problem = f"cannot be read ({error.strerror or error}). Check the path and its permissions."
            raise origin.fault(problem) from None


def _items(source: Any, origin: Origin) -> Iterable[Any]:
    if hasattr(source, "iterrows"):  # Iterating a data frame gives the names of its columns.
        return list(source.astype(object).where(source.notna(), None).to_dict("records"))
    if isinstance(source, Mapping | bytes) or not (isinstance(source, Iterable) or hasattr(source, "__getitem__")):
        remedy = "Give a path, a list of rows, or one split of a dataset."
        raise origin.fault(f"a {type(source).__name__} is not a series of tasks. {remedy}")
    return cast(Iterable[Any], source)


def _open(path: Path, origin: Origin) -> BinaryIO:
    path = own_or_shipped(path)
    if not path.exists():
        raise origin.fault("there is no such file. Check the path.")
    if path.is_dir():
        raise origin.fault("this is a folder. Name a file in it.")
    return path.open("rb", _BUFFER_BYTES)


def _stream_rows(
    stream: BinaryIO, suffix: str, encoding: str, keys: Sequence[str], origin: Origin, stack: ExitStack
) -> tuple[Origin, RawRows]:
    magic = _peek(stream)
    for start, problem in _FOREIGN_MAGIC.items():
        if magic.startswith(start):
            raise origin.fault(f"this is {problem}.")
    is_parquet = suffix == ".parquet" or magic.startswith(_PARQUET_MAGIC)
    if not (is_parquet or suffix == ".xlsx" or magic.startswith(_ZIP_MAGIC)):
        return origin, text_rows(decode(stream, encoding, origin), suffix, keys, origin)
    if not stream.seekable():  # Both formats keep their index at the end.
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(stream, copy)
        stream = copy
    origin = replace(origin, unit="row")
    return origin, parquet_rows(stream, origin) if is_parquet else workbook_rows(stream, keys, origin)


def _peek(stream: BinaryIO) -> bytes:
    if isinstance(stream, io.BufferedReader):
        return stream.peek(8)
    start = stream.read(8)
    stream.seek(-len(start), os.SEEK_CUR)
    return start
