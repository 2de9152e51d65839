"""Preference pairs across conversations: one that passed its checks against one of the same task that failed."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping
from functools import lru_cache
from itertools import accumulate

from camel_rp.core.backend import Json
from camel_rp.core.requests import digest
from camel_rp.export.chat import prompt
from camel_rp.export.dialogue import Dialogue
from camel_rp.export.formats import preference_row
from camel_rp.export.messages import RowMessage
from camel_rp.export.pairs import Pair, pairs

# How many of the closest passing conversations are tried for each failure. It bounds the work on a large task.
_PARTNERS = 16


class SamplePairs:
    """Makes the pairs of each task, and remembers them, so that an export has none twice."""

    def __init__(self) -> None:
        self._seen: set[str] = set()

    def of_task(
        self,
        parents: Mapping[str, str],
        passed: Container[str],
        failed: Mapping[str, int | None],
        read: Callable[[str], Dialogue],
    ) -> Iterator[tuple[Dialogue, Json]]:
        """Each row, with the conversation that it prefers. `parents` has the task's conversations."""
        read = lru_cache(2 * _PARTNERS)(read)
        partners = [name for name in parents if name in passed and name not in failed]
        by_beginning = defaultdict[int, list[str]](list)
        for name in partners:
            good = read(name)
            self._seen.update(_key(good, pair) for pair in pairs(good))
            for beginning in _beginnings(good):
                by_beginning[beginning].append(name)
        mends = _mends(partners, parents)
        for name in parents:
            if not partners or name not in failed:
                continue
            bad = read(name)
            closest = next(filter(None, map(by_beginning.get, reversed(_beginnings(bad)))), [])
            mend = [mends[name]] if name in mends and mends[name] in closest else []
            for good in map(read, mend + closest[:_PARTNERS]):
                if span := _span(good.turns, bad, failed[name]):
                    pair = Pair(good.turns[: span.start], good.turns[span], bad.turns[span])
                    if (key := _key(good, pair)) not in self._seen:
                        self._seen.add(key)
                        yield good, preference_row(good, pair)
                    break


def _key(dialogue: Dialogue, pair: Pair) -> str:
    """A hash of a pair that ignores its reasoning."""
    return digest(dialogue.tools, [prompt(dialogue.system, side) for side in (pair.prompt, pair.chosen, pair.rejected)])


def _beginnings(dialogue: Dialogue) -> list[int]:
    """A hash for its first message, its first two and so on, under its system message and tools."""
    start = hash((dialogue.system, repr(dialogue.tools)))
    return list(accumulate(dialogue.turns, lambda before, turn: hash((before, repr(turn))), initial=start))[1:]


def _mends(partners: list[str], parents: Mapping[str, str]) -> dict[str, str]:
    """For each conversation that was mended, the passing one at the end of its chain."""
    found: dict[str, str] = {}
    for partner in partners:
        name = partner
        while (name := parents.get(name, "")) and name not in found:
            found[name] = partner
    return found


def _span(good: list[RowMessage], bad: Dialogue, bad_turn: int | None) -> slice | None:
    """The messages in which the two are compared. All before them is the prompt."""
    end = _end_of(bad, bad_turn)
    both = list(zip(good, bad.turns[:end], strict=False))
    shared = next((index for index, (ours, theirs) in enumerate(both) if ours != theirs), len(both))
    asked = [index for index in range(shared) if good[index].role == "user"]
    if not asked or all(ours == theirs for ours, theirs in both if ours.role == "assistant"):
        return None
    start = asked[-1] + 1
    span = slice(start, end if bad_turn or end == start + 1 else None)
    return None if any(turn.calls for turn in (*good[span], *bad.turns[span])) else span


def _end_of(bad: Dialogue, turn: int | None) -> int:
    """How many of its messages reach through the bad turn. 0 if the row has no such answer of the speaker."""
    endings = [message for message in bad.record.messages if message.ends_turn]
    if not turn or turn > len(endings):
        return 0 if turn and bad.is_cut else len(bad.turns)
    message = endings[turn - 1]
    if not bad.is_own(message) or not bad.words(bad.steps[message.step]):
        return 0
    return max(count for count, said in enumerate(bad.before(message.step + 1), 1) if said.role == "assistant")
