"""The checks and the target that `generate` was given."""

import inspect
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from camel_rp.checks.chosen import Checks
from camel_rp.checks.options import wants_a_judge
from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.requests import digest
from camel_rp.core.settings.options import declared
from camel_rp.core.settings.validation import checked
from camel_rp.jobs.job import Job
from camel_rp.jobs.options import CheckingOptions
from camel_rp.runner.checking.in_force import InForce, turned_on
from camel_rp.runner.checking.judging import described, judgings, settling
from camel_rp.runner.checking.side_run import SideRun, side_settings
from camel_rp.sources.files import expanded
from camel_rp.text.terminal import say
from camel_rp.tools.options import ExecutionOptions

_ATTEMPTS_FOR_A_TARGET = 3
PASSING_SCORE = 7
"""The default --min-score. Under the shipped rubric, a lower score means a real error."""


@dataclass(frozen=True)
class CheckPlan:
    options: CheckingOptions
    checks: Checks
    judges: dict[str, SideRun]
    """By the name of the rubric."""
    settling: SideRun | None
    """The judge of answers that are in doubt."""
    wants_every_need: bool = False
    """Whether one need that is not met fails a conversation, whatever its score."""

    @classmethod
    def split_off(cls, given: Mapping[str, Any], folder: Path) -> tuple[Self | None, Json]:
        """The plan, if any check is asked for, and the options that are left for the job."""
        options, rest = _split(given)
        ours, shared = declared(CheckingOptions), declared(ExecutionOptions)
        is_unasked = all(value == ours[name].option.default for name, value in options.items() if name not in shared)
        return (None, rest) if is_unasked else cls.of(given, folder)

    @classmethod
    def of(cls, given: Mapping[str, Any], folder: Path) -> tuple[Self, Json]:
        options, rest = _split(given)
        options["keep_duplicates"] |= not (options["target"] or "similarity" in given)
        if options["target"] and wants_a_judge(options) and not options["min_score"]:
            options["min_score"] = PASSING_SCORE
            say(f"The target counts what the judge scores {PASSING_SCORE} or more. --min-score changes that.")
        checks = Checks({**options, "encoding": given.get("encoding", "utf-8")}, say)
        settings = side_settings(given, other_roles=given.get("roles", ()), has_speakers=True)
        judges = judgings(folder, options, settings)
        if options["min_score"] and not judges:
            raise UsageError("--min-score needs a judge. Add --judge-model NAME.")
        return cls(options, checks, judges, settling(folder, options, settings)), rest

    @property
    def side_runs(self) -> list[SideRun]:
        return [*self.judges.values(), *filter(None, [self.settling])]

    @property
    def attempts(self) -> int:
        return self.options["attempts"] or (_ATTEMPTS_FOR_A_TARGET if self.options["target"] else 1)

    @property
    def in_force(self) -> InForce:
        marks = list(dict.fromkeys([*turned_on(self.options), *self.checks.of_correctness]))
        benchmarks = {each.fingerprint: each.name for each in self.checks.benchmarks}
        return InForce(marks, [], benchmarks, self.options["min_score"], self.options["keep_unscored"])

    def told_to(self, job: Job) -> Job:
        """The job, knowing the columns by which its results are checked."""
        return replace(job, checked={name.removesuffix("_column"): each for name, each in self.checks.columns.items()})

    def described(self) -> Json:
        judge = {"judge": described(self.judges, self.settling, self.options["needs_column"])} if self.judges else {}
        return self.checks.described() | judge | ({"every_need": True} if self.wants_every_need else {})

    @property
    def key(self) -> str:
        """A hash of the checks. Stored marks are reused for as long as it stays the same."""
        limits = [self.options.get(name) for name in declared(ExecutionOptions)] * self.options["run_code"]
        files = list(map(expanded, self.options["decontaminate"]))
        sizes = [file.stat().st_size for file in files if file.is_file()]
        return digest(self.described(), limits, sizes, list(map(_source_of, self.checks.functions)))


def _split(given: Mapping[str, Any]) -> tuple[CheckingOptions, Json]:
    ours, shared = declared(CheckingOptions), declared(ExecutionOptions)
    options = checked(CheckingOptions, {name: value for name, value in given.items() if name in ours})
    # A flow that runs code needs the execution limits too, so the job keeps them.
    left = set() if options["run_code"] and not given.get("execute") else shared.keys()
    rest = {name: value for name, value in given.items() if name not in ours or name in left}
    return options, rest


def _source_of(function: Any) -> str:
    """Text that changes when a user's function does: its module's source, and the plain values that it holds."""
    cells = [cell.cell_contents for cell in getattr(function, "__closure__", None) or ()]
    held = [*cells, *getattr(function, "args", ()), *getattr(function, "keywords", {}).values()]
    held += getattr(function, "__defaults__", None) or ()
    held += getattr(getattr(function, "__self__", function), "__dict__", {}).values()
    values = ascii(_plain_values(held))
    function = getattr(function, "func", function)
    for code in (inspect.getmodule(function), function, type(function)):
        with suppress(OSError, TypeError):
            line = getattr(getattr(function, "__code__", None), "co_firstlineno", 0)
            return f"{values} {line} {inspect.getsource(code)!a}"  # type: ignore[arg-type]
    compiled = getattr(function, "__code__", None)
    plain = [each for each in compiled.co_consts if not inspect.iscode(each)] if compiled else []
    return ascii((values, plain, compiled and (compiled.co_code, compiled.co_names)))


def _plain_values(values: Iterable[Any], depth: int = 3) -> list[Any]:
    """The strings, numbers and patterns among the values. Other objects print differently at each start."""
    found: list[Any] = []
    for value in values:
        if isinstance(value, str | int | float | re.Pattern):
            found.append(value)
        elif depth and isinstance(value, list | tuple | set | frozenset | dict):
            found.append(
                sorted(map(ascii, _plain_values(value.items() if isinstance(value, dict) else value, depth - 1)))
            )
    return found
