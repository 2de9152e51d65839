"""Finding near-copies among texts as they come, by MinHash over runs of words."""

import unicodedata
from array import array
from collections.abc import Iterator, Sequence
from operator import eq
from typing import Generic, TypeVar

from rensa import RMinHash

Key = TypeVar("Key")

SIMILARITY = 0.6
"""Changing one word in twenty leaves a similarity of about 0.75, and one in ten of about 0.55."""

_SHINGLE_WORDS = 3
_HASHES = 128
_BANDS, _HASHES_PER_BAND = 20, 4
_ROWS = range(0, _BANDS * _HASHES_PER_BAND, _BANDS)
_WORD_PER_CHARACTER = ("CJK", "HIRAGANA", "KATAKANA", "YI ")
_WORD_PER_CLUSTER = ("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")


class _Spacing(dict[int, str]):
    """For `str.translate`: leaves spaces between words, also in scripts that write none."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category, name = unicodedata.category(character), unicodedata.name(character, "")
        if category == "So" or (category[0] == "L" and name.startswith(_WORD_PER_CHARACTER)):
            spaced = f" {character} "
        elif category[0] == "L" and name.startswith(_WORD_PER_CLUSTER):
            spaced = f" {character}"
        elif category == "Cf":
            spaced = ""
        else:
            spaced = character if category[0] in "LMN" else " "
        self[code] = spaced
        return spaced


_SPACING = _Spacing()


def words(text: str) -> list[str]:
    """Without case and punctuation. In a script without spaces, each character counts as a word."""
    return unicodedata.normalize("NFKC", text).casefold().translate(_SPACING).split()


def ngrams(items: Sequence[str], size: int) -> Iterator[tuple[str, ...]]:
    return zip(*(items[start:] for start in range(size)), strict=False)


class NearDuplicates(Generic[Key]):
    """Remembers texts in about 2 kB each, and answers in constant time."""

    def __init__(self, similarity: float = SIMILARITY) -> None:
        """`similarity` is the share of their three-word runs (Jaccard) from which two texts are copies."""
        self._needed = similarity * _HASHES
        self._known: list[tuple[Key, array[int]]] = []
        # One text per bucket. With all of them, texts from one template would each be compared with every other.
        self._buckets: list[dict[int, int]] = [{} for _ in range(_BANDS)]

    def add(self, key: Key, text: str) -> Key | None:
        """Returns the key of the earlier text that this one nearly copies. If there is none, it is remembered."""
        signature = _signature(text)
        bands = list(map(hash, zip(*(signature[start : start + _BANDS] for start in _ROWS), strict=True)))
        candidates = {each for each in map(dict.get, self._buckets, bands) if each is not None}
        for candidate in sorted(candidates):
            earlier, its_signature = self._known[candidate]
            if sum(map(eq, signature, its_signature)) >= self._needed:
                return earlier
        position = len(self._known)
        self._known.append((key, array("I", signature)))
        for bucket, band in zip(self._buckets, bands, strict=True):
            bucket.setdefault(band, position)
        return None


def _signature(text: str) -> list[int]:
    # Padding gives the first and last words of a short text as much weight as the others.
    padding = [""] * (_SHINGLE_WORDS - 1)
    sketch = RMinHash(num_perm=_HASHES, seed=0)
    sketch.update(list(map(" ".join, ngrams([*padding, *(words(text) or [ascii(text)]), *padding], _SHINGLE_WORDS))))
    return list(sketch.digest())
