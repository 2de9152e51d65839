"""The pieces that an assistant has written before it was asked for them, told by their headings."""

import re
from collections.abc import Iterator

from camel_rp.flows.roleplay.stems import FILLERS, stems_of

_NAME = re.compile(
    r"(?:Instruction: )?(?:(?:write|create|give|draft|prepare|compose|provide|make|design|add|include) )?(?:me )?"
    r"(.*?)(?: (?:that|which|with|for|of|to|using|in|about|on|under|and)\b|[,.;:\n(]|\Z)",
    re.IGNORECASE,
)
_HEADING = re.compile(r"\n(?:#{1,6} [^\n]{3,50}|\*\*[^\n*]{3,50}\*\*:?|[^\n:]{3,30}:) *(?=\n)")
_ASSERT, _NUMBERED = re.compile(r"^ *assert\b", re.MULTILINE), re.compile(r"^\W{0,6}(\d+)[.)]", re.MULTILINE)
_LEAST_TEXT, _NEAR = 40, 3000


class Unasked:
    def __init__(self) -> None:
        self._sections: list[tuple[set[str], set[str]]] = []
        """The words of each, and those of the instruction that it came with."""

    def add(self, instruction: str, answer: str) -> None:
        if sections := list(_sections(answer)):
            asked = stems_of(instruction)
            self._sections += [(section, asked) for section in sections]

    def __contains__(self, piece: str) -> bool:
        """Whether the answer to an instruction about something else has a section by the name of this piece."""
        if not (self._sections and (found := _NAME.match(piece))):
            return False
        name = stems_of(found[1].casefold()) - FILLERS
        words = {stem for stem in name if not stem.isdigit()}
        return any(name <= section and words - asked for section, asked in self._sections)


def _sections(answer: str) -> Iterator[set[str]]:
    """The words of each heading, and the numbers of the items after it. Tests need no heading."""
    for heading in _HEADING.finditer(answer):
        if len(rest := answer[heading.end() : heading.end() + _NEAR].strip()) >= _LEAST_TEXT:
            yield stems_of(heading[0]) | set(_NUMBERED.findall(rest))
    if "assert" in answer and (tests := len(_ASSERT.findall(answer))):
        yield {"assert", "test", "case", *map(str, range(1, tests + 1))}
