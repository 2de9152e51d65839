"""The order in which conversations are picked: high scores first, and what is close to one already taken later.

A conversation is *fresh* if it is close to some others, and far from all that were taken: it stands for a subject that
the pick lacks. Distance alone would prefer odd ones, of which a large subject has more than a rare one has rows.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from camel_rp.curate.vectors import Vectors, of_length_one

Places = NDArray[np.intp]

_WORTH_OF_A_POINT = 0.2
"""Closeness runs from 0, for unrelated conversations, to 1. A point of the judge's makes up for this much freshness."""
_COST_OF_CLOSENESS, _COMPANY = 2, 3
_RARE_EVERY, _AS_FRESH = 3, 0.1
"""Every third pick is the best of those that are about the freshest."""
_NEIGHBOURHOOD, _SAMPLE, _TURNS_TO_SETTLE = 1024, 256, 8


def in_order(vectors: Vectors, scores: NDArray[np.float32], places: Places, kept: NDArray[np.bool_]) -> Iterator[int]:
    """All of `places`, beginning with those that are `kept` anyway. A longer pick begins with a shorter one."""
    neighbourhoods = list(_neighbourhoods(vectors, places))
    places, bounds = np.concatenate(neighbourhoods), np.cumsum([0, *map(len, neighbourhoods)])
    # Even unrelated ones share a template or a language, and some models put all their embeddings close together.
    sample = vectors[places[:: len(places) // _SAMPLE + 1]]
    unrelated = min(float(np.quantile(sample @ sample.T, 0.01)), 0.95)
    tables, nearest = zip(*(_closeness(vectors[each], unrelated) for each in neighbourhoods), strict=True)
    company, worth = np.concatenate(nearest), scores[places] * np.float32(_WORTH_OF_A_POINT)
    freshness = company.copy()
    value, first = worth + freshness, np.flatnonzero(kept[places])
    for count in range(len(places)):
        if count < len(first):
            pick = first[count]
        elif count % _RARE_EVERY == _RARE_EVERY - 1:
            freshest = np.flatnonzero(freshness >= freshness.max() - _AS_FRESH)
            pick = freshest[value[freshest].argmax()]
        else:
            pick = value.argmax()
        yield int(places[pick])
        number = int(bounds.searchsorted(pick, side="right")) - 1
        near = slice(bounds[number], bounds[number + 1])
        closeness = tables[number][pick - near.start] / np.float32(255)
        freshness[near] = np.minimum(freshness[near], company[near] - _COST_OF_CLOSENESS * closeness)
        freshness[pick] = -np.inf
        value[near] = worth[near] + freshness[near]


def _closeness(vectors: Vectors, unrelated: float) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """The closeness of each pair, from 0 to 255, and each one's closeness to its `_COMPANY`th nearest neighbour."""
    table = vectors @ vectors.T
    table -= unrelated
    table *= 255 / (1 - unrelated)
    in_bytes = table.clip(0, 255, out=table).astype(np.uint8)
    rank = max(len(vectors) - 1 - _COMPANY, 0)
    table.partition(rank)
    return in_bytes, table[:, rank] / np.float32(255)


def _neighbourhoods(vectors: Vectors, places: Places) -> Iterator[Places]:
    """Halve the places along their widest spread until each part is small. Comparing all pairs would be quadratic."""
    if len(places) <= _NEIGHBOURHOOD:
        yield places
        return
    sample = vectors[places[:: len(places) // _SAMPLE]]
    sample -= sample.mean(axis=0)
    direction = sample[0]
    for _ in range(_TURNS_TO_SETTLE):
        [direction] = of_length_one((sample @ direction @ sample)[None])
    along = np.concatenate([vectors[part] @ direction for part in np.array_split(places, len(places) // _SAMPLE)])
    for half in np.array_split(places[along.argsort(kind="stable")], 2):
        yield from _neighbourhoods(vectors, np.sort(half))
