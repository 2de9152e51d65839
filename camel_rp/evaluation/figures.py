"""The figures of an evaluation. Each is worked out here, for `evaluate`, `compare` and the viewer alike."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import orjson

from camel_rp.checks.columns import cell
from camel_rp.core.records import Record
from camel_rp.evaluation import statistics, wording
from camel_rp.evaluation.outcomes import Outcome, by_task, outcomes
from camel_rp.sources.taskfile.values import column_name
from camel_rp.store.reader import RunReader
from camel_rp.text import notebook

OF_THE_RECORD = ("task", "assistant_role", "user_role", "manner")
"""What `--by` takes besides a task's other columns."""
_MOST_NEEDS, _LONGEST_REASON = 20, 200


@dataclass(frozen=True)
class Rate:
    passed: int
    measured: int
    pass_rate: float | None
    """From 0 to 1. None if nothing was measured."""
    interval: tuple[float, float] | None
    """At 95%."""

    @classmethod
    def of(cls, found: Iterable[Outcome]) -> "Rate":
        tasks = _samples(found)
        passed, measured = sum(map(sum, tasks)), sum(map(len, tasks))
        return (
            Rate(passed, measured, passed / measured, statistics.interval(tasks)) if tasks else Rate(0, 0, None, None)
        )


@dataclass(frozen=True)
class Cause:
    count: int
    example: str
    """The id of a conversation."""
    reason: str


@dataclass(frozen=True)
class FailedNeed:
    need: str
    failed: int
    judged: int
    example: str


@dataclass(frozen=True, repr=False)
class Evaluation(Rate):
    """How an assistant did. Print it to read it."""

    folder: str
    pass_k: dict[int, float]
    """By k, the chance that k conversations of one task all pass."""
    failed_by: dict[str, Cause]
    """By the check or the flaw, the commonest first."""
    apart: dict[str, Cause]
    """What is in no rate, by whose fault it was: `user`, `judge`, `error` and so on."""
    by_move: dict[str, Rate]
    """Of the conversations that came as far as that move, the lowest first."""
    by: dict[str, dict[str, Rate]]
    """By column and value, the lowest first."""
    failed_needs: list[FailedNeed]

    @classmethod
    def read(cls, run: RunReader, columns: Sequence[str] = ()) -> Self:
        found: list[Outcome] = []
        moves, needs = defaultdict[str, list[Outcome]](list), _Needs()
        values = {column: defaultdict[str, list[Outcome]](list) for column in columns}
        for outcome, record in outcomes(run):
            found.append(outcome)
            if outcome.passed is None:
                continue
            needs.add(record)
            for move in moves_reached(record):
                moves[move].append(outcome)
            for column, groups in values.items():
                groups[_value(record, column)].append(outcome)
        tasks = _samples(found)
        return cls(
            **vars(Rate.of(found)),
            folder=str(run.folder),
            pass_k={k: statistics.all_of(k, tasks) for k in range(1, max(map(len, tasks), default=0) + 1)},
            failed_by=_causes([outcome for outcome in found if outcome.passed is False]),
            apart=_causes([outcome for outcome in found if outcome.passed is None]),
            by_move=_rates(moves),
            by={column: _rates(groups) for column, groups in values.items()},
            failed_needs=needs.most_failed(),
        )

    def __fspath__(self) -> str:
        return self.folder

    def __repr__(self) -> str:
        return wording.report(self)

    def _repr_html_(self) -> str:
        return notebook.blocks([(self.folder, str(self))])


class _Needs:
    def __init__(self) -> None:
        self._judged, self._failed, self._examples = Counter[str](), Counter[str](), dict[str, str]()

    def add(self, record: Record) -> None:
        for need, met, _ in record.need_verdicts:
            self._judged[need] += met is not None
            if met is False:
                self._failed[need] += 1
                self._examples.setdefault(need, record.id)

    def most_failed(self) -> list[FailedNeed]:
        most = self._failed.most_common(_MOST_NEEDS)
        return [FailedNeed(need, count, self._judged[need], self._examples[need]) for need, count in most]


def moves_reached(record: Record) -> set[str]:
    return set(record.moves[: max(record.turns - 1, 0)])


def _samples(found: Iterable[Outcome]) -> list[list[bool]]:
    return [[bool(outcome.passed) for outcome in task] for task in by_task(found).values()]


def _rates(groups: dict[str, list[Outcome]]) -> dict[str, Rate]:
    rates = ((name, Rate.of(group)) for name, group in groups.items())
    return dict(sorted(rates, key=lambda named: (named[1].pass_rate, -named[1].measured, named[0])))


def _causes(found: list[Outcome]) -> dict[str, Cause]:
    first = {outcome.cause: outcome for outcome in reversed(found)}
    counts = Counter(outcome.cause for outcome in found).most_common()
    return {name: Cause(count, first[name].id, first[name].reason[:_LONGEST_REASON]) for name, count in counts}


def _value(record: Record, column: str) -> str:
    name = column_name(column)
    value = getattr(record, name) if name in OF_THE_RECORD else cell(record, name)
    return value if isinstance(value, str) else "" if value is None else orjson.dumps(value).decode()
