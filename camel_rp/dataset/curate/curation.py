"""One curation of a run: filter, judge, write the marks, compare, report."""

from heapq import nsmallest
from pathlib import Path

from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.records import Record
from camel_rp.core.requests import digest
from camel_rp.dataset.curate.comparison import Comparing, Comparison
from camel_rp.dataset.curate.filters import Filters
from camel_rp.dataset.curate.judge import Judging, Score, read_rubric
from camel_rp.dataset.curate.marking import Marking
from camel_rp.dataset.curate.options import CurateOptions
from camel_rp.dataset.curate.profile import Profile
from camel_rp.dataset.curate.report import CurationReport
from camel_rp.dataset.curate.sample import samples
from camel_rp.dataset.curate.side_run import SIDE_RUNS, SINGLE_SHOT, SUMMARIZER, SideRun, cost, findings
from camel_rp.store.marks import replace_marks
from camel_rp.store.reader import RunReader


class Curation:
    def __init__(self, reader: RunReader, options: CurateOptions, settings: Json, *, progress: bool) -> None:
        """Checks all that the user gave, before a mark is written or a call is made."""
        self._reader, self._options, self._progress = reader, options, progress
        self._side_runs = reader.folder / SIDE_RUNS
        self._judge: Json | None = (reader.meta("curation") or {}).get("judge")
        """Whose scores count: the last one that was named."""
        self._judging = _judging(reader, options, settings) if options.judge else None
        self._comparing = _comparing(reader, options, settings) if options.compare else None
        if options.min_score and not (self._judge or self._judging):
            raise UsageError("--min-score needs scores, and this run has not been judged. Add --judge --model NAME.")

    def run(self) -> CurationReport:
        marking = Marking(self._reader, Filters(self._options))
        if self._judging:
            self._run_judge(self._judging, marking)
        else:
            self._write(marking)
        compared = self._run_comparison(self._comparing, marking) if self._comparing else None
        kept = marking.kept()
        return CurationReport(
            len(marking.conversations),
            len(kept),
            *marking.rejected(),
            profile=Profile.of(samples(self._reader, kept)),
            scores=marking.scores(),
            comparison=None if compared is None else Comparison.of(compared),
            failed=marking.count_failed() * bool(self._judging) + sum(bool(each.error) for each in compared or []),
            cost=cost(self._side_runs.glob("*")),
        )

    def _run_judge(self, judging: SideRun, marking: Marking) -> None:
        try:
            judging.run(samples(self._reader, marking.passed), progress=self._progress)
        except UsageError:
            raise  # A mistyped model or key leaves the marks as they were.
        except BaseException:
            self._write(marking, judging)
            raise
        self._write(marking, judging)

    def _write(self, marking: Marking, judging: SideRun | None = None) -> None:
        judge = _described(judging) if judging else self._judge
        if judge:
            folder = self._side_runs / Path(judge["folder"]).name
            marking.score({edition: Score.of(found) for edition, found in findings(folder)}, self._options.min_score)
        filters = self._options.described() | {"conversations_curated": len(marking.conversations)}
        replace_marks(self._reader.folder, marking.conversations, filters | ({"judge": judge} if judge else {}))

    def _run_comparison(self, comparing: SideRun, marking: Marking) -> list[Record]:
        # Drawn before --min-score, which would favour the role play, and by hash, so that a larger draw adds to it.
        drawn = set(nsmallest(self._options.compare_size, marking.passed.keys() - marking.forks, key=digest))
        comparing.run(samples(self._reader, drawn), progress=self._progress)
        editions = {marking.passed[conversation] for conversation in drawn}
        return list({edition: found for edition, found in findings(comparing.folder) if edition in editions}.values())


def _judging(reader: RunReader, options: CurateOptions, settings: Json) -> SideRun:
    return SideRun(reader.folder, Judging(own_rubric=read_rubric(options.rubric) if options.rubric else ""), settings)


def _comparing(reader: RunReader, options: CurateOptions, settings: Json) -> SideRun:
    """Both answers come from the model that solved the tasks, so that only the method differs."""
    models = reader.setup().models
    solver = options.answer_model or (models.get("assistant") or next(iter(models.values()), {})).get("model")
    roles = settings.get("roles", {})
    if solver and isinstance(roles, dict):
        for seat in (SUMMARIZER.name, SINGLE_SHOT.name):
            if isinstance(given := roles.get(seat, {}), dict):
                roles = roles | {seat: {"model": solver} | given}
    return SideRun(reader.folder, Comparing(), settings | {"roles": roles})


def _described(judging: SideRun) -> Json:
    job = judging.job
    rubric = job.flow.describe()["own_rubric"] or job.prompts.texts["rubric"]
    return {"model": job.models["judge"].model, "rubric": rubric, "folder": judging.folder.name}
