"""Whether the timed parts of a lesson, a workout or a meeting fit in the minutes that were asked for."""

import re

_A_TIME = re.compile(r"[- ](?:min|hour)", re.IGNORECASE)
_ASKS_FOR_A_SESSION = re.compile(
    r"(?:\A|[.:,] )(?:please )?(?:prepare|plan|design|write|create|draft|give|make|build|outline|provide|put|draw)"
    r"(?: me| up| together)? (?:(?:an?|the) (?:agenda|plan|outline) for )?"
    r"an? (?P<count>\d{1,3}|one|two)[- ](?P<unit>minute|hour) (?:[\w-]+ ){0,3}?"
    r"(?:lesson|class|workshop|session|workout|routine|meeting|agenda|talk|presentation|interview|practice)\b",
    re.IGNORECASE,
)
_ASKS_FOR_MORE = re.compile(
    r"\b(?:plus|followed|then|also|add|extra|instead|least|or (?:so|more|longer)|choose|options?|not counting|excluding"
    r"|and (?:an?|the|some))\b",
    re.IGNORECASE,
)
_PART = re.compile(
    r"^(?P<lead>[-*•#\d.) ]{0,12}+)(?P<name>[^\n()|]{2,70})\((?P<minutes>\d{1,3}) min(?:ute)?s?\)"
    r"(?=\**(?::| [-–—]|[ \r]*$))[^\n]{0,16}",
    re.MULTILINE,
)
_ANY_TIMED_LINE = re.compile(r"\([^()\n]{0,12}\d min|: \d+ min(?:ute)?s?\W*$", re.MULTILINE)
_IS_BESIDE_THE_OTHERS = re.compile(
    r"\b(?:option|alternativ|meanwhile|parallel|station|prep|set-?up|before|after|or\b|beginner|advanced|\w{3,6}day\b"
    r"|(?:day|week|session|group|track) \w\b)|\d:\d\d|\A\W*(?-i:[A-Z]|[IVX]+)\. ",
    re.IGNORECASE,
)
_OPENS_EXTRAS = re.compile(
    r"\b(?:optional|extension|homework|take-home|bonus|backup|pre-?(?:read|work)|(?:pick|choose) one"
    r"|if (?:time|you have)|finishers)",
    re.IGNORECASE,
)
_FEWEST_PARTS, _MOST_PARTS, _ROUND_MINUTES, _LINE = 3, 20, 5, 80


def overrun(request: str, prose: str, body: str) -> str | None:
    """What to tell a model whose parts take too long. Told only their sum, a small one overruns again."""
    if " min" not in prose or not (most := _minutes_allowed(request)):
        return None
    found = list(_PART.finditer(prose))
    parts = [part for part in found if int(part["minutes"]) != most]
    # Those that are set out in another way than the first are within the others.
    parts = [part for part in parts if _shape(part) == _shape(parts[0])]
    minutes = [int(part["minutes"]) for part in parts]
    # Twice the time or more is several sessions.
    if not (_FEWEST_PARTS <= len(parts) <= min(most, _MOST_PARTS) and most < sum(minutes) < 2 * most):
        return None
    has_unread_parts = len(_ANY_TIMED_LINE.findall(prose, parts[0].start())) > len(found) - found.index(parts[0])
    names = [body[slice(*part.span("name"))].replace("*", "").strip() for part in parts]
    if has_unread_parts or len(set(names)) < len(names) or _may_not_all_count(parts, prose) or _may_nest(minutes, most):
        return None
    outline = "; ".join(f"{name} ({each} min)" for name, each in zip(names, _cut_down(minutes, most), strict=True))
    return f"Its parts took {sum(minutes)} minutes, and there are {most}. Write it out with these alone: {outline}."


def _minutes_allowed(request: str) -> int:
    session = _ASKS_FOR_A_SESSION.search(request)
    if not session or len(_A_TIME.findall(request)) > 1 or _ASKS_FOR_MORE.search(request, session.end()):
        return 0
    count = int({"one": "1", "two": "2"}.get(session["count"].casefold(), session["count"]))
    return count * (60 if session["unit"].casefold() == "hour" else 1)


def _may_not_all_count(parts: list[re.Match[str]], prose: str) -> bool:
    has_extras = _OPENS_EXTRAS.search(prose, max(parts[0].start() - _LINE, 0), parts[-1].end() + _LINE)
    return bool(has_extras) or any(_IS_BESIDE_THE_OTHERS.search(part[0]) for part in parts)


def _may_nest(minutes: list[int], most: int) -> bool:
    """Whether a part that is as long as the excess, or as half the session, has room for the two that follow it."""
    excess = sum(minutes) - most
    threes = zip(minutes, minutes[1:], minutes[2:], strict=False)
    return any((each == excess or 2 * each >= most) and first + second <= each for each, first, second in threes)


def _shape(part: re.Match[str]) -> str:
    return re.sub(r"\d+", "0", part["lead"])


def _cut_down(minutes: list[int], most: int) -> list[int]:
    """The longest part gives way each time."""
    is_round = not any(each % _ROUND_MINUTES for each in (most, *minutes)) and most >= _ROUND_MINUTES * len(minutes)
    fitted = list(minutes)
    while sum(fitted) > most:
        fitted[fitted.index(max(fitted))] -= _ROUND_MINUTES if is_round else 1
    return fitted
