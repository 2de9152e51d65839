"""One curation of a run: filter, judge, write the marks, compare, report."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import partial
from heapq import nsmallest
from itertools import chain
from pathlib import Path
from typing import Any

from camel_rp.checks.chosen import Checks
from camel_rp.checks.copies import Copies
from camel_rp.checks.judge import Assess, Finding, judge
from camel_rp.checks.options import wants_a_judge
from camel_rp.checks.plain import PlainRecord
from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.records import Record, Task
from camel_rp.core.requests import digest
from camel_rp.core.settings.options import declared
from camel_rp.core.settings.validation import checked
from camel_rp.curate.best import Best
from camel_rp.curate.comparison import Comparing, Comparison
from camel_rp.curate.embedding import embedder
from camel_rp.curate.lasting import EarlierChecks, LastingMarks
from camel_rp.curate.marking import Marking
from camel_rp.curate.options import CurateOptions
from camel_rp.curate.report import CurationReport
from camel_rp.evaluation.outcomes import is_an_evaluation
from camel_rp.jobs.config import suggestion, with_config
from camel_rp.runner.blocking import wait_for
from camel_rp.runner.checking import side_run
from camel_rp.runner.checking.in_force import turned_on
from camel_rp.runner.checking.judging import (
    assessment_in,
    described,
    judgings,
    rubrics_in,
    settling,
    task_to_judge,
    task_to_settle,
)
from camel_rp.runner.checking.side_run import SINGLE_SHOT, SUMMARIZER, SideRun
from camel_rp.runner.launch import run_job
from camel_rp.runner.pool import rarer_collections
from camel_rp.runner.progress import about_failures, money
from camel_rp.runner.runner import Interaction
from camel_rp.store.marks import key_of_checks, left_out, mark_by_hand, replace_marks
from camel_rp.store.reader import RunReader
from camel_rp.store.schema import SIDE_RUNS
from camel_rp.text.strings import storable
from camel_rp.text.terminal import say


def curate(folders: Iterable[Path], *, progress: bool = True, **keywords: Any) -> Iterator[CurationReport]:
    """Mark each run with these options, and with the checks that are in force. Of copies, the first run's is kept."""
    given, known = with_config(keywords, CurateOptions), declared(CurateOptions)
    given = {
        name: value
        for name, value in given.items()
        if name in keywords or name not in ("flow", "out", "dry_run", "lift")
    }
    for name in given.keys() - known.keys():
        raise UsageError(f"Curation has no setting {name!r}. {suggestion(name, known)}")
    options = checked(CurateOptions, given)
    if not options["compare"] and ("compare_size" in given or "answer_model" in given):
        raise UsageError("--compare-size and --answer-model are for the comparison. Add --against-one-reply.")
    if keywords.get("model") and not (wants_a_judge(options) or options["compare"]):
        raise UsageError("--model names a judge. Add --judge or --against-one-reply, or leave it out.")
    if keywords.get("needs_column") and not wants_a_judge(options):
        raise UsageError("--needs-column is for the judge. Add --judge-model NAME.")
    if keywords.get("embedding_model") and not options["best"]:
        raise UsageError("--embedding-model is for picking the best. Add --best N, or leave it out.")
    copies = None if options["keep_duplicates"] else Copies(options["similarity"])
    with ExitStack() as stack:
        readers = [stack.enter_context(RunReader(folder)) for folder in folders]
        curations = [
            _Curation(reader, given, [_name_of(each) for each in readers if each is not reader], progress=progress)
            for reader in readers
        ]
        for curation in curations:
            yield curation.run(copies)


