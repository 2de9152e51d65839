"""Two evaluations, task by task."""

from dataclasses import dataclass
from statistics import fmean
from typing import Self

from camel_rp.core.requests import digest
from camel_rp.evaluation.outcomes import Outcome, by_task, outcomes
from camel_rp.evaluation.statistics import sign_test
from camel_rp.store.reader import RunReader

_SIGNIFICANT = 0.05


@dataclass(frozen=True)
class Change:
    task: str
    a: str
    b: str
    """The ids of a conversation that passed and one that failed."""


@dataclass(frozen=True)
class Pairing:
    """Over the tasks that were measured in both."""

    tasks: int
    unpaired: int
    other_people: int
    """Of the paired tasks, those whose briefs, plans or first messages differ."""
    difference: float | None
    """B's pass rate less A's."""
    better_in_a: list[Change]
    better_in_b: list[Change]
    p_value: float
    could_be_chance: bool

    @classmethod
    def of(cls, run_a: RunReader, run_b: RunReader) -> Self:
        a, b = _Side(run_a), _Side(run_b)
        gains = {task: b.rate(task) - a.rate(task) for task in a.tasks if task in b.tasks}
        changes = [
            (gain, Change(a.texts[task], a.example(task, gain < 0), b.example(task, gain > 0)))
            for task, gain in sorted(gains.items(), key=lambda each: -abs(each[1]))
            if gain
        ]
        in_a, in_b = [each for gain, each in changes if gain < 0], [each for gain, each in changes if gain > 0]
        p_value = sign_test(len(in_a), len(in_b))
        return cls(
            tasks=len(gains),
            unpaired=len(a.texts.keys() | b.texts.keys()) - len(gains),
            other_people=sum(a.people[task].isdisjoint(b.people[task]) for task in gains),
            difference=fmean(gains.values()) if gains else None,
            better_in_a=in_a,
            better_in_b=in_b,
            p_value=p_value,
            could_be_chance=p_value >= _SIGNIFICANT,
        )


class _Side:
    def __init__(self, run: RunReader) -> None:
        found: list[Outcome] = []
        self.texts: dict[str, str] = {}
        self.people: dict[str, set[str]] = {}
        for outcome, record in outcomes(run):
            found.append(outcome)
            self.texts[outcome.task] = record.task
            opening = [message.content for message in record.messages[:1]]
            self.people.setdefault(outcome.task, set()).add(digest(record.specified_task, record.moves, opening))
        self.tasks = by_task(found)

    def rate(self, task: str) -> float:
        return fmean(bool(outcome.passed) for outcome in self.tasks[task])

    def example(self, task: str, passed: bool) -> str:
        return next(outcome.id for outcome in self.tasks[task] if outcome.passed is passed)
