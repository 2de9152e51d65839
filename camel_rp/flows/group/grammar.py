"""The shape of a turn of the embedded model, which otherwise writes on until it is cut off."""

from camel_rp.flows.shapes import turn_pattern

# No colon near the start, or the model would begin with another agent's name.
_START = r"[^\s`#*\-0-9:：][^\n:：]"
_END = r"[^\s:：]\n{0,2}"
_PARAGRAPH = rf"{_START}{{0,30}}{_END}|{_START}{{30}}[^\n]*{_END}"
_LEAD_IN = rf"{_START}{{15,}}[:：]\n\n?"
_LIST = r"(1\.|[-*]) [^\n]+(\n\n?([2-7]\.|[-*]) [^\n]+){1,6}\n{0,2}"

TURN = turn_pattern(_PARAGRAPH, _LEAD_IN, _LIST)
