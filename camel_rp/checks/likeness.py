"""Whether two rows teach the same thing. In doubt they do not, since a row that is dropped was paid for."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, takewhile
from operator import eq
from typing import NamedTuple, Self

from camel_rp.checks.words import ngrams, numbers_and_signs, words

SIMILARITY = 0.6
"""Changing one word in twenty leaves a similarity of about 0.75, and one in ten of about 0.55."""

_SHORT_ANSWER = 20
"""In an answer of fewer words, any one of them may be the verdict."""
_OWN_PASSAGE = 5
"""This many other words in a row make another request."""
_INSTRUCTION = 20
"""Within this many words that two requests share, even two other words make another request."""
_MESSAGE_SHARE = 1 / 3
"""Of the similarity, for each message by itself: a few edits weigh more there than in the whole row."""

Words = list[str]


class Row(NamedTuple):
    texts: Sequence[str]
    """The texts of its messages."""
    is_answer: Sequence[bool]
    """For each text, whether it is an answer and not a request."""

    @classmethod
    def of_text(cls, text: str) -> Self:
        """For a text that stands alone, all of whose words count."""
        return cls([text], [True])

    @property
    def opening(self) -> Sequence[str]:
        """Its texts up to the first answer."""
        return self.texts[: self.is_answer.index(True) + 1] if True in self.is_answer else self.texts

    def first(self, count: int) -> "Row":
        return Row(self.texts[:count], self.is_answer[:count])

    def side(self, *, is_answer: bool) -> list[Words]:
        return [_words(text) for text, its in zip(self.texts, self.is_answer, strict=True) if its == is_answer]


def are_copies(a: Row, b: Row, similarity: float, relative: Row | None) -> bool:
    """Whether `b` is a near copy of `a`.

    `relative` is a row that resembles `a` and is no copy, so the wording that those two share is a template. `b` is
    also a copy if it is most of `a` and stops sooner. If it goes on, it teaches more.
    """
    if sum(map(len, b.texts)) >= similarity * sum(map(len, a.texts)):
        a = a.first(len(b.texts))
    if a.is_answer != b.is_answer:
        return False
    changes = [_Change(*each) for each in zip(a.texts, b.texts, a.is_answer, strict=True) if each[0] != each[1]]
    if any(_changes_the_lesson(change, has_request=not all(a.is_answer)) for change in changes):
        return False
    if not all(change.is_answer for change in changes) and _answers_own_word(a, b) and _answers_own_word(b, a):
        return False
    overlaps = [_overlap(_words(change.before), _words(change.after)) for change in changes]
    if not all(each.reaches(similarity * _MESSAGE_SHARE) for each in overlaps):
        return False
    in_changed_answers = sum(each.shared for each, change in zip(overlaps, changes, strict=True) if change.is_answer)
    differing = sum(each.differing for each in overlaps)
    # Mostly the changed answers have enough in common, and the rest need not be read.
    shared = accumulate(_shared_elsewhere(a, b, relative), initial=in_changed_answers)
    return any(_Overlap(so_far, differing).reaches(similarity) for so_far in shared)


class _Change(NamedTuple):
    """A message that the two rows word differently."""

    before: str
    after: str
    is_answer: bool


def _changes_the_lesson(change: _Change, *, has_request: bool) -> bool:
    if numbers_and_signs(change.before) != numbers_and_signs(change.after):
        return True
    before, after = _words(change.before), _words(change.after)
    if change.is_answer:
        return has_request and before != after and min(len(before), len(after)) < _SHORT_ANSWER
    return _fills_in_otherwise(before, after) or _has_own_passage(before, after) or _has_own_passage(after, before)


class _Overlap(NamedTuple):
    """How many three-word runs two texts share, and how many they do not."""

    shared: int
    differing: int

    def reaches(self, similarity: float) -> bool:
        return self.shared >= similarity * (self.shared + self.differing)


def _overlap(said: Words, other: Words) -> _Overlap:
    runs, others = _runs(said), _runs(other)
    shared = len(runs & others)
    return _Overlap(shared, len(runs) + len(others) - 2 * shared)


def _shared_ends(asked: Words, other: Words) -> tuple[int, int]:
    """How many words the two open with, and how many more they close with."""
    opening = sum(takewhile(bool, map(eq, asked, other)))
    return opening, sum(takewhile(bool, map(eq, reversed(asked[opening:]), reversed(other[opening:]))))


def _fills_in_otherwise(asked: Words, other: Words) -> bool:
    """Whether the two are one instruction, with mostly other words in one place."""
    opening, closing = _shared_ends(asked, other)
    short, long = sorted((said[opening : len(said) - closing] for said in (asked, other)), key=len)
    is_replaced = bool(short) and len(long) > 1 and 2 * sum(map(set(short).__contains__, long)) <= len(long)
    return is_replaced and opening + closing >= _INSTRUCTION


def _has_own_passage(asked: Words, other: Words) -> bool:
    is_shared = bytes(map(set(ngrams(["", *other, ""], 2)).__contains__, ngrams(["", *asked, ""], 2)))
    return bytes(_OWN_PASSAGE + 1) in is_shared


def _answers_own_word(row: Row, other: Row) -> bool:
    """Whether its answer takes up a word of its request that the other row lacks, such as a name."""
    own = set(_joined(row.side(is_answer=False))).difference(*other.side(is_answer=False))
    return bool(own and own.intersection(_joined(row.side(is_answer=True))).difference(*other.side(is_answer=True)))


def _shared_elsewhere(a: Row, b: Row, relative: Row | None) -> Iterator[int]:
    """The runs of each unchanged answer, and then those that the requests share beyond their template.

    Until a relative shows what the template is, it is taken to be all that the two open and close with.
    """
    for text, other_text, is_answer in zip(a.texts, b.texts, a.is_answer, strict=True):
        if is_answer and text == other_text:
            yield len(_runs(_words(text)))
    asked, other = _joined(a.side(is_answer=False)), _joined(b.side(is_answer=False))
    if relative:
        template = _runs(_joined(relative.side(is_answer=False)))
    else:
        opening, closing = _shared_ends(asked, other)
        template = _runs(asked[:opening]) | _runs(asked[len(asked) - closing :])
    yield len((_runs(asked) & _runs(other)) - template) if asked else 0


@lru_cache(64)
def _words(text: str) -> Words:
    return words(text) or [text]


def _joined(messages: Iterable[Words]) -> Words:
    return list(chain.from_iterable(messages))


def _runs(said: Words) -> set[int]:
    # Padding gives the first and last words of a short text as much weight as the others.
    return set(map(hash, ngrams(["", "", *said, "", ""], 3)))
