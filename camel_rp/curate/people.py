"""Does it look like people? Figures on how the users of a run write, which cost no call."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from statistics import fmean
from typing import Self

from camel_rp.checks.words import ngrams, runs_of_words, share_of_a_word, word_count, words
from camel_rp.curate.thanks import share_with_thanks

_PHRASE_WORDS, _PHRASES = 3, 3
_MOST_MESSAGES, _LONGEST_MESSAGE = 1000, 400
_OPENINGS_AT_ONCE, _PAIRS_AT_ONCE = 100, 1000
"""The share that is distinct falls as text grows, so it is taken of so many at a time."""

Quartiles = tuple[int, int, int]


@dataclass(frozen=True)
class Writing:
    """Of the users' first messages, or of their later ones. A measure that does not apply is None."""

    count: int
    words: Quartiles
    distinct_openings: float | None = None
    """The share of three-word openings that are distinct, in 100 messages."""
    lower_case: float | None = None
    thanks: float | None = None
    questions: float | None = None
    variety: float | None = None
    """The share of word pairs that are distinct, in 1,000."""
    opening: dict[str, float] = field(default_factory=dict)
    """The commonest, with its share of the messages."""
    phrases: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, messages: Sequence[str]) -> Self | None:
        if not messages:
            return None
        starts = [message[:_LONGEST_MESSAGE] for message in messages]
        said = [tuple(words(start)) for start in starts]
        phrases = [list(runs_of_words(each, _PHRASE_WORDS)) for each in said]
        openings = [runs[0] if runs else whole for runs, whole in zip(phrases, said, strict=True)]
        initials = [next(filter(str.isalpha, start), "") for start in starts]
        cased = [initial.islower() for initial in initials if initial.islower() or initial.isupper()]
        asking = [any(mark in message for mark in "?？؟\u037e") for message in messages]
        # Thai and its neighbours ask without a mark.
        has_marks = any(asking) or fmean(share_of_a_word(initial or " ") == 1 for initial in initials) > 0.5
        return cls(
            len(messages),
            _quartiles(map(word_count, messages)),
            _distinct(openings, _OPENINGS_AT_ONCE),
            fmean(cased) if 2 * len(cased) > len(messages) else None,
            share_with_thanks(starts),
            fmean(asking) if has_marks else None,
            _distinct([pair for each in said for pair in ngrams(each, 2)], _PAIRS_AT_ONCE),
            _commonest(filter(None, openings), 1, len(messages)),
            _commonest(chain.from_iterable(map(dict.fromkeys, phrases)), _PHRASES, len(messages)),
        )


@dataclass(frozen=True)
class People:
    first: Writing | None
    later: Writing | None
    turns: Quartiles | None = None

    @classmethod
    def of(cls, conversations: Iterable[Sequence[str]]) -> Self | None:
        """The figures for some conversations, each given as its user's messages."""
        if not (asked := list(filter(None, conversations))):
            return None
        later = [message for messages in asked for message in messages[1:]]
        spread_out = [later[place * len(later) // _MOST_MESSAGES] for place in range(_MOST_MESSAGES) if later]
        first = Writing.of([messages[0] for messages in asked])
        return cls(first, Writing.of(min(later, spread_out, key=len)), _quartiles(map(len, asked)))


REAL_PEOPLE = People(
    Writing(939, (8, 12, 22), 0.91, 0.38, 0.08, 0.36), Writing(5668, (6, 10, 17), 0.96, 0.42, 0.07, 0.37)
)
"""In 939 public chats with assistants."""


def _quartiles(values: Iterable[int]) -> Quartiles:
    ranked = sorted(values)
    return ranked[len(ranked) // 4], ranked[len(ranked) // 2], ranked[len(ranked) * 3 // 4]


def _distinct(items: Sequence[tuple[str, ...]], size: int) -> float | None:
    """The share of distinct items in samples of `size`. Each is spread out, since neighbours share a conversation."""
    parts = max(len(items) // size, 1)
    return (
        fmean(len(set(islice(items[start::parts], size))) / min(size, len(items)) for start in range(parts))
        if items
        else None
    )


def _commonest(phrases: Iterable[tuple[str, ...]], most: int, messages: int) -> dict[str, float]:
    """The commonest phrases that recur, with their shares. Parts of one longer phrase are named once."""
    found: dict[str, float] = {}
    named: set[tuple[str, ...]] = set()
    for phrase, count in Counter(phrases).most_common(10 * most):
        if count > 1 and len(found) < most and named.isdisjoint(ngrams(phrase, 2)):
            found[joined(phrase)] = count / messages
        named.update(ngrams(phrase, 2))
    return found


def joined(said: Iterable[str]) -> str:
    """The words as text, with spaces only where the script has them."""
    return "".join(word if share_of_a_word(word[0]) < 1 else f" {word} " for word in said).replace("  ", " ").strip()
