"""`conversations.jsonl`, which is derived from the database and can be made again."""

import asyncio
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from camel_rp.core.records import Record
from camel_rp.store.reader import RunReader
from camel_rp.store.strays import count_strays, set_aside

_CHUNK = 1 << 20
_RECORD = TypeAdapter(Record)
# These are legal inside a JSON string, but many readers split lines at them.
_LINE_BREAKS = {character.encode(): b"\\u%04x" % ord(character) for character in "\u2028\u2029\x85"}


class Checksum(NamedTuple):
    """What the file should hold."""

    size: int = 0
    checksum: int = 0

    def extended(self, data: bytes) -> "Checksum":
        return Checksum(self.size + len(data), zlib.crc32(data, self.checksum))


def json_line(data: bytes) -> bytes:
    for character, escape in _LINE_BREAKS.items():
        if character[0] in data:  # Searching for one byte is many times faster than for several.
            data = data.replace(character, escape)
    return data + b"\n"


def line_of(record: Record) -> bytes:
    return json_line(_RECORD.dump_json(record))


def checksum_of(path: Path) -> Checksum:
    checksum = Checksum()
    if path.exists():
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK):
                checksum = checksum.extended(chunk)
    return checksum


def size_of(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def append(path: Path, data: bytes) -> None:
    with path.open("ab", buffering=0) as file:
        before, rest = file.tell(), memoryview(data)
        try:
            while rest:
                rest = rest[file.write(rest) :]
        except OSError:
            file.truncate(before)
            raise


async def rebuild(path: Path, reader: RunReader, expected: Checksum | None, say: Callable[[str], None]) -> Checksum:
    """Write the file again from the database. If it has lines that the database lacks, it is renamed and kept."""
    strays = 0 if expected == await asyncio.to_thread(checksum_of, path) else await count_strays(path, reader)
    partial, checksum = path.with_name(f".{path.name}.partial"), Checksum()
    try:
        with partial.open("wb") as file:
            for record in _loadable_order(reader):
                line = line_of(record)
                file.write(line)
                checksum = checksum.extended(line)
                await asyncio.sleep(0)  # So that Ctrl-C need not wait for a large run's file.
        if strays:
            say(set_aside(path, strays))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return checksum


def _loadable_order(reader: RunReader) -> Iterator[Record]:
    """`datasets` takes its types from the start of the file, so a line with messages goes first."""
    first = next((record for record in reader.records() if record.messages), None)
    if first:
        yield first
    yield from (record for record in reader.records() if not first or record.id != first.id)
