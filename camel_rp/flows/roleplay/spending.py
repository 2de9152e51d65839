"""The sum that a task allows for a list of purchases."""

import re

_ASKS_FOR_PRICES = re.compile(
    r"\AInstruction: \w+ (?:me |up |out |together )?(?:an?|the) (?:[\w$€£]+ )?budget\b"
    r"|\AInstruction: (?:(?!about |on )\w+ ){1,5}(?:costs|prices|shopping list|cost breakdown)\b"
    r"|\b(?:with|and their) (?:prices|costs)\b|\b(?:priced|costed|(?:items|things|what) to (?:buy|be bought))\b"
)
_HAS_ITS_OWN_LENGTH = re.compile(r"\b(?:\d+|three|six|seven|eight|ten)[- ](?:item|thing|line)")
_SUM = re.compile(
    r"(?P<cue>\b(?:ha(?:s|ve)|got|on|with|under|over|exceed|most|than|spend|within|to|of|is|budget:|limit:)"
    r" (?:only |just )?)?"
    r"(?P<sum>[$€£]\d+(?:[.,]\d+)*)(?P<rate> (?:[mb]illion|thousand|each|per|an?)\b|\w)?",
    re.IGNORECASE,
)
_SMALL_SUM = re.compile(r"[$€£]\d{2,3}")


def limit(task: str, instruction: str) -> str:
    """Such as "$70", if the instruction asks for prices. A task with other sums gives its own prices."""
    if not _ASKS_FOR_PRICES.search(instruction) or _HAS_ITS_OWN_LENGTH.search(instruction):
        return ""
    found = list(_SUM.finditer(task))
    if len({each["sum"] for each in found}) != 1:
        return ""
    first = found[0]
    is_a_limit = not first["rate"] and (first["cue"] or task.startswith((" budget", " to spend"), first.end()))
    return first["sum"] if is_a_limit and _SMALL_SUM.fullmatch(first["sum"]) else ""
