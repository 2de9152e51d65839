"""Detecting a goal that quotes or mentions its page, which a real user would not have seen."""

import re

_WORD = re.compile(r"[\u3040-\u9fff\u0e00-\u0eff]{1,2}|[^\W\u3040-\u9fff\u0e00-\u0eff]+")
_WORDS_IN_A_ROW = 7
_POINTS_AT_IT = re.compile(
    r"\b(?:according to|(?:mentioned|described|listed|shown|stated|given|provided) (?:in|on|by)) th(?:e|is|ese)"
    r" (?:\w+ )?(?:passage|page|text|excerpt|section|document)s?\b"
    r"|\bthe (?:passage|excerpt|(?:text|page) above)s?\b|\b(?:in|on|from) th(?:is|ese) (?:passage|page|section)s?\b"
    r"|\bthe text (?:does|says|states)\b|\bthis feature\b|^I want to know that\b",
    re.IGNORECASE,
)


def gives_away(goal: str, passages: str) -> bool:
    points_at_it = (found := _POINTS_AT_IT.search(goal)) and found[0].lower() not in passages.lower()
    return bool(points_at_it) or not _runs(goal).isdisjoint(_runs(passages) | _runs(passages, shifted=True))


def _runs(text: str, *, shifted: bool = False) -> set[str]:
    """Where a script has no spaces, two characters count as a word, from either start."""
    text = re.sub(r"(?<![\u3040-\u9fff\u0e00-\u0eff])[\u3040-\u9fff\u0e00-\u0eff]", " ", text) if shifted else text
    words = _WORD.findall(text.casefold())
    return {" ".join(words[start : start + _WORDS_IN_A_ROW]) for start in range(len(words) - _WORDS_IN_A_ROW + 1)}
