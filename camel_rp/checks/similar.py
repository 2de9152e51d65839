"""Finding, among rows as they come, the earlier one that a row nearly copies.

A row is sketched by MinHash over the three-word runs of its first exchange, and filed under each band of its sketch.
A copy has some of the same bands, and so finds its original at once, however many rows there are. `likeness.py` then
compares the two.
"""

import unicodedata
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from operator import eq, itemgetter
from typing import Generic, TypeVar
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from camel_rp.checks.likeness import SIMILARITY, Row, are_copies
from camel_rp.checks.words import numbers_and_signs, spaced

Key = TypeVar("Key", bound=Hashable)
Hashes = NDArray[np.uint64]

_BANDS, _PER_BAND = 14, 3
_EDGES = np.arange(_BANDS * _PER_BAND, dtype=np.uint64) * np.uint64(2**64 // (_BANDS * _PER_BAND))
"""A sketch has the next hash above each of these, so that each run is hashed only once."""
_FEWEST_ALIKE = _BANDS * _PER_BAND // 3
_MOST_COMPARISONS = 4
_ROWS_AT_HAND = 32

_UNSEEN, _SPACE, _LETTER, _WORD = range(4)
_KINDS, _VALUES = np.zeros(0x110000, np.uint8), np.zeros(0x110000, np.uint64)
"""By code point, filled in as characters turn up."""
_WEIGHTS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93], np.uint64)
"""Arbitrary odd numbers, that make one hash of three."""


class NearDuplicates(Generic[Key]):
    """Remembers about 1 kB for a row of any length, and has `read` fetch the few that it must compare."""

    def __init__(self, read: Callable[[Key], Row], similarity: float = SIMILARITY) -> None:
        self._similarity = similarity
        self._read = lru_cache(_ROWS_AT_HAND)(read)
        self._runs_of = lru_cache(_ROWS_AT_HAND)(lambda key: _hashed_runs(self._read(key).texts))
        self._filed: dict[int, tuple[bytes, Key]] = {}
        """By band: a byte of each hash in the sketch, and the key. Of the first row that had that band."""
        self._relatives: dict[Key, Key] = {}
        """For a row, one that resembles it and is no copy."""

    def add(self, key: Key, row: Row) -> Key | None:
        """Returns the key of the earlier row that this one nearly copies. If there is none, it is remembered."""
        opening = row.texts[: row.is_answer.index(True) + 1] if True in row.is_answer else row.texts
        runs = _hashed_runs(opening)
        filings: list[tuple[list[int], bytes]] = []
        compared: list[Key] = []
        while len(runs) and len(compared) < _MOST_COMPARISONS:
            filings.append(_sketch(runs))
            if (earlier := self._likest(*filings[-1])) is None or earlier == key:
                break
            relative = self._read(self._relatives[earlier]) if earlier in self._relatives else None
            if are_copies(self._read(earlier), row, self._similarity, relative):
                return earlier
            # What the two share is a template. A copy of this row comes the same way, and is known by all the rest.
            if not compared and len(opening) < len(row.texts):
                runs = _hashed_runs(row.texts)
            runs = _without(runs, self._runs_of(earlier))
            compared.append(earlier)
        for bands, brief in filings:
            entry = brief, key
            for band in bands:
                self._filed.setdefault(band, entry)
        if compared:
            self._relatives.setdefault(compared[0], key)
            self._relatives[key] = compared[0]
        return None

    def _likest(self, bands: list[int], brief: bytes) -> Key | None:
        if self._filed.keys().isdisjoint(bands):
            return None
        found = dict.fromkeys(filter(None, map(self._filed.get, bands)))
        alike, key = max(((sum(map(eq, brief, its)), key) for its, key in found), key=itemgetter(0))
        return key if alike >= _FEWEST_ALIKE else None


def _sketch(runs: Hashes) -> tuple[list[int], bytes]:
    """Its bands, and a byte of each of its hashes."""
    sketch = runs.take(runs.searchsorted(_EDGES), mode="wrap")
    return (_WEIGHTS @ sketch.reshape(_PER_BAND, _BANDS)).tolist(), sketch.tobytes()[3::8]


def _without(runs: Hashes, others: Hashes) -> Hashes:
    return runs.compress(others.take(others.searchsorted(runs), mode="clip") != runs)


def _hashed_runs(texts: Sequence[str]) -> Hashes:
    """The smallest first. Rows whose first texts have other numbers or signs have none in common."""
    # Two more words at each end give the first and last words of a short text as much weight as the others.
    runs: Hashes = np.correlate(_hashed_words(" ".join([" a a", *texts, "a a"])), _WEIGHTS)
    runs *= 2 * crc32(numbers_and_signs("".join(texts[:1])).encode()) + 1
    runs.sort()
    return runs


def _hashed_words(text: str) -> Hashes:
    """The sum of its letters' values for each word. That is rough, but far quicker than making the words."""
    codes = np.frombuffer(unicodedata.normalize("NFC", text).encode("utf-32-le", "surrogatepass"), np.uint32).astype(
        np.intp
    )
    if np.count_nonzero(kinds := _KINDS.take(codes)) < len(codes):
        for code in set(codes[kinds == _UNSEEN].tolist()):
            form = spaced(chr(code))
            _KINDS[code] = _SPACE if form.isspace() else _WORD if form.startswith(" ") else _LETTER
            _VALUES[code] = crc32(form.strip().encode()) ** 2
        kinds = _KINDS.take(codes)
    is_start = (kinds[1:] > kinds[:-1]) | (kinds[1:] == _WORD)
    return np.add.reduceat(_VALUES.take(codes[1:]), is_start.nonzero()[0])
