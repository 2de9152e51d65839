"""Rows parked on disk, so that a split is exact while memory stays flat."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress, islice
from pathlib import Path

import orjson

from camel_rp.core.backend import Json
from camel_rp.core.records import Record
from camel_rp.export.split import Split
from camel_rp.store.transcripts import json_line

_SPLITS = ("train", "test")
_BUFFER_BYTES = 1 << 18


class RowBuffer:
    def __init__(self, path: Path, test_size: float, seed: int) -> None:
        self._file = path.open("w+b", _BUFFER_BYTES)
        self._split = Split(test_size, seed) if test_size else None
        self._widths, self._sides = bytearray(), b""
        """For each row: how many columns it fills, and the place of its split."""
        self._widest: Json = {}
        self._free: Json = {}
        """The first row with a call or a speaker's name."""
        self._most_columns = -1

    def close(self) -> None:
        if self._split:
            self._split.close()
        self._file.close()

    def add(self, row: Json, record: Record, series_columns: Iterable[str]) -> None:
        columns, is_free = len(row) - list(row.values()).count([]), _is_free(row)
        if columns > self._most_columns:
            self._most_columns, self._widest = columns, row
        if is_free and not self._free:
            self._free = row
        self._widths.append(columns + is_free)
        self._file.write(json_line(orjson.dumps(row)))
        if self._split:
            self._split.add(record, series_columns)

    def split(self) -> dict[str, int]:
        """Once all rows are in: part them, and count those of each split."""
        self._sides = self._split.held_out() if self._split else bytes(len(self._widths))
        return {name: count for side, name in enumerate(_SPLITS) if (count := self._sides.count(side))}

    @cached_property
    def fullest(self) -> Json:
        """A row with a value in every column, and a call or a speaker's name if any has. Ask once all rows are in."""
        free = self._free
        return {name: free.get(name) or cell if isinstance(cell, list) else cell for name, cell in self._widest.items()}

    def rows(self, split: str) -> Iterator[bytes]:
        """As lines. In order, except that the fullest is first: `datasets` takes its types from the start of a file."""
        wanted = bytearray(_SPLITS[side] == split for side in self._sides)
        first = max(compress(range(len(wanted)), wanted), key=self._widths.__getitem__)
        yield next(islice(self._lines(), first, None))
        wanted[first] = False
        yield from compress(self._lines(), wanted)

    def count_holding(self, texts: Sequence[str]) -> int:
        sought = [text.encode() for text in texts]
        return sum(any(map(line.__contains__, sought)) for line in self._lines())

    def _lines(self) -> Iterator[bytes]:
        self._file.seek(0)
        return iter(self._file)


def _is_free(row: Json) -> bool:
    """Whether a message has more than its role and its content."""
    return max(map(len, row.get("messages") or row.get("prompt") or ()), default=0) > 2
