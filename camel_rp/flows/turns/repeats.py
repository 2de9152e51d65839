"""Finding text that goes round in circles. A few substring searches rule out nearly every reply."""

import re
from itertools import chain, compress
from operator import not_

_BULLET = re.compile(r"^ {0,3}\d{1,4}[.)] ", re.MULTILINE)
_PROBE, _LOOP_PROBES = 12, 5
_SHORTEST_LOOP, _FEWEST_ROUNDS = 300, 5
_LONGEST_STUTTER_UNIT = 16
_STRIDE_FOR_LETTERS = 192
"""A stutter with letters in it is so long that fewer places need to be looked at."""
_RULE_CHARACTERS = "-=_*#~.─━═—· \t\r\n"
_TABLE_RULE = re.compile(r"^[ |:]*+-[-|: ]*+\n(?= *\|)", re.MULTILINE)


def loops(prose: str, asked: str) -> bool:
    """Whether a stretch of text comes over and over, with nothing between. What was `asked` for may do that."""
    unit = _stutter(prose) or _repeated_passage(prose)
    if not unit:
        return False
    # The unit may begin anywhere in the phrase that was asked for.
    words = re.findall(r"\w+", unit * 2)[1:-1]
    return not (len(words) > 1 and all(word in asked for word in words))


def _repeated_passage(text: str) -> str:
    if len(text) < _SHORTEST_LOOP:
        return ""
    step = (len(text) - _PROBE) // _LOOP_PROBES
    probes = [text[start : start + _PROBE] for start in range(step, step * _LOOP_PROBES + 1, step)]
    if not (probes := [probe for probe in probes if text.count(probe) >= _FEWEST_ROUNDS]):
        return ""
    text = _BULLET.sub("", text)
    for probe in probes:
        end = text.rfind(probe)
        unit = text[text.rfind(probe, 0, end) : end] if text.count(probe) > 1 else ""
        is_wording = len(unit) > _LONGEST_STUTTER_UNIT and "|" not in unit and any(map(str.isalpha, unit))
        if is_wording and unit * max(_FEWEST_ROUNDS - 1, _SHORTEST_LOOP // len(unit)) in text:
            return unit
    return ""


def _stutter(text: str) -> str:
    """A short unit that repeats for longer than a ruled line, a table or a row of data would explain."""
    if "-\n" in text or "|\n" in text:
        text = _TABLE_RULE.sub("", text)
    size = _LONGEST_STUTTER_UNIT
    at_signs = compress(range(0, len(text) - size, 2 * size), map(not_, map(str.isalnum, text[:: 2 * size])))
    for start in chain(range(0, len(text) - size, _STRIDE_FOR_LETTERS), at_signs):
        again = text.find(text[start : start + size], start + 1, start + 2 * size)
        if again > 0:
            run = text[start:again] * _stutter_count(text[start:again])
            if run in text[max(start - len(run), 0) : again + len(run)]:
                return text[start:again]
    return ""


def _stutter_count(unit: str) -> int:
    if any(map(str.isalnum, unit)):
        return max(40, 240 // len(unit))
    if not unit.strip(_RULE_CHARACTERS):
        return max(50, 200 // len(unit))
    is_blank_row = "\n" in unit and unit.count("|") > 1
    return 100 if is_blank_row else 40
