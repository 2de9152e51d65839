"""One curation of a run: filter, judge, write the marks, compare, report."""

from collections.abc import Container, Iterator, Mapping
from heapq import nsmallest
from os import fspath
from pathlib import Path
from typing import Any

from camel_rp.checks import Check, filters
from camel_rp.checks.contamination import benchmark_name, contamination
from camel_rp.checks.plain import PlainRecord
from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.options import declared
from camel_rp.core.records import Record
from camel_rp.core.requests import digest
from camel_rp.core.validation import checked
from camel_rp.curate.comparison import Comparing, Comparison
from camel_rp.curate.judging import Judging, read_rubric
from camel_rp.curate.marking import Marking
from camel_rp.curate.options import CurateOptions, FilterOptions
from camel_rp.curate.profile import Profile
from camel_rp.curate.report import CurationReport
from camel_rp.curate.side_run import SIDE_RUNS, SINGLE_SHOT, SUMMARIZER, SideRun, cost, findings
from camel_rp.runner.blocking import wait_for
from camel_rp.runner.config import suggestion, with_config
from camel_rp.runner.options import Settings
from camel_rp.runner.progress import say
from camel_rp.store.marks import replace_marks
from camel_rp.store.reader import RunReader


def curate(folder: Path, *, progress: bool = True, **keywords: Any) -> CurationReport:
    """Replace the marks of an earlier curation with those of these options."""
    given, known = with_config(keywords, CurateOptions), declared(CurateOptions)
    for name in given.keys() - known.keys():
        raise UsageError(f"Curation has no setting {name!r}. {suggestion(name, known)}")
    options = checked(CurateOptions, given)
    _check_together(options, given)
    if keywords.get("model") and not (options["judge"] or options["compare"]):
        raise UsageError("--model names a judge. Add --judge or --compare, or leave it out.")
    settings = {name: value for name, value in given.items() if name in declared(Settings)}
    with RunReader(folder) as reader:
        return _Curation(reader, options, settings, progress=progress).run()


def _check_together(options: Mapping[str, Any], given: Container[str]) -> None:
    for unit in ("turns", "chars"):
        if (most := options[f"max_{unit}"]) and most < options[f"min_{unit}"]:
            raise UsageError(f"--min-{unit} is above --max-{unit}, so nothing would be kept. Change one of them.")
    if options["stop_reasons"] and options["include_stopped"]:
        raise UsageError("Give either --stop-reason or --include-stopped.")
    if options["rubric"] and not options["judge"]:
        raise UsageError("--rubric is for the judge. Add --judge.")
    if not options["compare"] and ("compare_size" in given or "answer_model" in given):
        raise UsageError("--compare-size and --answer-model are for the comparison. Add --compare.")


def _free_checks(options: CurateOptions) -> Iterator[Check]:
    yield filters.stop_reason(options["stop_reasons"], include_stopped=options["include_stopped"])
    if options["tests"]:
        yield filters.tests(options["tests"])
    yield filters.turns(options["min_turns"], options["max_turns"])
    yield filters.length(options["min_chars"], options["max_chars"])
    if options["decontaminate"]:
        yield contamination(
            [fspath(source) for source in options["decontaminate"]], options["ngram"], options["encoding"], say
        )


def _for_the_card(options: Mapping[str, Any]) -> Json:
    """The filters that were in force, without the paths of this machine."""
    used = {name: options[name] for name in (*declared(FilterOptions), "min_score")}
    used["decontaminate"] = [benchmark_name(fspath(source)) for source in options["decontaminate"]]
    used["similarity"] *= not options["keep_duplicates"]
    used["ngram"] *= bool(options["decontaminate"])
    return {name: value for name, value in used.items() if value}


class _Curation:
    def __init__(self, reader: RunReader, options: CurateOptions, settings: Json, *, progress: bool) -> None:
        """Checks all that the user gave, before a mark is written or a call is made."""
        self._reader, self._options, self._progress = reader, options, progress
        self._side_runs = reader.folder / SIDE_RUNS
        self._judge: Json | None = (reader.meta("curation") or {}).get("judge")
        """The judge whose scores count: the last one that was named."""
        self._judging = _judging(reader, options, settings) if options["judge"] else None
        self._comparing = _comparing(reader, options, settings) if options["compare"] else None
        if options["min_score"] and not (self._judge or self._judging):
            raise UsageError("--min-score needs scores, and this run has not been judged. Add --judge --model NAME.")

    def run(self) -> CurationReport:
        marking, options = Marking(self._reader), self._options
        copies = None if options["keep_duplicates"] else filters.copies(options["similarity"])
        wait_for(marking.check(list(_free_checks(options)), copies))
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
            profile=Profile.of(self._among(kept)),
            scores=marking.scores(),
            comparison=None if compared is None else Comparison.of(compared),
            failed=marking.failed * bool(self._judging) + sum(bool(each.error) for each in compared or []),
            cost=cost(self._side_runs.glob("*")),
        )

    def _among(self, ids: Container[str]) -> Iterator[PlainRecord]:
        return (PlainRecord(record) for record in self._reader.records() if record.id in ids)

    def _run_judge(self, judging: SideRun, marking: Marking) -> None:
        try:
            judging.run(self._among(marking.passed), progress=self._progress)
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
            marking.score(findings(folder), self._options["min_score"])
        used = _for_the_card(self._options) | {"conversations_curated": len(marking.conversations)}
        replace_marks(self._reader.folder, marking.conversations, used | ({"judge": judge} if judge else {}))

    def _run_comparison(self, comparing: SideRun, marking: Marking) -> list[Record]:
        # Drawn before --min-score, which would favour the role play, and by hash, so that a larger draw adds to it.
        drawn = set(nsmallest(self._options["compare_size"], marking.passed.keys() - marking.forks, key=digest))
        comparing.run(self._among(drawn), progress=self._progress)
        editions = {marking.passed[conversation] for conversation in drawn}
        return list({edition: found for edition, found in findings(comparing.folder) if edition in editions}.values())


def _judging(reader: RunReader, options: CurateOptions, settings: Json) -> SideRun:
    return SideRun(
        reader.folder, Judging(own_rubric=read_rubric(options["rubric"]) if options["rubric"] else ""), settings
    )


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


def _described(judging: SideRun) -> Json:
    job = judging.job
    rubric = job.flow.describe()["own_rubric"] or job.prompts.texts["rubric"]
    return {"model": job.models["judge"].model, "rubric": rubric, "folder": judging.folder.name}
