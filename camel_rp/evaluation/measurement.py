"""An evaluation is `generate` with these defaults."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from camel_rp.checks.options import wants_a_judge
from camel_rp.core.backend import Json
from camel_rp.core.errors import Error, UsageError
from camel_rp.core.records import Task
from camel_rp.core.settings.options import declared
from camel_rp.core.settings.validation import checked
from camel_rp.evaluation import wording
from camel_rp.evaluation.figures import OF_THE_RECORD, Evaluation
from camel_rp.evaluation.options import NOT_FOR_A_MEASUREMENT, EvaluateOptions, ReportOptions
from camel_rp.flows.choosing import FlowLike, as_flow
from camel_rp.jobs.config import with_config
from camel_rp.jobs.continuations import is_a_run
from camel_rp.jobs.job import Job
from camel_rp.jobs.reruns import EarlierRun
from camel_rp.runner.checking.plan import PASSING_SCORE, CheckPlan
from camel_rp.runner.launch import run_job
from camel_rp.runner.runner import Interaction
from camel_rp.sources.files import expanded
from camel_rp.sources.taskfile.values import column_name
from camel_rp.store.reader import RunReader
from camel_rp.store.tally import begun
from camel_rp.text.terminal import say


class BelowTheBar(Error):
    """The pass rate is under `fail_under`."""

    def __init__(self, message: str, evaluation: Evaluation) -> None:
        super().__init__(message)
        self.evaluation = evaluation


@dataclass(frozen=True)
class Measurement:
    job: Job
    tasks: Iterable[Task]
    plan: CheckPlan
    wanted: ReportOptions

    @classmethod
    def prepare(cls, flow_like: FlowLike, source: Any, folder: Path | None, keywords: Mapping[str, Any]) -> Self:
        given = with_config(keywords, EvaluateOptions)
        for name in (name for name in NOT_FOR_A_MEASUREMENT if given.get(name)):
            raise UsageError(f"An evaluation {NOT_FOR_A_MEASUREMENT[name]}. Leave out --{name.replace('_', '-')}.")
        wanted = checked(ReportOptions, {name: given[name] for name in declared(ReportOptions) if name in given})
        given = {n: value for n, value in given.items() if n not in (*wanted, "flow", "out", "dry_run")}
        earlier = EarlierRun(expanded(source), folder) if is_a_run(source) and not given.get("extend") else None
        if earlier:
            flow_like, given = flow_like or earlier.flow, earlier.under(given)
        flow = as_flow(flow_like, given)
        if "evaluation" not in flow.options:
            raise UsageError(
                f"evaluate measures the assistant of a role play, and the {flow.name} flow has none. Choose roleplay,"
                " natural, code or qa. To measure an agent of your own, add --assistant-function."
            )
        defaults = _for_the_judge(given, flow.options)
        plan, rest = CheckPlan.of(given | defaults, folder or Path())
        plan = replace(plan, wants_every_need="min_score" in defaults)
        job = Job.prepare(flow_like, rest | {"evaluation": True})
        tasks = earlier.tasks(job.flow) if earlier else job.read(source, folder)
        return cls(job, _with_columns(tasks, wanted["by"]), plan, wanted)

    async def take(self, folder: Path, interaction: Interaction) -> Evaluation:
        before = _steps_in(folder)
        await run_job(self.job, self.tasks, folder, interaction, self.plan)
        if before and _steps_in(folder) == before:
            say(f"The answers are those that {folder} already had. To measure a changed assistant, name a new --out.")
        if not (self.plan.judges or self.plan.checks.of_correctness):
            say("No check was named, so only a flawed answer fails. Add --judge-model NAME, or a check of your own.")
        with RunReader(folder) as run:
            found = Evaluation.read(run, self.wanted["by"])
        if (bar := self.wanted["fail_under"]) is not None and (found.pass_rate is None or found.pass_rate < bar):
            raise BelowTheBar(f"The pass rate is {wording.rate(found)}. It falls short of --fail-under {bar:g}.", found)
        return found


def _steps_in(folder: Path) -> int:
    return sum(run.totals()["run", "steps"] for run in begun([folder]))


def _for_the_judge(given: Mapping[str, Any], of_the_flow: Mapping[str, Any]) -> Json:
    """The judge's default rubrics and score. With only a column of answers it has none, and just settles doubts."""
    if not wants_a_judge(given):
        return {}
    if given.get("answer_column") and not (given.get("rubric") or given.get("needs_column")):
        return {}
    has_system = of_the_flow["system"] or of_the_flow["system_column"]
    defaults = {"rubric": ["needs", "policy"] if has_system else ["needs"], "min_score": PASSING_SCORE}
    return {name: value for name, value in defaults.items() if not given.get(name)}


def _with_columns(tasks: Iterable[Task], columns: Sequence[str]) -> Iterator[Task]:
    """Raises after the last, and so before any call, if none has one of the columns."""
    seen = dict.fromkeys(OF_THE_RECORD)
    for task in tasks:
        seen |= dict.fromkeys(map(column_name, task.metadata))
        yield task
    for column in (column for column in columns if column_name(column) not in seen):
        raise UsageError(f"--by names {column!r}, which no task has. Choose from: {', '.join(seen)}.")
