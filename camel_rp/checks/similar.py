"""Finding, among rows as they come, the earlier one that a row nearly copies.

Each row that is kept claims a few of its three-word runs, those with the smallest hashes. A copy has most of the same
runs, and so finds its original at once, however many rows there are. `likeness.py` then compares the two in full.
"""

import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Generic, TypeVar
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from camel_rp.checks.likeness import SIMILARITY, Row, are_copies
from camel_rp.checks.words import numbers_and_signs, spaced

Key = TypeVar("Key", bound=Hashable)
Hashes = NDArray[np.uint64]

_CLAIMS, _FEWEST_SHARED = 10, 2
_MOST_COMPARISONS = 4
_ROWS_AT_HAND = 32

_UNSEEN, _SPACE, _LETTER, _WORD = range(4)
_KINDS, _VALUES = np.zeros(0x110000, np.uint8), np.zeros(0x110000, np.uint64)
"""By code point, filled in as characters turn up."""
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class NearDuplicates(Generic[Key]):
    """Remembers about 1 kB for a row of any length, and has `read` fetch the few that it must compare."""

    def __init__(self, read: Callable[[Key], Row], similarity: float = SIMILARITY) -> None:
        self._similarity = similarity
        self._read = lru_cache(_ROWS_AT_HAND)(read)
        self._runs_of = lru_cache(_ROWS_AT_HAND)(lambda key: _hashed_runs(self._read(key)))
        self._claimed: dict[int, Key] = {}
        self._relatives: dict[Key, Key] = {}
        """For a row, one that resembles it and is no copy."""

    def add(self, key: Key, row: Row) -> Key | None:
        """Returns the key of the earlier row that this one nearly copies. If there is none, it is remembered."""
        runs, unclaimed, compared = _hashed_runs(row), list[int](), list[Key]()
        while len(compared) < _MOST_COMPARISONS:
            smallest = runs[:_CLAIMS].tolist()
            unclaimed += [run for run in smallest if run not in self._claimed]
            if (earlier := self._main_claimant(smallest)) is None or earlier == key:
                break
            relative = self._read(self._relatives[earlier]) if earlier in self._relatives else None
            if are_copies(self._read(earlier), row, self._similarity, relative):
                return earlier
            compared.append(earlier)
            # What the two share is a template. A copy of this row comes the same way, and is known by the rest.
            runs = np.setdiff1d(runs, self._runs_of(earlier), assume_unique=True)
        self._claimed.update(dict.fromkeys(unclaimed, key))
        if compared:
            self._relatives.setdefault(compared[0], key)
            self._relatives[key] = compared[0]
        return None

    def _main_claimant(self, runs: list[int]) -> Key | None:
        claimants = [self._claimed[run] for run in runs if run in self._claimed]
        if len(claimants) < _FEWEST_SHARED:
            return None
        [(claimant, count)] = Counter(claimants).most_common(1)
        return claimant if count >= _FEWEST_SHARED else None


def _hashed_runs(row: Row) -> Hashes:
    """Distinct, and the smallest first. Rows that open with other numbers or signs have none in common."""
    padding = np.zeros(2, np.uint64)
    said = np.concatenate([padding, _hashed_words(row.text), padding])
    salt = np.uint64(crc32(numbers_and_signs(row.opening).encode()))
    runs = (((said[:-2] + salt) * _SCRAMBLE + said[1:-1]) * _SCRAMBLE + said[2:]) * _SCRAMBLE
    runs.sort()
    return runs.compress(np.concatenate([[True], runs[1:] != runs[:-1]]))


def _hashed_words(text: str) -> Hashes:
    """The sum of its letters' values for each word. That is rough, but ten times as quick as making the words."""
    encoded = unicodedata.normalize("NFC", f" {text}").encode("utf-32-le", "surrogatepass")
    codes = np.frombuffer(encoded, np.uint32).astype(np.intp)
    if not (kinds := _KINDS.take(codes)).all():
        for code in set(codes[kinds == _UNSEEN].tolist()):
            form = spaced(chr(code))
            _KINDS[code] = _SPACE if form.isspace() else _WORD if form.startswith(" ") else _LETTER
            _VALUES[code] = crc32(form.strip().encode()) ** 2
        kinds = _KINDS.take(codes)
    starts = ((kinds[1:] == _WORD) | ((kinds[1:] == _LETTER) & (kinds[:-1] == _SPACE))).nonzero()[0]
    return np.add.reduceat(_VALUES.take(codes[1:]), starts) if starts.size else np.array([crc32(encoded)], np.uint64)
