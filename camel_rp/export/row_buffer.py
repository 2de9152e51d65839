"""Rows parked on disk, so that a split is exact while memory stays flat."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress, islice
from pathlib import Path
from typing import Any

import orjson

from camel_rp.core.backend import Json
from camel_rp.core.records import Record
from camel_rp.export.split import Split
from camel_rp.store.transcripts import json_line

_SPLITS = ("train", "test")
_BUFFER_BYTES = 1 << 18
_ANSWERS = ("completion", "chosen", "rejected")
_MESSAGES = frozenset(("messages", "prompt", *_ANSWERS))

_Traits = frozenset[str | tuple[str, str]]
"""What a row tells `datasets` about types: the columns that it fills, and where a message has further keys."""


class RowBuffer:
    def __init__(self, path: Path, test_size: float, seed: int) -> None:
        self._file = path.open("w+b", _BUFFER_BYTES)
        self._split = Split(test_size, seed) if test_size else None
        self._kinds: dict[_Traits, int] = {}
        self._kind_of_row, self._sides = array("I"), b""
        self._examples: list[Json] = []
        """The rows that were the first with a trait."""
        self._seen: _Traits = frozenset()
        self.with_parallel_calls = 0

    def close(self) -> None:
        if self._split:
            self._split.close()
        self._file.close()

    def add(self, row: Json, record: Record, series_columns: Iterable[str]) -> None:
        free = [name for name in row.keys() & _MESSAGES if _is_free(row[name])]
        traits = _traits(row, free)
        if traits not in self._kinds:
            self._kinds[traits] = len(self._kinds)
            if not traits <= self._seen:
                self._seen |= traits
                self._examples.append(row)
        self._kind_of_row.append(self._kinds[traits])
        if free:
            self.with_parallel_calls += any(len(each.get("tool_calls", ())) > 1 for name in free for each in row[name])
        self._file.write(json_line(orjson.dumps(row)))
        if self._split:
            self._split.add(record, series_columns)

    def split(self) -> dict[str, int]:
        """Assign the rows to splits, and count each split. Call it once all rows are in."""
        self._sides = self._split.held_out() if self._split else bytes(len(self._kind_of_row))
        return {name: count for side, name in enumerate(_SPLITS) if (count := self._sides.count(side))}

    @cached_property
    def fullest(self) -> Json:
        """A made-up row that has every column at its richest, to take types from. Read it once all rows are in."""
        found: Json = {}
        for row in sorted(self._examples, key=len, reverse=True):
            for name, cell in row.items():
                if found.get(name, []) == [] or (name in _MESSAGES and _is_free(cell)):
                    found[name] = cell
        return found

    def rows(self, split: str) -> Iterator[bytes]:
        """A split's lines. A row of each shape comes first, since `datasets` takes its types from a file's start."""
        wanted = bytearray(_SPLITS[side] == split for side in self._sides)
        firsts: dict[int, int] = {}
        for place in compress(range(len(wanted)), wanted):
            firsts.setdefault(self._kind_of_row[place], place)
        kinds = list(self._kinds)
        shown: _Traits = frozenset()
        for kind in sorted(firsts, key=lambda kind: -len(kinds[kind])):
            if not kinds[kind] <= shown:
                shown |= kinds[kind]
                wanted[firsts[kind]] = False
                yield next(islice(self._lines(), firsts[kind], None))
        yield from compress(self._lines(), wanted)

    def count_holding(self, texts: Sequence[str]) -> int:
        sought = [text.encode() for text in texts]
        return sum(any(map(line.__contains__, sought)) for line in self._lines())

    def _lines(self) -> Iterator[bytes]:
        self._file.seek(0)
        return iter(self._file)


def _is_free(messages: Any) -> bool:
    """Whether any message has more than a role and content. After `--map`, the column may hold anything."""
    return type(messages) is list and any(type(each) is dict and len(each) > 2 for each in messages)


def _traits(row: Json, free: list[str]) -> _Traits:
    filled = frozenset([name for name, cell in row.items() if cell != []])
    if not free:
        return filled
    # `datasets` sees varied keys within one conversation. An answer is one message, so its keys are traits too.
    keys = [(name, key) for name in free if name in _ANSWERS for message in row[name] for key in list(message)[2:]]
    return filled.union(keys, [(name, "") for name in free])
