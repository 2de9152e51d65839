"""`curate --best` and `--by`: the groups of what has passed, and the pick among it."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from threadpoolctl import threadpool_limits

from camel_rp.checks.columns import cell
from camel_rp.checks.plain import PlainRecord
from camel_rp.core.errors import UsageError
from camel_rp.core.marks import JUDGE_MARK, Mark
from camel_rp.core.records import Record, Task
from camel_rp.store.reader import RunReader

if TYPE_CHECKING:
    from camel_rp.curate.vectors import Vectors

Embed = Callable[[Sequence[str]], "Vectors"]

_LONGEST_TEXT, _LONGEST_VALUE = 500, 200
"""Texts are cut to this length, since a conversation's start tells its subject."""
_JUDGES_RANGE = 9
_NO_VALUE = "(empty)"


@dataclass(frozen=True)
class Group:
    name: str
    """A value of the column, or the group's typical words."""
    passed: int
    kept: int
    total: int | None = None
    """With those that did not pass. Only a column tells their group."""
    mean_score: float | None = None
    """Of the kept ones."""


class _Candidate(NamedTuple):
    id: str
    text: str
    score: float | None
    is_kept_by_hand: bool


class Best:
    def __init__(self, reader: RunReader, count: int | None, columns: Sequence[str], embed: Embed | None) -> None:
        self._count, self._columns, self._embed = count, columns, embed
        self._candidates: list[_Candidate] = []
        self._is_judged = False
        self._values: dict[str, str] = {}
        self.group_of: dict[str, str] = {}
        self.groups: list[Group] = []
        """The largest first."""
        for column in (each for each in columns if not any(_value(task, each) for task in reader.tasks())):
            known = {name for task in islice(reader.tasks(), 100) for name in task.metadata}
            hint = f"Choose from: {', '.join(sorted(known))}." if known else "Its tasks have no columns: leave it out."
            raise UsageError(f"--by names {column!r}, which no task of {reader.folder} has. {hint}")

    def see(self, record: Record) -> None:
        if self._columns and not record.is_replay:
            self._values[record.id] = " / ".join(_value(record, column) or _NO_VALUE for column in self._columns)

    def offer(self, conversation: PlainRecord, marks: Sequence[Mark], *, is_kept_by_hand: bool) -> None:
        """Add a conversation that has passed as a candidate. Forks are skipped, since an export leaves them out."""
        if not (record := conversation.whole).is_replay:
            said = conversation.texts[:2]
            text = "\n".join(dict.fromkeys(each[:_LONGEST_TEXT] for each in (record.task, *said)))[:_LONGEST_TEXT]
            scores = {mark.name: mark.score for mark in marks if mark.score is not None}
            self._is_judged |= JUDGE_MARK in scores
            score = scores.get(JUDGE_MARK, fmean(scores.values())) if scores else None
            self._candidates.append(_Candidate(record.id, text, score, is_kept_by_hand))

    def choose(self) -> set[str]:
        """Make the pick, and return the ids of the conversations that it leaves out."""
        from camel_rp.curate.subjects import subjects  # These load numpy.
        from camel_rp.curate.vectors import of_words

        candidates = self._candidates
        names, picked = [self._values.get(each.id, "") for each in candidates], set(range(len(candidates)))
        if self._count and candidates:
            texts = [each.text for each in candidates]
            vectors = (self._embed or of_words)(texts)
            picked = {place for place in picked if candidates[place].is_kept_by_hand}
            with threadpool_limits(1):  # On a busy machine, numpy's threads mostly wait for each other.
                others = (place for place in self._in_turns(vectors, names) if not candidates[place].is_kept_by_hand)
                picked.update(islice(others, max(self._count - len(picked), 0)))
                names = names if self._columns else subjects(vectors, texts)
        self.group_of = self._values or {each.id: name for each, name in zip(candidates, names, strict=True)}
        self.groups = self._groups(names, picked)
        return {each.id for place, each in enumerate(candidates) if place not in picked}

    def _in_turns(self, vectors: "Vectors", values: list[str]) -> Iterator[int]:
        """Each value of the column has its turn, until it runs out."""
        import numpy as np

        from camel_rp.curate.picking import in_order

        given = [each.score for each in self._candidates]
        lowest = min((score for score in given if score is not None), default=0)
        above = np.array([0 if score is None else score - lowest for score in given])
        # A function's scores may be on any scale.
        scores = (above if self._is_judged else above * _JUDGES_RANGE / (above.max() or 1)).astype(np.float32)
        kept = np.array([each.is_kept_by_hand for each in self._candidates])
        places: dict[str, list[int]] = {}
        for place in (-scores).argsort(kind="stable").tolist():
            places.setdefault(values[place], []).append(place)
        turns = deque(in_order(vectors, scores, np.array(each), kept) for each in places.values())
        while turns:
            if (place := next(turns[0], None)) is None:
                turns.popleft()
            else:
                yield place
                turns.rotate(-1)

    def _groups(self, names: list[str], picked: set[int]) -> list[Group]:
        passed, totals = Counter(names), Counter(self._values.values())
        scores: dict[str, list[float | None]] = {}
        for place in picked:
            scores.setdefault(names[place], []).append(self._candidates[place].score)
        groups = []
        for name, _ in (totals or passed).most_common():
            known = [score for score in scores.get(name, ()) if score is not None]
            mean = fmean(known) if known else None
            groups.append(Group(name, passed[name], len(scores.get(name, ())), totals.get(name), mean))
        return groups


def _value(task: Record | Task, column: str) -> str:
    value = getattr(task, column) if column in ("assistant_role", "user_role") else cell(task, column)
    return " ".join(str("" if value is None else value).split())[:_LONGEST_VALUE]
