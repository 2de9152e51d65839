"""The sum that a task allows for a list of purchases. Where either is in doubt, there is none."""

import re

_ASKS_FOR_PURCHASES = re.compile(
    r"\AInstruction: \w+ (?:me |up |out |together )?(?:an?|the) (?:[\w$€£]+ )?"
    r"(?:budget(?= for| with| of| that|[.,\n])|shopping list|cost breakdown|list of (?:costs|prices))"
    r"|\b(?:list with prices|(?:priced|costed) (?:\w+ )?list|costs item by item|(?:items|things) to (?:buy|be bought))"
)
_HAS_ITS_OWN_FORM = re.compile(
    r"\blist of (?:\d+|two|three|four|five|six|seven|eight|nine|ten|twelve)\b|\b\d+[- ](?:item|thing)|quantit"
)
_SUM = re.compile(
    r"(?P<cue>\b(?:ha(?:s|ve)|got|on|with|under|over|exceed|most|than|spend|within|(?:budget|limit)(?::| is| of))"
    r" (?:only |just )?)?"
    r"(?P<sum>[$€£]\d+(?:[.,]\d+)*)(?P<rate> (?:[mb]illion|thousand|each|per|an?)\b|[\w/–-])?",
    re.IGNORECASE,
)
_SMALL_SUM = re.compile(r"[$€£]\d{2,3}")


def limit(task: str, instruction: str) -> str:
    """Such as "$70", if the instruction asks for such a list. A task with other sums gives its own prices."""
    if not _ASKS_FOR_PURCHASES.search(instruction) or _HAS_ITS_OWN_FORM.search(task):
        return ""
    found = list(_SUM.finditer(task))
    if len({each["sum"] for each in found}) != 1:
        return ""
    first = found[0]
    is_a_limit = not first["rate"] and (first["cue"] or task.startswith((" budget", " to spend"), first.end()))
    return first["sum"] if is_a_limit and _SMALL_SUM.fullmatch(first["sum"]) else ""
