"""The telling words of a text, cut so that forms of one word mostly match."""

import re

LENGTH = 6
_FILLERS = frozenset(
    {"write", "give", "find", "that", "with", "short", "then", "from", "each", "which"}
    | {"what", "doe", "much", "many", "need"}
)
"""As stems."""
_WORD = re.compile(r"\w{4,}|\d+|(?<= )[A-Z]\w*")


def stems_of(text: str) -> set[str]:
    return {word.casefold().removesuffix("s")[:LENGTH] for word in _WORD.findall(text)}


def telling(text: str) -> set[str]:
    return stems_of(text) - _FILLERS
