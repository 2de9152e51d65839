"""Whether the timed parts of a lesson, a workout or a meeting fit in the minutes that were asked for."""

import re
from itertools import accumulate

_A_TIME = re.compile(r"[- ](?:min|hour)", re.IGNORECASE)
_A_SESSION = re.compile(
    r"\ban? (?P<count>\d{1,3}|one|two)[- ](?P<unit>minute|hour) (?:[\w-]+ ){0,3}?"
    r"(?:lesson|class|workshop|session|workout|routine|meeting|agenda|talk|presentation|interview|practice)\b",
    re.IGNORECASE,
)
_CHANGES_IT = re.compile(r"\b(?:lengthen|extend|expand|longer|add|stretch)\b", re.IGNORECASE)
_PART = re.compile(
    r"^(?P<lead>[-*•#\d.) ]{0,12}+)(?P<name>[^\n()]{2,70})\((?P<minutes>\d{1,3}) min(?:ute)?s?\)[^\n]{0,16}",
    re.MULTILINE,
)
_IS_APART = re.compile(
    r"\b(?:option|alternativ|homework|extension|meanwhile|parallel|station|prep|set-?up|(?:day|week|session) \d)"
    r"|\b(?:before|after|or)\b|\d:\d\d",
    re.IGNORECASE,
)
_FEWEST_PARTS, _MOST_PARTS, _ROUND_MINUTES = 3, 20, 5


def overrun(request: str, answer: str) -> str | None:
    """What to tell a model whose parts take too long. Told only their sum, a small one overruns again."""
    if " min" not in answer or not (most := _minutes_allowed(request)):
        return None
    parts = [part for part in _PART.finditer(answer) if int(part["minutes"]) != most]
    # Those that are set out in another way than the first are within the others.
    parts = [part for part in parts if _shape(part) == _shape(parts[0])]
    minutes = [int(part["minutes"]) for part in parts]
    # Twice the time or more is several sessions.
    if not (_FEWEST_PARTS <= len(parts) <= min(most, _MOST_PARTS) and most < sum(minutes) < 2 * most):
        return None
    if any(_IS_APART.search(part[0]) for part in parts) or _has_a_subtotal(minutes, most):
        return None
    names = (part["name"].replace("*", "").strip() for part in parts)
    outline = "; ".join(f"{name} ({each} min)" for name, each in zip(names, _cut_down(minutes, most), strict=True))
    return f"Its parts took {sum(minutes)} minutes, and there are {most}. Write it out with these alone: {outline}."


def _minutes_allowed(request: str) -> int:
    if not (session := _A_SESSION.search(request)) or len(_A_TIME.findall(request)) > 1 or _CHANGES_IT.search(request):
        return 0
    count = int({"one": "1", "two": "2"}.get(session["count"].casefold(), session["count"]))
    return count * (60 if session["unit"].casefold() == "hour" else 1)


def _has_a_subtotal(minutes: list[int], most: int) -> bool:
    """Whether the excess is one part, whose own parts follow it."""
    excess = sum(minutes) - most
    return any(excess in [*accumulate(minutes[place:])][1:] for place, each in enumerate(minutes, 1) if each == excess)


def _shape(part: re.Match[str]) -> str:
    return re.sub(r"\d+", "0", part["lead"])


def _cut_down(minutes: list[int], most: int) -> list[int]:
    """The longest part gives way each time."""
    is_round = not any(each % _ROUND_MINUTES for each in (most, *minutes)) and most >= _ROUND_MINUTES * len(minutes)
    fitted = list(minutes)
    while sum(fitted) > most:
        fitted[fitted.index(max(fitted))] -= _ROUND_MINUTES if is_round else 1
    return fitted
