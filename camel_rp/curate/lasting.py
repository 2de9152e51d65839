"""What earlier checks found. A curation that does not name such a check leaves its verdicts standing."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from camel_rp.checks import copies
from camel_rp.checks.chosen import Checks
from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.marks import CONTAMINATED, JUDGE_MARK, Mark
from camel_rp.core.records import Record
from camel_rp.runner.checking.in_force import OPTIONS, InForce, turned_on
from camel_rp.store.marks import STALE, SURPLUS, UNCHECKED, UNCURATED, marks_named, version_of, versions
from camel_rp.store.reader import RunReader

_FREE_TO_RUN = ("guards", "tests", JUDGE_MARK)
"""These need no file, code or call, so each curation runs them again. The marks of the others are carried over."""


class EarlierChecks:
    """The checks in force, without those that the user lifts."""

    def __init__(self, reader: RunReader, lift: Sequence[str]) -> None:
        found, self._used = InForce.of(reader), reader.meta("curation") or {}
        for name in lift:
            if name not in {*OPTIONS, *found.marks, "keep_if"}:
                known = ", ".join(dict.fromkeys([*found.marks, *OPTIONS, "keep_if"]))
                raise UsageError(
                    f"--lift takes the name of a check's mark, which {name!r} is not. Give one of: {known}."
                )
        marks = [name for name in found.marks if name not in lift and name.partition(":")[0] not in lift]
        self.in_force = InForce(
            marks,
            [name for name in found.by_curate if name in marks],
            found.benchmarks if CONTAMINATED in marks else {},
            *((found.min_score, found.keep_unscored) if JUDGE_MARK in marks else ()),
        )

    def settings(self, marks: Collection[str] = _FREE_TO_RUN) -> Json:
        """The options with which these were last run."""
        names = [name for mark in marks if mark in self.in_force.marks for name in OPTIONS.get(mark, ())]
        return {name: self._used[name] for name in names if name in self._used}

    def with_those_of(self, checks: Checks) -> tuple[InForce, Json]:
        """What is in force after a curation with these checks, and how the dataset card describes it."""
        before, used = self.in_force, checks.described()
        named = [*turned_on(used), *checks.of_correctness]
        # A minimum score that is only carried over from `generate` is still that command's own.
        added = [name for name in named if name != JUDGE_MARK or used["min_score"] != before.min_score]
        after = replace(
            before,
            marks=list(dict.fromkeys([*before.marks, *named])),
            by_curate=list(dict.fromkeys([*before.by_curate, *added])),
            benchmarks=before.benchmarks | {each.fingerprint: each.name for each in checks.benchmarks},
        )
        standing = self.settings([name for name in before.marks if name == CONTAMINATED or name not in named])
        functions = self._used.get("keep_if", ())
        standing["keep_if"] = [f for f in functions if any(m.startswith(f"keep_if:{f}") for m in before.marks)]
        for name in ("keep_if", "decontaminate"):
            used[name] = [
                *(each for each in standing.get(name, ()) if each not in used.get(name, ())),
                *used.get(name, ()),
            ]
        return after, {name: value for name, value in (standing | used).items() if value}


class LastingMarks:
    def __init__(self, reader: RunReader, earlier: InForce, checks: Checks, other_runs: Collection[str] | None) -> None:
        """`other_runs` are those that are curated with this one. It is None if copies are kept."""
        run_again = {*_FREE_TO_RUN, *checks.of_correctness}
        if checks.benchmarks and earlier.benchmarks.keys() <= {each.fingerprint for each in checks.benchmarks}:
            run_again.add(CONTAMINATED)
        self.names = [name for name in earlier.marks if name not in run_again]
        """Of the checks whose marks are carried over."""
        # Held-out text stays out even if another benchmark, or another --ngram, does not find it.
        self._standing = {*self.names, SURPLUS.name, *{CONTAMINATED}.intersection(earlier.marks)}
        self._standing |= {UNCHECKED.name, STALE.name} if self.names else set()
        self._other_runs = other_runs
        wanted = {*self._standing, *copies.NAMES, "stop_reason"}
        with reader.snapshot():
            self._marks = marks_named(reader, wanted.__contains__)
            self._versions = versions(reader) if self.names else {}
        judged = marks_named(reader, JUDGE_MARK.__eq__) if earlier.min_score else {}
        self.judged_bad = {conversation for conversation, [mark] in judged.items() if mark.rejects}
        """The attempt that mends one of these resembles it, and must not be taken for its copy."""

    def added_to(self, found: list[Mark], record: Record) -> list[Mark]:
        """The marks that this curation found, and then those that last."""
        earlier = self._marks.get(record.id, ())
        lasting = [mark for mark in earlier if mark.name in self._standing or self._is_copy_of_absent_run(mark)]
        if self.names:
            # No check reads a conversation that was stopped and is left out for it.
            was_skipped = not record.completed and _has_stop_reason(earlier) and not _has_stop_reason(found)
            if was_skipped or self._versions.get(record.id) != version_of(record):
                lasting.append(UNCURATED)
        return found + [mark for mark in lasting if all(mark.name != new.name for new in found)] if lasting else found

    def _is_copy_of_absent_run(self, mark: Mark) -> bool:
        return self._other_runs is not None and copies.names_a_run_outside(mark, self._other_runs)


def _has_stop_reason(marks: Sequence[Mark]) -> bool:
    return any(mark.name == "stop_reason" for mark in marks)
