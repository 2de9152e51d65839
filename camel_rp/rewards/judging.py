"""The judge's part of a reward. Its calls are side runs, as in curation, so none is bought twice."""

from collections.abc import Callable
from functools import partial

from camel_rp.checks.answers.check import is_for_the_judge, settled
from camel_rp.checks.chosen import Checks
from camel_rp.checks.judge import Assess, Finding, Judge, judge
from camel_rp.checks.plain import PlainRecord
from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.marks import Mark
from camel_rp.core.records import Record, Task
from camel_rp.curate.curation import examine
from camel_rp.rewards.options import RewardOptions
from camel_rp.runner.blocking import wait_for
from camel_rp.runner.checking import judging
from camel_rp.runner.checking.side_run import SideRun, side_settings
from camel_rp.runner.queue import first_work
from camel_rp.sources.files import expanded
from camel_rp.store.reader import RunReader

_LOWEST, _HIGHEST = 1, 10


class Judging:
    def __init__(self, options: RewardOptions, given: Json, checks: Checks) -> None:
        if not options["out"]:
            raise UsageError('Name a folder for the judge\'s replies and their cost, such as out="data/judged".')
        folder, settings = expanded(options["out"]), side_settings(given, other_roles=())
        self._options, self._answer = options, checks.answer
        self._judges = judging.judgings(folder, options, settings)
        self._settling = judging.settling(folder, options, settings)
        self._rubrics = judging.rubrics_in(judging.described(self._judges, None, options["needs_column"]))

    def add_marks(self, batch: list[tuple[Record, list[Mark]]]) -> None:
        """It settles answers that are in doubt, and scores what no other check has rejected."""
        if self._settling and self._answer:
            in_doubt = [(record, marks) for record, marks in batch if is_for_the_judge(marks)]
            assess = _examined(self._settling, partial(judging.task_to_settle, self._answer), in_doubt)
            for record, marks in in_doubt:
                marks[:] = wait_for(settled(marks, record, assess))
        passed = [(record, marks) for record, marks in batch if not any(mark.rejects for mark in marks)]
        rubrics = {
            name: _examined(side, partial(judging.task_to_judge, rubric), passed)
            for (name, side), rubric in zip(self._judges.items(), self._rubrics, strict=True)
        }
        marks_of = judge(rubrics, self._options["min_score"], keep_unscored=False)
        wait_for(self._add_scores(marks_of, passed))

    async def _add_scores(self, marks_of: Judge, batch: list[tuple[Record, list[Mark]]]) -> None:
        for record, marks in batch:
            overall, *_ = await marks_of(record)
            marks.append(self._from_0_to_1(overall))

    def _from_0_to_1(self, mark: Mark) -> Mark:
        if mark.score is None or self._options["min_score"]:
            return mark._replace(score=None)
        return mark._replace(score=(mark.score - _LOWEST) / (_HIGHEST - _LOWEST))


def _examined(side: SideRun, task_of: Callable[[PlainRecord], Task], batch: list[tuple[Record, list[Mark]]]) -> Assess:
    def work_of(record: Record) -> tuple[str, Task]:
        work = first_work(side.job, task_of(PlainRecord(record)))
        return work.id, work.task

    # Equal completions are one task.
    examine(side, dict(work_of(record) for record, _ in batch).values(), progress=False)

    async def assess(record: Record) -> Finding | str:
        with RunReader(side.folder) as reader:
            finding = reader.record(work_of(record)[0])
        return judging.assessment_in(finding) if finding else "not judged"

    return assess
