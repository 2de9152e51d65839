"""Spreading a list's tasks over levels of difficulty."""

import re
from itertools import cycle, islice

from camel_rp.core.requests import digest

_LEVELS = ("easy", "hard", "medium")
_LEVEL = "|".join(_LEVELS)
_BY_INITIAL = {level[0]: level for level in _LEVELS}
# A number with no stop after it is not yet taken off the item.
_LABEL = re.compile(
    rf"\A(?:\d{{1,3}} )?(?:[\[(]({_LEVEL})[\])]:?|\[([ehm])\]:?|({_LEVEL})(?::| [-–—]))\s+"
    rf"|\s+[\[(]({_LEVEL})[\])]\.?\Z",
    re.IGNORECASE,
)


def levels_for(key: object, count: int) -> list[str]:
    """The levels in rotation. The start differs by list, since a large grid uses only the first task of each."""
    start = int(digest(key), 16) % len(_LEVELS)
    return list(islice(cycle(_LEVELS), start, start + count))


def without_label(item: str, asked_for: str) -> tuple[str, str]:
    """The task, and the level that the model gave it, or else the one that was asked for in its place."""
    label = _LABEL.search(item)
    return (_LABEL.sub("", item), _BY_INITIAL["".join(label.groups(""))[0].lower()]) if label else (item, asked_for)
