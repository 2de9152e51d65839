"""Whether two rows teach the same thing. In doubt they do not, since a row that is dropped was paid for."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, takewhile
from operator import eq
from typing import NamedTuple, Self

from camel_rp.checks.words import ngrams, numbers_and_signs, words

SIMILARITY = 0.6
"""Changing one word in twenty leaves a similarity of about 0.75, and one in ten of about 0.55."""

_SHORT_ANSWER = 20
"""In an answer of fewer words, any one of them may be the verdict."""
_OWN_PASSAGE = 5
"""This many other words in a row make another request."""
_MESSAGE_SHARE = 1 / 3
"""Of the similarity, for each message by itself: a few edits weigh more there than in the whole row."""

Runs = set[tuple[str, ...]]


class Part(NamedTuple):
    """One message of a row."""

    is_answer: bool
    text: str


class Row:
    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = parts
        self.text = "\n".join([part.text for part in parts])

    @classmethod
    def of_text(cls, text: str) -> Self:
        """For a text that stands alone, all of whose words count."""
        return cls([Part(True, text)])

    @cached_property
    def figures(self) -> str:
        return numbers_and_signs(self.text)

    @property
    def opening(self) -> str:
        """Up to the end of its first answer."""
        end = next((count for count, part in enumerate(self.parts, 1) if part.is_answer), None)
        return "\n".join([part.text for part in self.parts[:end]])

    @cached_property
    def messages(self) -> list[list[str]]:
        return [words(part.text) or [part.text] for part in self.parts]

    @cached_property
    def runs(self) -> list[Runs]:
        """Of each message."""
        return list(map(_runs, self.messages))

    @cached_property
    def asked(self) -> list[str]:
        return self._side(is_answer=False)

    @cached_property
    def answered(self) -> list[str]:
        return self._side(is_answer=True)

    def _side(self, *, is_answer: bool) -> list[str]:
        sides = zip(self.parts, self.messages, strict=True)
        return list(chain.from_iterable(said for part, said in sides if part.is_answer == is_answer))


def are_copies(a: Row, b: Row, similarity: float, relative: Row | None) -> bool:
    """`relative` resembles `a` and is no copy of it. So the wording that the two share is a template.

    `b` is also a copy if it is most of `a` and stops sooner. If it goes on, it teaches more.
    """
    if len(b.parts) < len(a.parts) and len(b.text) >= similarity * len(a.text):
        a = Row(a.parts[: len(b.parts)])
    if [part.is_answer for part in a.parts] != [part.is_answer for part in b.parts] or a.figures != b.figures:
        return False
    if a.messages == b.messages:
        return True
    return not (
        _has_another_short_answer(a, b)
        or _has_own_passage(a.asked, b.asked)
        or _has_own_passage(b.asked, a.asked)
        or (_answers_own_word(a, b) and _answers_own_word(b, a))
        or any(len(x & y) < similarity * _MESSAGE_SHARE * len(x | y) for x, y in zip(a.runs, b.runs, strict=True))
        or _similarity(a, b, relative) < similarity
    )


def _has_another_short_answer(a: Row, b: Row) -> bool:
    answers = [(x, y) for part, x, y in zip(a.parts, a.messages, b.messages, strict=True) if part.is_answer]
    return bool(a.asked) and any(x != y and min(len(x), len(y)) < _SHORT_ANSWER for x, y in answers)


def _has_own_passage(asked: list[str], other: list[str]) -> bool:
    is_shared = bytes(map(set(ngrams(["", *other, ""], 2)).__contains__, ngrams(["", *asked, ""], 2)))
    return bytes(_OWN_PASSAGE + 1) in is_shared


def _answers_own_word(row: Row, other: Row) -> bool:
    """Whether its answer takes up a word of its request that the other row lacks, such as a name."""
    return bool(set(row.asked).intersection(row.answered).difference(other.asked, other.answered))


def _similarity(a: Row, b: Row, relative: Row | None) -> float:
    """The share of their three-word runs that both have, without the template of their requests.

    Until a relative shows what the template is, it is taken to be all that the two requests open and close with.
    """
    if relative:
        template = _runs(relative.asked)
    else:
        opening = sum(takewhile(bool, map(eq, a.asked, b.asked)))
        closing = sum(takewhile(bool, map(eq, reversed(a.asked), reversed(b.asked))))
        template = _runs(a.asked[:opening]) | _runs(a.asked[len(a.asked) - closing :])
    asked, answered = (_runs(a.asked), _runs(b.asked)), (_runs(a.answered), _runs(b.answered))
    shared = len((asked[0] & asked[1]) - template) + len(answered[0] & answered[1])
    differing = len(asked[0] ^ asked[1]) + len(answered[0] ^ answered[1])
    return shared / (shared + differing) if differing else 1


def _runs(said: list[str]) -> Runs:
    # Padding gives the first and last words of a short text as much weight as the others.
    return set(ngrams(["", "", *said, "", ""], 3)) if said else set()
