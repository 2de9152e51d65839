"""Start-up time, such as loading a model, which is left out of each step's duration."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

# Kept for the whole process, since every call that is waiting is held up, not only the one that sets things up.
_spans: list[tuple[float, float]] = []


@contextmanager
def starting_up() -> Iterator[None]:
    began = time.time()
    try:
        yield
    finally:
        _spans.append((began, time.time()))


def seconds_since(moment: float) -> float:
    """The seconds spent starting up since `moment`."""
    seconds, counted_from = 0.0, float("inf")
    for began, ended in reversed(_spans):
        if ended <= moment:
            break
        start = max(began, moment)
        seconds += max(min(ended, counted_from) - start, 0)
        counted_from = min(counted_from, start)
    return seconds
