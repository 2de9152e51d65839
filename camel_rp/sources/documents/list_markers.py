"""The numbers and letters of a list's items, which the text may refer to."""

from collections.abc import Callable
from string import ascii_lowercase

_ROMAN = {1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl", 10: "x", 9: "ix"}
_ROMAN |= {5: "v", 4: "iv", 1: "i"}
_MOST_ROMAN = 3999


def markers(kind: str, start: int, step: int) -> Callable[[int | None], str]:
    """A function that gives each item's marker in turn. `kind` is the `type` of an `<ol>`."""
    number = start - step

    def next_marker(own: int | None) -> str:
        nonlocal number
        number = number + step if own is None else own
        return f"{_written(number, kind)}. " if kind else "- "

    return next_marker


def _written(number: int, kind: str) -> str:
    text = ""
    if kind in ("a", "A"):
        while number > 0:
            number, letter = divmod(number - 1, len(ascii_lowercase))
            text = ascii_lowercase[letter] + text
    elif kind in ("i", "I") and 0 < number <= _MOST_ROMAN:
        for worth, letters in _ROMAN.items():
            count, number = divmod(number, worth)
            text += letters * count
    return (text.upper() if kind.isupper() else text) or str(number)
