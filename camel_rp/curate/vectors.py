"""A vector for each conversation, such that those on one subject are close."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from camel_rp.checks.similar import hashed_words

Vectors = NDArray[np.float32]
"""A row for each conversation, of length 1."""

_BITS, _AT_ONCE = 20, 500
_RAREST = 100
"""A word in fewer texts than one in so many counts for no more, or names and slips would decide."""
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_MOST_NUMBERS, _WIDTHS = 2**25, (128, 2048)


def width_for(count: int) -> int:
    """The widest vectors that fit 128 MB. Wider ones make unrelated conversations less alike by chance."""
    return int(np.clip(_MOST_NUMBERS // count, *_WIDTHS))


def of_words(texts: Sequence[str]) -> Vectors:
    """Vectors of hashed words, weighted by rarity. A word that only one text has tells nothing, and is left out."""
    parts = list(_words_by_text(texts))
    spread = np.zeros(1 << _BITS, np.int64)
    for _, words in parts:
        np.add.at(spread, words, 1)
    # Rare words tell the subject, and must outweigh the many of a shared template.
    weights = np.log1p((len(texts) / spread.clip(1)).clip(max=_RAREST)) ** 2 * (spread > 1)
    weights[1::2] *= -1
    width = width_for(len(texts))
    vectors = np.zeros((len(texts), width), np.float32)
    for start, (rows, words) in zip(range(0, len(texts), _AT_ONCE), parts, strict=True):
        part = vectors[start : start + _AT_ONCE]
        places = rows.astype(np.intp) * width + (words >> 1) % width
        part[:] = of_length_one(np.bincount(places, weights[words], part.size).astype(np.float32).reshape(part.shape))
    return vectors


def narrowed(embeddings: Vectors, count: int) -> Vectors:
    """Folded to a width at which so many fit into memory. That keeps their distances, roughly."""
    rows, columns = embeddings.shape
    width, signs = min(width_for(count), columns), np.random.default_rng(0).choice([-1.0, 1.0], columns)
    return of_length_one(np.pad(embeddings * signs, ((0, 0), (0, -columns % width))).reshape(rows, -1, width).sum(1))


def of_length_one(rows: NDArray[np.floating]) -> Vectors:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9), np.float32)


def _words_by_text(texts: Sequence[str]) -> Iterator[tuple[NDArray[np.int16], NDArray[np.int32]]]:
    """For some texts at a time: each distinct word of each, as the text's place among them and the word's hash."""
    for start in range(0, len(texts), _AT_ONCE):
        # A word in front, since a text may have none.
        padded = [f" a {text}" for text in texts[start : start + _AT_ONCE]]
        places, hashes = hashed_words("".join(padded))
        rows = np.searchsorted(list(accumulate(map(len, padded))), places, side="right")
        pairs = np.sort(rows.astype(np.int32) << _BITS | (hashes * _MIXER >> np.uint64(64 - _BITS)).astype(np.int32))
        pairs = pairs[np.diff(pairs, prepend=-1) != 0]
        yield (pairs >> _BITS).astype(np.int16), pairs & (1 << _BITS) - 1
