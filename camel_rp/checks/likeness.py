"""Whether two rows teach the same thing. In doubt they do not, since a row that is dropped was paid for."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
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

Words = list[str]


class Row(NamedTuple):
    texts: Sequence[str]
    """Of its messages."""
    is_answer: Sequence[bool]
    """For each of them. The others are its requests."""

    @classmethod
    def of_text(cls, text: str) -> Self:
        """For a text that stands alone, all of whose words count."""
        return cls([text], [True])

    def first(self, count: int) -> "Row":
        return Row(self.texts[:count], self.is_answer[:count])

    def side(self, *, is_answer: bool) -> list[Words]:
        return [_words(text) for text, its in zip(self.texts, self.is_answer, strict=True) if its == is_answer]


def are_copies(a: Row, b: Row, similarity: float, relative: Row | None) -> bool:
    """`relative` resembles `a` and is no copy of it. So the wording that the two share is a template.

    `b` is also a copy if it is most of `a` and stops sooner. If it goes on, it teaches more.
    """
    if sum(map(len, b.texts)) >= similarity * sum(map(len, a.texts)):
        a = a.first(len(b.texts))
    if a.is_answer != b.is_answer:
        return False
    if any(x != y and numbers_and_signs(x) != numbers_and_signs(y) for x, y in zip(a.texts, b.texts, strict=True)):
        return False
    asked, asked_too = a.side(is_answer=False), b.side(is_answer=False)
    if any(
        x != y and (_has_own_passage(x, y) or _has_own_passage(y, x)) for x, y in zip(asked, asked_too, strict=True)
    ):
        return False
    answered, answered_too = a.side(is_answer=True), b.side(is_answer=True)
    if asked and any(
        x != y and min(len(x), len(y)) < _SHORT_ANSWER for x, y in zip(answered, answered_too, strict=True)
    ):
        return False
    if _answers_own_word(a, b) and _answers_own_word(b, a):
        return False
    of_answers, of_requests = list(map(_overlap, answered, answered_too)), list(map(_overlap, asked, asked_too))
    if not all(each.reaches(similarity * _MESSAGE_SHARE) for each in of_answers + of_requests):
        return False
    shared, differing = (
        sum(each.shared for each in of_answers),
        sum(each.differing for each in of_answers + of_requests),
    )
    # Mostly the answers settle it, and the template need not be worked out.
    return _Overlap(shared, differing).reaches(similarity) or _Overlap(
        shared + _shared_beyond_template(asked, asked_too, relative), differing
    ).reaches(similarity)


class _Overlap(NamedTuple):
    """In three-word runs."""

    shared: int
    differing: int

    def reaches(self, similarity: float) -> bool:
        return self.shared >= similarity * (self.shared + self.differing)


def _overlap(said: Words, other: Words) -> _Overlap:
    if said == other:
        return _Overlap(len(said) + 2, 0)
    runs, others = _runs(said), _runs(other)
    shared = len(runs & others)
    return _Overlap(shared, len(runs) + len(others) - 2 * shared)


def _has_own_passage(asked: Words, other: Words) -> bool:
    is_shared = bytes(map(set(ngrams(["", *other, ""], 2)).__contains__, ngrams(["", *asked, ""], 2)))
    return bytes(_OWN_PASSAGE + 1) in is_shared


def _answers_own_word(row: Row, other: Row) -> bool:
    """Whether its answer takes up a word of its request that the other row lacks, such as a name."""
    own = set(_joined(row.side(is_answer=False))).difference(*other.side(is_answer=False))
    return bool(own and own.intersection(_joined(row.side(is_answer=True))).difference(*other.side(is_answer=True)))


def _shared_beyond_template(requests: list[Words], others: list[Words], relative: Row | None) -> int:
    """Until a relative shows what the template is, it is taken to be all that the two open and close with."""
    asked, other = _joined(requests), _joined(others)
    if relative:
        template = _runs(_joined(relative.side(is_answer=False)))
    else:
        opening = sum(takewhile(bool, map(eq, asked, other)))
        closing = sum(takewhile(bool, map(eq, reversed(asked), reversed(other))))
        template = _runs(asked[:opening]) | _runs(asked[len(asked) - closing :])
    return len((_runs(asked) & _runs(other)) - template)


@lru_cache(64)
def _words(text: str) -> Words:
    return words(text) or [text]


def _joined(messages: Iterable[Words]) -> Words:
    return list(chain.from_iterable(messages))


def _runs(said: Words) -> set[tuple[str, ...]]:
    # Padding gives the first and last words of a short text as much weight as the others.
    return set(ngrams(["", "", *said, "", ""], 3))
