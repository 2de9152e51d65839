"""`camel-rp compare`: which of two pilot runs is the better one to scale up?"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from heapq import nsmallest
from pathlib import Path
from typing import Any, Self

from camel_rp.checks.plain import PlainRecord
from camel_rp.checks.turns import turns_begun
from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.chat import Chat
from camel_rp.core.errors import UsageError
from camel_rp.core.records import Task
from camel_rp.core.requests import digest
from camel_rp.core.settings.options import declared
from camel_rp.core.settings.validation import checked
from camel_rp.curate.comparison import Comparison, outcome
from camel_rp.curate.curation import examine
from camel_rp.curate.options import CompareOptions
from camel_rp.curate.pilot_report import Pilot, PilotReport
from camel_rp.curate.profile import Profiler
from camel_rp.evaluation.figures import Evaluation
from camel_rp.evaluation.outcomes import is_an_evaluation
from camel_rp.evaluation.pairing import Pairing
from camel_rp.jobs.config import suggestion, with_config
from camel_rp.runner.checking import side_run
from camel_rp.runner.checking.side_run import JUDGE, SideFlow, SideRun
from camel_rp.store.reader import RunReader, Setup
from camel_rp.store.schema import SIDE_RUNS
from camel_rp.store.standings import standings

_NOT_SETTINGS = ("conversations_curated", "folder")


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
    setup: Setup
    settings: Json
    kept: dict[str, str]
    """For the judge: the first kept conversation of each task, or in an evaluation the first that has an answer."""

    @classmethod
    def of(cls, run: RunReader) -> Self:
        ended = {name: each for name, each in standings(run).items() if each.state != "open"}
        profiler, kept, passed = Profiler(), dict[str, str](), 0
        evaluation = Evaluation.read(run) if is_an_evaluation(run) else None
        for record in run.records(briefed=False):
            if evaluation and record.id in ended and record.turns:
                kept.setdefault(digest(record.task), record.id)
            if record.id in ended and ended[record.id].has_passed and turns_begun(record):
                passed += 1
                profiler.add(PlainRecord(record))
                kept.setdefault(digest(record.task), record.id)
        if not ended:
            raise UsageError(f"No conversation of {run.folder} has ended. Run its generate command first.")
        status, judging = run.status(), side_run.cost((run.folder / SIDE_RUNS).glob("judge-*"))
        cost = None if status.cost is None or judging is None else status.cost + judging
        tokens = status.usage.prompt_tokens + status.usage.completion_tokens
        usd, used = [None if amount is None or not passed else amount / passed for amount in (cost, tokens)]
        rate = (evaluation.pass_rate or 0) if evaluation else passed / len(ended)
        pilot = Pilot(
            str(run.folder), len(ended), passed, rate, usd, used, profiler.profile(), status.repairs, evaluation
        )
        setup, checks = run.setup(), run.meta("curation") or {}
        settings = {"flow": setup.flow, **setup.options, **setup.models, "checks": checks}
        return cls(pilot, setup, dict(_flat(settings)), kept)


def compare(first: Path, second: Path, *, progress: bool = True, **keywords: Any) -> PilotReport:
    given, known = with_config(keywords, CompareOptions), declared(CompareOptions)
    for name in keywords.keys() - known.keys():
        raise UsageError(f"compare has no setting {name!r}. {suggestion(name, known)}")
    given = {name: value for name, value in given.items() if name in known}
    options = checked(CompareOptions, given)
    with RunReader(first) as run_a, RunReader(second) as run_b:
        a, b, wins = _Read.of(run_a), _Read.of(run_b), None
        paired = Pairing.of(run_a, run_b) if a.pilot.evaluation and b.pilot.evaluation else None
        if options["judge"] or options["judge_model"]:
            roles = {*a.setup.models, *b.setup.models, *a.setup.casting.get("roles", ())}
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
    return PilotReport(
        a.pilot, b.pilot, _differing(a.settings, b.settings), _differing_prompts(a.setup, b.setup), wins, paired
    )


def _match(run_a: RunReader, id_a: str, run_b: RunReader, id_b: str) -> Task:
    a, b = (PlainRecord(record) for record in (run_a.record(id_a), run_b.record(id_b)) if record)
    return Task(a.record.task, metadata={"edition": f"{a.edition} {b.edition}", "a": a.dialogue, "b": b.dialogue})


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        elif name not in _NOT_SETTINGS:
            yield prefix + name, value


def _differing(a: Mapping[str, Any], b: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    return {name: (a.get(name), b.get(name)) for name in {**a, **b} if a.get(name) != b.get(name)}


def _differing_prompts(a: Setup, b: Setup) -> dict[str, tuple[str, str]]:
    return {name: pair for name, pair in _differing(a.prompts, b.prompts).items() if all(pair)}
