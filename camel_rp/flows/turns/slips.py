"""A sum that a reply gets wrong, and the note that mends it.

Told only the true value, a small model starts afresh with other figures, and slips again. So it gets its own text back,
corrected. The note never has the wrong value, which it would copy.
"""

import re
from typing import NamedTuple

_OTHER_RULES = re.compile(
    r"≠|\b(?:mod(?:ul\w+)?\b|remainder|bin[aä]r|octal|hex|base[- ](?:\d|two|eight)|boolean|bits\b|xor|gate\b|unsigned"
    r"|strings?\b|carry\b|borrow|wraps|clock|riddle|puzzle|joke|wrong|mistak|error|fals|incorrect|contradict|impossib"
    r"|inconsistent|extraneous|fails\b|not (?:true|right|correct)|significant fig|round\w* (?:up|down|to)"
    r"|estimat(?!ed (?:total|cost|price|budget|expens)))",
    re.IGNORECASE,
)
_A_FIGURE_OR_VERDICT = re.compile(r"\d|\b(?:under|over|within|below|above|exceed|budget|enough)", re.IGNORECASE)
_LONGEST_QUOTED, _LONGEST_REMARK = 3000, 200


class Slip(NamedTuple):
    worked: str
    right: str
    """Its true value."""
    start: int
    """Of the wrong value in the text."""
    end: int

    def note(self, text: str) -> str:
        truth = f"It got a sum wrong. In truth, {self.worked} = {self.right}."
        if self.start > _LONGEST_QUOTED:
            return f"{truth} Work out each step again."
        rest = text[self.end :]
        # What follows may rest on the wrong value.
        kept = "" if len(text) > _LONGEST_QUOTED or _A_FIGURE_OR_VERDICT.search(rest) else rest
        has_more = not kept and (" = " in rest or len(rest) > _LONGEST_REMARK)
        order = "Write it again, with these same figures" + ", and go on to the full answer" * has_more
        return f"{truth} {order}:\n{text[: self.start]}{self.right}{kept}"


def may_be_meant(text: str, context: str) -> bool:
    """Whether either speaks of mistakes, or of other rules than those of plain arithmetic."""
    return bool(_OTHER_RULES.search(text) or _OTHER_RULES.search(context))
