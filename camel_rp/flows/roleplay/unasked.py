"""The pieces that an assistant has written before it was asked for them, told by their headings."""

import re
from collections.abc import Iterator

from camel_rp.flows.roleplay.stems import stems_of, telling

_PIECE = re.compile(
    r"(?:Instruction: )?(?:(?:write|create|give|draft|prepare|compose|provide|make|design|add|include) )?(?:me )?"
    r"(?P<name>.*?)(?P<which> (?:for|of|to|in|about|on|with|using)\b.*?)?(?: (?:that|which|under|and)\b|[,.;:\n(]|\Z)",
    re.IGNORECASE,
)
_HEADING = re.compile(r"\n(?:#{1,6} [^\n]{3,50}|\*\*[^\n*]{3,50}\*\*:?|[^\n:.?!]{3,30}:) *(?=\n)")
_NUMBERED = re.compile(r"^\W{0,6}(\d+)[.)]", re.MULTILINE)
# An indented assert may as well check a function's arguments.
_TEST = re.compile(r"^(?:assert\b| *def test)", re.MULTILINE)
_OF_A_FUNCTION = {"docstring": re.compile(r':\n +"""'), "type hints": re.compile(r"\) -> [^\n]{1,60}:\n")}
_MONEY = re.compile(r"[$€£] ?\d")
_LEAST_TEXT, _NEAR, _MOST_PIECE = 40, 3000, 300


class Unasked:
    def __init__(self, task: str) -> None:
        self._task = task
        self._sections: list[tuple[set[str], str, str]] = []
        """The words of each one's heading, its text, and the instruction that it came with."""

    def add(self, instruction: str, answer: str) -> None:
        self._sections += [(heading, text, instruction) for heading, text in _sections(answer)]

    def __contains__(self, piece: str) -> bool:
        """Whether the answer to an instruction about something else has a section by the name of this piece."""
        if not (self._sections and (found := _PIECE.match(piece[:_MOST_PIECE]))):
            return False
        name = telling(found["name"].casefold())
        words = {stem for stem in name if not stem.isdigit()}
        which = stems_of(found["which"] or "") & telling(self._task)
        return any(
            name <= heading and words - stems_of(asked) and which <= heading | _spoken_of(f"{text} {asked}")
            for heading, text, asked in self._sections
        )


def count_tests(answer: str) -> int:
    return len(_TEST.findall(answer)) if "assert" in answer else 0


def _spoken_of(text: str) -> set[str]:
    return stems_of(text) | ({"price", "cost"} if _MONEY.search(text) else set())


def _sections(answer: str) -> Iterator[tuple[set[str], str]]:
    """Each heading counts the numbers of its items among its words. The parts of a function need no heading."""
    for heading in _HEADING.finditer(answer):
        if len(text := answer[heading.end() : heading.end() + _NEAR].strip()) >= _LEAST_TEXT:
            yield stems_of(heading[0]) | set(_NUMBERED.findall(text)), text
    if tests := count_tests(answer):
        yield {"assert", "test", "case", *map(str, range(1, tests + 1))}, answer
    if "def " in answer:
        yield from ((stems_of(name), answer) for name, sign in _OF_A_FUNCTION.items() if sign.search(answer))
