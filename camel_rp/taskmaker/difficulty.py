"""Spreading a list's tasks over levels of difficulty."""

import re
from itertools import cycle, islice

from camel_rp.core.requests import digest

_LEVELS = ("easy", "hard", "medium")
_LEVEL = "|".join(_LEVELS)
_LABEL = re.compile(rf"\A(?:[\[(]({_LEVEL})[\])]:?|({_LEVEL})(?::| [-–—]))\s+|\s+[\[(]({_LEVEL})[\])]\.?\Z", re.I)


def levels_for(key: object, count: int) -> list[str]:
    """In turn, from a start that differs by list, since a large grid uses only the first task of each."""
    start = int(digest(key), 16) % len(_LEVELS)
    return list(islice(cycle(_LEVELS), start, start + count))


def without_label(item: str, asked_for: str) -> tuple[str, str]:
    """The task, and the level that the model gave it, or else the one that was asked for in its place."""
    label = _LABEL.search(item)
    return (_LABEL.sub("", item), "".join(label.groups("")).lower()) if label else (item, asked_for)
