"""Finding what a request has in common with the one before it, wherever that has moved to."""

from collections.abc import Iterator, Sequence
from typing import Any

_SHORTEST_PASSAGE = 100
_MOST_SEARCHES = 12


def common_length(old: Sequence[Any], new: Sequence[Any]) -> int:
    """The length of their common prefix. It bisects, since comparing slices is much quicker than comparing items."""
    low, high = 0, min(len(old), len(new))
    if old[:high] == new[:high]:
        return high
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if old[low:middle] == new[low:middle] else (low, middle - 1)
    return low


def passages(old: str, new: str) -> Iterator[str | slice]:
    """`new` in pieces: slices of `old`, and the text between them."""
    given = position = searched = 0
    for _ in range(_MOST_SEARCHES):
        if position + _SHORTEST_PASSAGE > len(new):
            break
        start = old.find(new[position : position + _SHORTEST_PASSAGE], searched)
        if start < 0:
            position = new.find("\n", position) + 1 or len(new)
            continue
        searched = start + common_length(old[start:], new[position:])
        yield new[given:position]
        yield slice(start, searched)
        given = position = position + searched - start
    yield new[given:]


def run_at(old: list[Any], new: list[Any], position: int, searched: int) -> slice | None:
    """The items of `old`, from `searched` on, that `new` repeats at a position."""
    try:
        start = old.index(new[position], searched)
    except ValueError:
        return None
    return slice(start, start + common_length(old[start:], new[position:]))
