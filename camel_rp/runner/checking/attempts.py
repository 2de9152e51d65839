"""The attempts at one task, and where the next one starts."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from itertools import count, takewhile

from camel_rp.core.backend import CONTEXT_LIMIT
from camel_rp.core.records import Record
from camel_rp.core.requests import digest
from camel_rp.runner.queue import Work
from camel_rp.runner.rewind.inheritance import inheritance, live_steps
from camel_rp.store.reader import RunReader
from camel_rp.store.standings import Standing


class Attempts:
    def __init__(self, run: RunReader, standings: Mapping[str, Standing], most: int) -> None:
        self._run, self._standings, self._most = run, standings, most

    def states(self, given_up: Container[str] = ()) -> Iterator[tuple[str, str, str]]:
        """(id, row, state) of each task's first attempt, for the queue. It is `ended` once the task needs no more."""
        for conversation, row_id, _ in self._run.states():
            stored = self.stored(conversation)
            yield conversation, row_id, "ended" if stored[-1] in given_up else self._state_of(stored)

    def _state_of(self, stored: list[str]) -> str:
        standings = [self._standings[each] for each in stored]
        if standings[-1].state != "ended":
            return standings[-1].state
        return "open" if any(each.needs_check for each in standings) or self._is_due_another(stored) else "ended"

    def next_of(self, first: Work) -> Work | None:
        """The attempt to go on with or to begin."""
        if not (stored := self.stored(first.id)):
            return first
        if (last := self._standings[stored[-1]]).state != "ended":
            at = sum(step.came_with_fork for step in self._run.steps(stored[-1])) if last.parent else 0
            return replace(_nth(first, len(stored)), state=last.state, parent=(last.parent, at))
        if not self._is_due_another(stored):
            return None
        work, record = replace(_nth(first, len(stored) + 1), state="new"), self._run.record(stored[-1])
        if not (record and (at := _last_good_step(record, last.bad_turn))):
            return work
        steps = inheritance(*live_steps(self._run.steps(record.id), at), None, 0)
        return replace(work, parent=(record.id, at), inherited=steps)

    def stored(self, first: str) -> list[str]:
        return list(takewhile(self._standings.__contains__, (attempt_id(first, number) for number in count(1))))

    def _is_due_another(self, stored: list[str]) -> bool:
        standings = [self._standings[each] for each in stored]
        return len(stored) < self._most and not (standings[-1].is_in_doubt or any(s.has_passed for s in standings))


def attempt_id(first: str, number: int) -> str:
    return first if number == 1 else digest(first, "attempt", number)


def _nth(first: Work, number: int) -> Work:
    conversation = attempt_id(first.id, number)
    return first if number == 1 else replace(first, id=conversation, draw=conversation, attempt=number)


def _last_good_step(record: Record, bad_turn: int | None) -> int:
    """The step from which the next attempt forks, or 0 to start afresh.

    The user's message of the bad turn is kept, unless a second answer to it has failed too.
    """
    if not record.completed and record.stop_reason != CONTEXT_LIMIT:
        bad_turn = record.flawed_turn
    ends = [0, *(place for place, message in enumerate(record.messages, 1) if message.ends_turn)]
    if not bad_turn or bad_turn > len(ends):
        return 0
    before, rest = record.messages[: ends[bad_turn - 1]], record.messages[ends[bad_turn - 1] :]
    kept = [*before, *takewhile(lambda message: message.role == "user", rest)]
    if kept and kept[-1].step == record.parent_step:
        kept = before
    return kept[-1].step if kept else 0
