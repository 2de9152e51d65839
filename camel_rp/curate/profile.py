"""How long and how varied the kept conversations are."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

from camel_rp.checks.plain import PlainRecord
from camel_rp.checks.turns import turns_begun
from camel_rp.checks.words import ngrams, spaced, words
from camel_rp.core.backend import BYTES_PER_TOKEN
from camel_rp.curate.people import People

Item = TypeVar("Item")

_TRAINER_LIMITS = (1024, 2048, 4096, 8192)
_DRAWN = 1000
_OPENINGS, _OPENING_WORDS = 3, 2


@dataclass(frozen=True)
class Spread:
    least: float
    median: float
    p90: float
    most: float

    @classmethod
    def of(cls, values: Sequence[float]) -> Self | None:
        if not (ranked := sorted(values)):
            return None
        return cls(ranked[0], ranked[len(ranked) // 2], ranked[len(ranked) * 9 // 10], ranked[-1])


@dataclass(frozen=True)
class Variety:
    count: int
    distinct: int
    """Apart from case and punctuation."""
    distinct_word_pairs: float
    """The share of word pairs that are distinct. It falls as text grows, so it uses a sample of fixed size."""
    openings: dict[str, float]
    """The commonest first words, with their share of that sample."""


class _Sample(Generic[Item]):
    def __init__(self) -> None:
        self.count = 0
        self.drawn: list[Item] = []
        self._random = random.Random(0)

    def add(self, item: Item) -> None:
        self.count += 1
        if self.count <= _DRAWN:
            self.drawn.append(item)
        elif (place := int(self._random.random() * self.count)) < _DRAWN:
            self.drawn[place] = item


class _Texts:
    def __init__(self) -> None:
        self._hashes: set[int] = set()
        self._sample = _Sample[str]()

    def add(self, text: str) -> None:
        self._hashes.add(hash(spaced(text).replace(" ", "")))
        self._sample.add(text)

    def variety(self) -> Variety | None:
        if not self._sample.count:
            return None
        drawn = list(map(words, self._sample.drawn))
        pairs = Counter(pair for said in drawn for pair in ngrams(said, 2))
        openings = Counter(" ".join(said[:_OPENING_WORDS]) for said in drawn).most_common(_OPENINGS)
        shares = {opening: count / len(drawn) for opening, count in openings}
        return Variety(self._sample.count, len(self._hashes), len(pairs) / (pairs.total() or 1), shares)


@dataclass(frozen=True)
class Profile:
    tasks: Variety | None
    instructions: Variety | None
    turns: Spread | None
    characters: Spread | None
    tokens: Spread | None
    """Estimated, with the task, which an export puts into the system message."""
    over_tokens: dict[int, int]
    """How many conversations a trainer would cut at each usual limit."""
    tool_calls: dict[str, int]
    """By tool, the commonest first. One that was offered and never called has 0."""
    people: People | None = None
    """How the users write, in up to 1,000 conversations."""


class Profiler:
    def __init__(self, offered_tools: Iterable[str] = ()) -> None:
        self._tool_calls = Counter(dict.fromkeys(sorted(offered_tools), 0))
        self._tasks, self._instructions = _Texts(), _Texts()
        self._users = _Sample[list[str]]()
        self._turns: list[int] = []
        self._characters: list[int] = []
        self._tokens: list[int] = []

    def add(self, conversation: PlainRecord) -> None:
        self._tasks.add(conversation.task)
        self._users.add(instructions := conversation.instructions)
        for instruction in instructions:
            self._instructions.add(instruction)
        if conversation.record.tools:
            self._tool_calls.update(dict.fromkeys(sorted(conversation.record.offered_tools), 0))
            self._tool_calls.update(call["name"] for each in conversation.record.messages for call in each.calls)
        self._turns.append(turns_begun(conversation.record))
        self._characters.append(conversation.characters)
        self._tokens.append(len((conversation.task + conversation.text).encode()) // BYTES_PER_TOKEN)

    def profile(self) -> Profile:
        over = {limit: sum(count > limit for count in self._tokens) for limit in _TRAINER_LIMITS}
        spreads = Spread.of(self._turns), Spread.of(self._characters), Spread.of(self._tokens)
        calls, people = dict(self._tool_calls.most_common()), People.of(self._users.drawn)
        return Profile(self._tasks.variety(), self._instructions.variety(), *spreads, over, calls, people)
