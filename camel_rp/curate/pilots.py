"""`camel-rp compare`: which of two pilot runs is the better one to scale up?"""

from dataclasses import dataclass
from heapq import nsmallest
from pathlib import Path
from typing import Any, Self

from camel_rp.checks.options import wants_a_judge
from camel_rp.checks.plain import PlainRecord
from camel_rp.checks.turns import turns_begun
from camel_rp.core.agent import Agent
from camel_rp.core.chat import Chat
from camel_rp.core.errors import UsageError
from camel_rp.core.records import Task
from camel_rp.core.requests import digest
from camel_rp.core.settings.options import declared
from camel_rp.core.settings.validation import checked
from camel_rp.curate.comparison import Comparison, outcome
from camel_rp.curate.curation import examine
from camel_rp.curate.options import CompareOptions
from camel_rp.curate.pilot_report import Pilot, PilotReport, preference
from camel_rp.curate.profile import Profiler
from camel_rp.evaluation.contrast import Contrast
from camel_rp.evaluation.result import Result
from camel_rp.jobs.config import suggestion, with_config
from camel_rp.runner.checking import side_run
from camel_rp.runner.checking.side_run import JUDGE, SideFlow, SideRun
from camel_rp.store.marks import note
from camel_rp.store.reader import RunReader
from camel_rp.store.standings import standings


class _Versus(SideFlow):
    name = "versus"
    uses = ("versus",)
    most_turns = 2

    def callers(self) -> list[Agent]:
        return [JUDGE]

    async def __call__(self, chat: Chat, task: Task) -> str:
        await chat.say(JUDGE, await outcome(chat, "versus", task.metadata["a"], task.metadata["b"]))
        return "task_done"


@dataclass(frozen=True)
class _Read:
    pilot: Pilot
    kept: dict[str, str]
    """For the judge: the first kept conversation of each task, or in an evaluation the first that has an answer."""

    @classmethod
    def of(cls, run: RunReader, result: Result) -> Self:
        ended = {name: each for name, each in standings(run).items() if each.state != "open"}
        if not ended:
            raise UsageError(f"No conversation of {run.folder} has ended. Run its generate command first.")
        profiler, kept, tally, status = Profiler(), dict[str, str](), result.tally, run.status()
        for record in run.records(briefed=False):
            if result.evaluation and record.id in ended and record.turns:
                kept.setdefault(digest(record.task), record.id)
            if record.id in ended and ended[record.id].has_passed and turns_begun(record):
                profiler.add(PlainRecord(record))
                kept.setdefault(digest(record.task), record.id)
        pilot = Pilot(
            str(run.folder),
            status.done + status.failed,
            tally.kept,
            tally.pass_rate or 0,
            tally.cost_per_kept,
            tally.tokens_per_kept,
            profiler.profile(),
            status.repairs,
            result.evaluation,
        )
        return cls(pilot, kept)


def compare(first: Path, second: Path, *, progress: bool = True, **keywords: Any) -> PilotReport:
    given, known = with_config(keywords, CompareOptions), declared(CompareOptions)
    for name in keywords.keys() - known.keys():
        raise UsageError(f"compare has no setting {name!r}. {suggestion(name, known)}")
    given = {name: value for name, value in given.items() if name in known}
    options = checked(CompareOptions, given)
    with RunReader(first) as run_a, RunReader(second) as run_b:
        contrast = Contrast.of(run_a, run_b)
        a, b, wins = _Read.of(run_a, contrast.a), _Read.of(run_b, contrast.b), None
        if wants_a_judge(options):
            roles = {*run_a.setup().models, *run_b.setup().models, *run_a.setup().casting.get("roles", ())}
            judging = SideRun(first, _Versus(), side_run.side_settings(given, other_roles=roles))
            # By hash, so that a larger draw adds to a smaller one.
            shared = nsmallest(options["compare_size"], a.kept.keys() & b.kept.keys())
            if not shared:
                raise UsageError("The runs have no task that both kept, so a judge has nothing to compare.")
            tasks = [_match(run_a, a.kept[task], run_b, b.kept[task]) for task in shared]
            examine(judging, tasks, progress=progress)
            editions = {task.metadata["edition"] for task in tasks}
            findings = [found for edition, found in side_run.findings(judging.folder) if edition in editions]
            wins = Comparison.of(findings)
            note(first, contrast.verdict_name, preference(wins))
    conclusions = list(contrast.conclusions())
    return PilotReport(a.pilot, b.pilot, contrast.settings, contrast.prompts, wins, contrast.paired, conclusions)


def _match(run_a: RunReader, id_a: str, run_b: RunReader, id_b: str) -> Task:
    a, b = (PlainRecord(record) for record in (run_a.record(id_a), run_b.record(id_b)) if record)
    return Task(a.record.task, metadata={"edition": f"{a.edition} {b.edition}", "a": a.dialogue, "b": b.dialogue})
