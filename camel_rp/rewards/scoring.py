"""Scoring a batch of completions with the checks."""

import asyncio
from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

from camel_rp.checks.answers.check import is_for_the_judge
from camel_rp.checks.chosen import Checks
from camel_rp.checks.options import CheckOptions
from camel_rp.core.errors import UsageError
from camel_rp.core.marks import Mark
from camel_rp.core.records import Task
from camel_rp.core.settings.options import declared
from camel_rp.core.settings.validation import checked
from camel_rp.jobs.config import with_config
from camel_rp.rewards.judging import Judging
from camel_rp.rewards.options import RewardOptions
from camel_rp.rewards.rollouts import Rollout, Side, rollouts
from camel_rp.runner.blocking import wait_for
from camel_rp.text.terminal import say


class Reward:
    """The product of what each check gives: its score if it has one, and otherwise 1 for a pass and 0 for a failure."""

    def __init__(self, keywords: Mapping[str, Any]) -> None:
        given = with_config(keywords, RewardOptions)
        # A config file's `out` is the run's folder.
        given = {name: each for name, each in given.items() if name in keywords or name in declared(RewardOptions)}
        options = checked(RewardOptions, given | {"out": keywords.get("out")})
        self._checks = Checks({**checked(CheckOptions, {}), **options}, say)
        self._judging = Judging(options, given, self._checks) if self._checks.has_judge else None
        if options["min_score"] and not self._judging:
            raise UsageError("min_score needs the judge's scores. Add judge_model.")
        if not (names := [*self._checks.of_correctness, *["judge"] * bool(self._judging)]):
            raise UsageError("Name a check: answer_column, calls_column, run_code, keep_if or judge_model.")
        self.__name__ = "_".join(names)
        """TRL logs a reward under this."""

    def __call__(self, prompts: Sequence[Side], completions: Sequence[Side], **columns: Any) -> list[float | None]:
        batch = list(rollouts(prompts, completions, columns))
        if batch:
            self._checks.require_columns(Task(each.record.task, metadata=each.record.metadata) for each in batch)
        marks = wait_for(self._marks_of_all(batch))
        if self._judging:
            self._judging.add_marks([(each.record, found) for each, found in zip(batch, marks, strict=True)])
        return list(map(_value, marks))

    async def _marks_of_all(self, batch: list[Rollout]) -> list[list[Mark]]:
        return await asyncio.gather(*map(self._marks, batch))

    async def _marks(self, rollout: Rollout) -> list[Mark]:
        if not rollout.is_readable:
            return [Mark("unreadable", True, None, "")]
        # The code check takes the last code that it finds, so the prompt's earlier answers are hidden from it.
        found = [
            await check(rollout.without_earlier_answers if name == "code" else rollout.record)
            for name, check in self._checks.of_correctness.items()
        ]
        return list(filter(None, found))


def _value(marks: list[Mark]) -> float | None:
    # An answer in doubt earns nothing, or a model would learn to avoid a wrong answer by giving none.
    if any(mark.is_unscored and not is_for_the_judge([mark]) for mark in marks):
        return None
    return float(prod(float(not mark.rejects) if mark.score is None else mark.score for mark in marks))
