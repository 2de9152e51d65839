"""Finding, among rows as they come, the earlier one that a row nearly copies.

A row is sketched by MinHash over the three-word runs of its first exchange, and filed under each band of its sketch.
A copy has some of the same bands, and so finds its original at once, however many rows there are. `likeness.py` then
compares the two.
"""

import unicodedata
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from operator import eq, itemgetter
from typing import Generic, TypeVar
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from camel_rp.checks.likeness import SIMILARITY, Row, are_copies
from camel_rp.checks.words import numbers_and_signs, spaced

Key = TypeVar("Key", bound=Hashable)
Hashes = NDArray[np.uint64]
Sketch = tuple[list[int], bytes]
"""Its bands, and a byte of each of its hashes."""

_BANDS, _PER_BAND = 14, 3
_EDGES = np.arange(_BANDS * _PER_BAND, dtype=np.uint64) * np.uint64(2**64 // (_BANDS * _PER_BAND))
"""A sketch has the next hash above each of these, so that each run is hashed only once."""
_FEWEST_ALIKE = _BANDS * _PER_BAND // 3
_MOST_COMPARISONS = 4
_ROWS_AT_HAND = 32
_FIRST_CHARACTERS = 2000
"""Of each text, for a row's first sketch. The rest is read only if that resembles another row's."""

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
        self._runs_of = lru_cache(_ROWS_AT_HAND)(lambda key: _hashed_runs([self._read(key).texts])[0])
        self._filed: dict[int, tuple[bytes, Key]] = {}
        """By band: a byte of each hash in the sketch, and the key. Of the first row that had that band."""
        self._relatives: dict[Key, Key] = {}
        """For a row, one that resembles it and is no copy."""

    def add(self, rows: Sequence[tuple[Key, Row]]) -> list[Key | None]:
        """For each, the key of the earlier row that it nearly copies. If there is none, it is remembered.

        Several at once are quicker, since numpy takes longer to begin than to go through a short text.
        """
        sketches = list(map(_sketch, _hashed_runs([row.opening for _, row in rows], _FIRST_CHARACTERS)))
        return [self._add(key, row, sketch) for (key, row), sketch in zip(rows, sketches, strict=True)]

    def _add(self, key: Key, row: Row, sketch: Sketch) -> Key | None:
        sketches = [sketch]
        compared: list[Key] = []
        rest: Hashes | None = None
        while len(compared) < _MOST_COMPARISONS:
            if (earlier := self._likest(*sketches[-1])) is None or earlier == key:
                break
            relative = self._read(self._relatives[earlier]) if earlier in self._relatives else None
            if are_copies(self._read(earlier), row, self._similarity, relative):
                return earlier
            compared.append(earlier)
            # Alike but no copy, so what they share is a template. Sketch the rest and search again, as a copy of this
            # row will.
            rest = _without(_hashed_runs([row.texts])[0] if rest is None else rest, self._runs_of(earlier))
            if not len(rest):
                break
            sketches.append(_sketch(rest))
        for bands, brief in sketches:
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


def _sketch(runs: Hashes) -> Sketch:
    sketch = runs.take(runs.searchsorted(_EDGES), mode="wrap")
    return (_WEIGHTS @ sketch.reshape(_PER_BAND, _BANDS)).tolist(), sketch.tobytes()[3::8]


def _without(runs: Hashes, others: Hashes) -> Hashes:
    return runs.compress(others.take(others.searchsorted(runs), mode="clip") != runs)


def _hashed_runs(rows: Sequence[Sequence[str]], most_characters: int | None = None) -> list[Hashes]:
    """The sorted hashes of each row's three-word runs, salted with the numbers and signs of its first text."""
    if not rows:
        return []
    # Two more words at each end give the first and last words of a short text as much weight as the others.
    joined = (" ".join([text[:most_characters] for text in texts]) for texts in rows)
    padded = [unicodedata.normalize("NFC", f" a a {text} a a") for text in joined]
    starts, hashes = hashed_words("".join(padded))
    runs = np.correlate(hashes, _WEIGHTS)
    bounds = pairwise(starts.searchsorted(list(accumulate(map(len, padded), initial=0))).tolist())
    salts = [2 * crc32(numbers_and_signs("".join(texts[:1])).encode()) + 1 for texts in rows]
    found = [runs[first : last - 2] * salt for (first, last), salt in zip(bounds, salts, strict=True)]
    for each in found:
        each.sort()
    return found


def hashed_words(text: str) -> tuple[NDArray[np.intp], Hashes]:
    """Where each word starts, and the sum of its letters' values. That is rough, but far quicker than making words."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.intp)
    if np.count_nonzero(kinds := _KINDS.take(codes)) < len(codes):
        for code in set(codes[kinds == _UNSEEN].tolist()):
            form = spaced(chr(code))
            _KINDS[code] = _SPACE if form.isspace() else _WORD if form.startswith(" ") else _LETTER
            _VALUES[code] = crc32(form.strip().encode()) ** 2
        kinds = _KINDS.take(codes)
    starts = ((kinds[1:] > kinds[:-1]) | (kinds[1:] == _WORD)).nonzero()[0]
    return starts, np.add.reduceat(_VALUES.take(codes[1:]), starts)
