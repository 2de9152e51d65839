"""A sum that a reply gets wrong, and the note that mends it.

Told only the true value, a small model starts afresh with other figures, and slips again. So it gets its own text back,
corrected. It would copy a wrong value too, so a text that has one earlier is not given back.
"""

import re
from typing import NamedTuple

_A_FIGURE_OR_VERDICT = re.compile(r"\d|\b(?:budget|limit|exceed|enough|afford)", re.IGNORECASE)
_ONE_REMARK = re.compile(r"[*_).]*\s*[^\n.=]{0,200}\.?")
_LONGEST_QUOTED = 3000


class Slip(NamedTuple):
    worked: str
    right: str
    """Its true value."""
    place: tuple[int, int] | None
    """Of the wrong value in the text, if the true one can simply stand there."""

    def note(self, text: str) -> str:
        truth = f"It got a sum wrong. In truth, {self.worked} = {self.right}."
        start, end = self.place or (0, 0)
        if not self.place or start > _LONGEST_QUOTED or _has_figure(text[:start], text[start:end]):
            return f"{truth} Work out each step again."
        order, rest = "Write it again, with these same figures", text[end:]
        # What follows may rest on the wrong value.
        if len(text) > _LONGEST_QUOTED or _A_FIGURE_OR_VERDICT.search(rest):
            order += "" if _ONE_REMARK.fullmatch(rest) else ", and go on to the full answer"
            rest = rest[: len(rest) - len(rest.lstrip("*_)"))]
        return f"{truth} {order}:\n{text[:start]}{self.right}{rest}"


def _has_figure(text: str, figure: str) -> bool:
    return bool(re.search(rf"(?<![\d.,]){re.escape(figure)}(?![.,]?\d)", text))
