"""Parting conversations into groups by their subject, and naming each by its typical words."""

from collections import Counter
from collections.abc import Sequence
from heapq import nlargest
from itertools import islice
from math import isqrt, log

import numpy as np
from numpy.typing import NDArray

from camel_rp.checks.words import ngrams, share_of_a_word, words
from camel_rp.curate.picking import in_order
from camel_rp.curate.vectors import Vectors, of_length_one

_MOST_GROUPS, _SAMPLE, _ROUNDS = 20, 3000, 6
_READ_OF_A_GROUP, _WORDS_IN_A_NAME = 60, 3


def subjects(vectors: Vectors, texts: Sequence[str]) -> list[str]:
    """The name of each one's group."""
    groups = (vectors @ _centres(vectors[:: len(vectors) // _SAMPLE + 1]).T).argmax(axis=1)
    members = {group: np.flatnonzero(groups == group) for group in set(groups.tolist())}
    shares = {
        group: _word_shares([texts[place] for place in places[:: len(places) // _READ_OF_A_GROUP + 1]])
        for group, places in members.items()
    }
    usual: dict[str, float] = {}
    for group, own in shares.items():
        for word, share in own.items():
            usual[word] = usual.get(word, 0) + share * len(members[group]) / len(texts)
    names = {group: _name(own, usual) for group, own in shares.items()}
    return [names[group] for group in groups.tolist()]


def _centres(vectors: Vectors) -> Vectors:
    """k-means, seeded with a varied pick, so that a small subject gets a group of its own."""
    count = len(vectors)
    pick = in_order(vectors, np.zeros(count, np.float32), np.arange(count), np.zeros(count, bool))
    centres = vectors[list(islice(pick, min(isqrt(count), _MOST_GROUPS)))]
    for _ in range(_ROUNDS):
        is_member: NDArray[np.bool_] = (vectors @ centres.T).argmax(axis=1) == np.arange(len(centres))[:, None]
        centres = of_length_one(is_member.astype(np.float32) @ vectors)
    return centres


def _word_shares(texts: Sequence[str]) -> dict[str, float]:
    counts = Counter(word for text in texts for word in dict.fromkeys(_naming_words(text)))
    return {word: count / len(texts) for word, count in counts.items()}


def _naming_words(text: str) -> list[str]:
    """The words that may name a group. In a script without spaces they are pairs of characters."""
    said = [word for word in words(text) if not word.isdigit()]
    whole = [word for word in said if len(word) > 1 and share_of_a_word(word[0]) == 1]
    return whole + [a + b for a, b in ngrams(said, 2) if max(share_of_a_word(a[0]), share_of_a_word(b[0])) < 1]


def _name(own: dict[str, float], usual: dict[str, float]) -> str:
    typical = nlargest(
        _WORDS_IN_A_NAME, own, key=lambda word: (own[word] * log(own[word] / usual[word]) ** 3, own[word])
    )
    return ", ".join(word[:20] for word in typical) or "no words"
