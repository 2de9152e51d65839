"""From a user's options to the checks that need no model."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from camel_rp.checks import filters
from camel_rp.checks.answers.check import AnswerCheck, is_for_the_judge
from camel_rp.checks.calls import calls
from camel_rp.checks.check import Check
from camel_rp.checks.code.check import code
from camel_rp.checks.contamination import Benchmark, contamination
from camel_rp.checks.options import CheckOptions, wants_a_judge
from camel_rp.checks.own import keep_if
from camel_rp.checks.turns import guards
from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.journal import Step
from camel_rp.core.marks import FLAWED, Mark, at_turn
from camel_rp.core.records import Record, Task
from camel_rp.core.settings.options import declared
from camel_rp.flows.own_code import code_name, functions
from camel_rp.sources.taskfile.checklists import needs_in
from camel_rp.sources.taskfile.values import column_name
from camel_rp.tools.execution import Limits
from camel_rp.tools.options import ExecutionOptions

_RAISED_SHOWN = 3


class Checks:
    def __init__(self, options: Mapping[str, Any], say: Callable[[str], None]) -> None:
        """`options` are `CheckOptions`, with the `encoding` of files, and perhaps the filters that only curate has."""
        _check_together(options)
        self._options, self._say = options, say
        self.functions = functions(options["keep_if"])
        self._ending = filters.stop_reason(
            options["stop_reasons"], include_stopped=bool(options.get("include_stopped"))
        )
        self._filters = list(self._chosen_filters())
        sources = map(os.fspath, options["decontaminate"])
        self.benchmarks = [Benchmark(source, options["ngram"], options["encoding"], say) for source in sources]
        self.answer = AnswerCheck(options["answer_column"]) if options["answer_column"] else None
        self.has_judge = wants_a_judge(options)
        """Whether an answer in doubt goes on to a judge."""
        self.of_correctness = dict(self._chosen_of_correctness())
        """By the name of their mark."""
        self._unscored = 0

    @property
    def columns(self) -> dict[str, str]:
        """The columns that the checks read, by option."""
        names = ("answer_column", "calls_column", "tests_column", "needs_column")
        return {name: self._options[name] for name in names if self._options[name]}

    @property
    def needs_briefings(self) -> bool:
        """Whether a check may read a record's system prompts, tools or passages."""
        return bool(self.functions or self.benchmarks or self._options.get("guards"))

    async def marks(self, record: Record, steps_of: Callable[[str], list[Step]]) -> list[Mark]:
        """The marks of the first filter to object, of the benchmarks, and of each check of correctness."""
        if not record.completed and (mark := await self._ending(record)):
            return [mark]
        if record.is_all_flawed and not record.evaluated:
            return [Mark(FLAWED, True, None, f"Its first answer is no training target: {record.flaw}.")]
        record, marks = record.as_checked(), []
        for check in (self._ending, *self._filters):
            if mark := await check(record):
                marks.append(mark)
                break
        if self.benchmarks and (mark := contamination(self.benchmarks, record, steps_of(record.id))):
            marks.append(mark)
        for check in self.of_correctness.values():
            if mark := await check(record):
                marks.append(mark)
                self._report(record, mark)
        if record.flaw:
            marks.append(Mark(FLAWED, True, None, at_turn(record.flawed_turn, f"It has a flaw: {record.flaw}.")))
        return marks

    def with_their_columns(self, tasks: Iterable[Task]) -> Iterator[Task]:
        """The tasks. Raises after the last if none had a column that a check names."""
        missing = self.columns
        seen: dict[str, None] = {}
        for task in tasks:
            if missing:
                seen |= dict.fromkeys(task.metadata)
                present = set(map(column_name, task.metadata))
                missing = {option: name for option, name in missing.items() if column_name(name) not in present}
            if self.answer:
                self.answer.look_at(task)
            needs_in(task, self._options["needs_column"])  # A cell that is no list is reported before any call.
            yield task
        for option, column in missing.items():
            others = f"Their other columns are: {', '.join(seen)}." if seen else "Add it to the task file."
            raise UsageError(f"--{option.replace('_', '-')} names {column!r}, which no task has. {others}")

    def require_columns(self, tasks: Iterable[Task]) -> None:
        deque(self.with_their_columns(tasks), maxlen=0)

    def described(self) -> Json:
        """The checks in force, for the dataset card, without the paths of this machine."""
        options = self._options
        names = [name for name in declared(CheckOptions) if name not in declared(ExecutionOptions)]
        used: Json = {name: options.get(name) for name in (*names, "include_stopped", "max_turns", "guards")}
        used |= {"judge": None, "judge_model": None, "rubric": None, "keep_if": list(map(code_name, self.functions))}
        used["decontaminate"] = [benchmark.name for benchmark in self.benchmarks]
        used["similarity"] *= not options["keep_duplicates"]
        used["ngram"] *= bool(options["decontaminate"])
        return {name: value for name, value in used.items() if value}

    def _chosen_filters(self) -> Iterator[Check]:
        options = self._options
        yield filters.tests(options["tests"] or ("passed", "not_run"))
        yield filters.turns(options["min_turns"], options.get("max_turns"))
        if options["min_chars"] or options["max_chars"]:
            yield filters.length(options["min_chars"], options["max_chars"])
        if options.get("guards"):
            yield guards

    def _chosen_of_correctness(self) -> Iterator[tuple[str, Check]]:
        options, names = self._options, [f"keep_if:{code_name(function)}" for function in self.functions]
        for place, (name, function) in enumerate(zip(names, self.functions, strict=True)):
            if not callable(function):
                raise UsageError(f"--keep-if takes a function of a record, which {function!r:.60} is not.")
            unique = f"{name}:{place + 1}" if names.count(name) > 1 else name
            yield unique, keep_if(function, unique)
        if self.answer:
            yield "answer", self.answer
        if options["calls_column"]:
            yield "calls", calls(options["calls_column"])
        if options["run_code"]:
            limits = Limits.of(options)
            limits.require()
            yield "code", code(options["tests_column"], limits)

    def _report(self, record: Record, mark: Mark) -> None:
        if self.has_judge and is_for_the_judge([mark]):
            return
        self._unscored += mark.is_unscored
        if mark.is_unscored and self._unscored <= _RAISED_SHOWN:
            more = " Any more are only marked." * (self._unscored == _RAISED_SHOWN)
            self._say(f"{mark.name} could not check {record.id}, which is left out ({mark.reason}).{more}")


def _check_together(options: Mapping[str, Any]) -> None:
    for unit in ("turns", "chars"):
        if (most := options.get(f"max_{unit}")) and most < options[f"min_{unit}"]:
            raise UsageError(f"--min-{unit} is above --max-{unit}, so nothing would be kept. Change one of them.")
    if options["stop_reasons"] and options.get("include_stopped"):
        raise UsageError("Give either --stop-reason or --include-stopped.")
    if options["tests_column"] and not options["run_code"]:
        raise UsageError("--tests-column would run a model's code on this machine. Add --run-code to allow that.")
    if options["rubric"] and not wants_a_judge(options):
        raise UsageError("--rubric is for the judge. Add --judge-model NAME.")