def examine(side: SideRun, tasks: Iterable[Task], *, progress: bool) -> None:
    """Run the side run for those tasks that it has no finding on."""
    rest = iter(tasks)
    if not (first := next(rest, None)):
        return
    job, elsewhere = side.job, side_run.spent(path for path in side.folder.parent.glob("*") if path != side.folder)
    if job.settings["budget"] is not None and elsewhere:
        left = max(job.settings["budget"] - elsewhere, 0)
        say(f"Other judging in {side.folder.parent} has cost {money(elsewhere)}, which leaves {money(left)}.")
        job = replace(job, settings=job.settings | {"budget": left})
    wait_for(run_job(job, chain([first], rest), side.folder, Interaction(progress)))


def _name_of(reader: RunReader) -> str:
    return storable(reader.folder.resolve().name)


class _Curation:
    def __init__(self, reader: RunReader, given: Json, other_runs: list[str], *, progress: bool) -> None:
        """Checks all that the user gave, before a mark is written or a call is made."""
        if is_an_evaluation(reader):
            raise UsageError(
                f"{reader.folder} is an evaluation, and curating it would change its pass rate. Give the checks to its"
                " evaluate command instead, which checks the stored conversations anew."
            )
        asked = checked(CurateOptions, given)
        earlier = EarlierChecks(reader, asked["lift"])
        # An earlier check stays on, even if it is now given as off. Only --lift removes it.
        carried = {name: value for name, value in earlier.settings().items() if not asked.get(name)}
        if asked["min_score"] and not earlier.in_force.keep_unscored:
            carried.pop("keep_unscored", None)
        options = checked(CurateOptions, given | carried)
        self._reader, self._options, self._progress = reader, options, progress
        self._side_runs = reader.folder / SIDE_RUNS
        self._checks = Checks(options, say)
        if key_of_checks(reader) and reader.status().running:
            raise UsageError(
                f"generate is checking the conversations of {reader.folder} now. Curate once it has ended."
            )
        if self._checks.columns:
            self._checks.require_columns(reader.tasks())
        self._in_force, self._used = earlier.with_those_of(self._checks)
        self._lasting = LastingMarks(
            reader, earlier.in_force, self._checks, None if options["keep_duplicates"] else other_runs
        )
        self._staying = [*self._lasting.names, *turned_on(carried)]
        setup = reader.setup()
        settings = side_run.side_settings(given, other_roles={*setup.models, *setup.casting.get("roles", ())})
        self._judges = judgings(reader.folder, options, settings)
        self._settling = settling(reader.folder, options, settings)
        self._judge: Json | None = (
            described(self._judges, self._settling, options["needs_column"])
            if self._judges
            else (reader.meta("curation") or {}).get("judge")
        )
        """The judge whose scores count: the last one that was named."""
        self._checks.has_judge = "answers" in (self._judge or {})
        self._comparing = _comparing(reader, options, settings) if options["compare"] else None
        self._errors: list[str] = []
        embed = embedder(reader.folder, options, settings)
        self._best = Best(reader, options["best"], options["by"], embed) if options["best"] or options["by"] else None
        if options["min_score"] and not self._judge:
            raise UsageError("--min-score needs scores, and this run has not been judged. Add --judge-model NAME.")

    def run(self, copies: Copies | None) -> CurationReport:
        if self._staying:
            say(f"Earlier checks stay in force: {', '.join(self._staying)}. --lift NAME takes one back.")
        check = copies.check_for(_name_of(self._reader), self._reader.transcript) if copies else None
        marking = Marking(self._reader, self._lasting, check, self._best)
        with rarer_collections():
            wait_for(marking.check(self._checks, is_last=not self._judge))
        try:
            self._settle_answers(marking)
            for judging, rubric in zip(self._judges.values(), rubrics_in(self._judge or {}), strict=False):
                tasks = map(partial(task_to_judge, rubric), marking.among(marking.passed))
                examine(judging, tasks, progress=self._progress)
        except UsageError:
            raise  # A mistyped model or key leaves the marks as they were.
        except BaseException:
            if not self._options["best"]:  # Do not pick the best from half of the scores.
                self._write(marking)
            raise
        self._write(marking)
        compared = self._run_comparison(self._comparing, marking) if self._comparing else None
        rejected, examples = marking.rejected()
        errors = self._errors * bool(self._judges) + [each.error for each in compared or [] if each.error]
        return CurationReport(
            len(marking.conversations),
            len(marking.conversations) - sum(rejected.values()),
            rejected,
            examples,
            profile=marking.profiler.profile(),
            scores=marking.scores(),
            comparison=None if compared is None else Comparison.of(compared),
            failed=len(errors),
            failures=about_failures(errors),
            cost=side_run.cost(self._side_runs.glob("*")),
            groups=self._best.groups if self._best else [],
        )

    def _settle_answers(self, marking: Marking) -> None:
        if not (self._checks.answer and self._judge and (folder := self._judge.get("answers"))):
            return
        task_of = partial(task_to_settle, self._checks.answer)
        try:
            if self._settling:
                examine(self._settling, map(task_of, marking.among(marking.in_doubt)), progress=self._progress)
        finally:  # The verdicts so far count, also when the budget has run out.
            wait_for(marking.settle(self._stored_assessments(folder, task_of)))

    def _write(self, marking: Marking) -> None:
        used = self._used | {"conversations_curated": len(marking.conversations)}
        if self._judge:
            stored = {
                each.get("name", ""): self._stored_assessments(each["folder"], partial(task_to_judge, each))
                for each in rubrics_in(self._judge)
            }
            wait_for(
                marking.score(judge(stored, self._options["min_score"], keep_unscored=self._options["keep_unscored"]))
            )
            used["judge"] = self._judge
        used |= {name: value for name, value in self._options.items() if name in ("best", "by") and value}
        with rarer_collections():
            marking.pick()
        kept_again = marking.kept_again(left_out(self._reader))
        for conversation in marking.overruled:
            mark_by_hand(self._reader.folder, conversation, None)
        replace_marks(self._reader.folder, list(marking.conversations.values()), used, asdict(self._in_force))
        if kept_again:
            counts = ", ".join(f"{count:,} {name}" for name, count in kept_again.most_common())
            say(f"These were left out before, and are kept now: {counts}.")

    def _stored_assessments(self, folder: str, task_of: Callable[[PlainRecord], Task]) -> Assess:
        findings = side_run.findings(self._side_runs / Path(folder).name)
        found = {edition: (assessment_in(finding), finding.error) for edition, finding in findings}

        async def assess(record: Record) -> Finding | str:
            edition = task_of(PlainRecord(record)).metadata["edition"]
            assessment, error = found.get(edition, ("not judged yet", ""))
            self._errors += [error] * bool(error)
            return assessment

        return assess

    def _run_comparison(self, comparing: SideRun, marking: Marking) -> list[Record]:
        # The sample ignores --min-score, which would favour the role play. It goes by hash, so a larger one extends it.
        drawn = set(nsmallest(self._options["compare_size"], marking.passed - marking.forks, key=digest))
        tasks = list(map(side_run.task_about, marking.among(drawn)))
        examine(comparing, tasks, progress=self._progress)
        editions = {task.metadata["edition"] for task in tasks}
        findings = side_run.findings(comparing.folder)
        return list({edition: found for edition, found in findings if edition in editions}.values())


def _comparing(reader: RunReader, options: CurateOptions, settings: Json) -> SideRun:
    """Both answers come from the model that solved the tasks, so that only the method differs."""
    models = reader.setup().models
    solver = options["answer_model"] or (models.get("assistant") or next(iter(models.values()), {})).get("model")
    roles = settings.get("roles", {})
    if solver and isinstance(roles, dict):
        for seat in (SUMMARIZER.name, SINGLE_SHOT.name):
            if isinstance(given := roles.get(seat, {}), dict):
                roles = roles | {seat: {"model": solver} | given}
    return SideRun(reader.folder, Comparing(), settings | {"roles": roles})
