"""The checks whose verdicts stand in a run. Only the same check, or `curate --lift`, takes a verdict back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from shlex import quote
from typing import Self

from camel_rp.core.errors import UsageError
from camel_rp.core.marks import CONTAMINATED, JUDGE_MARK
from camel_rp.store.marks import CHECKED
from camel_rp.store.reader import RunReader

OPTIONS = {
    CONTAMINATED: ("decontaminate", "ngram"),
    "answer": ("answer_column",),
    "calls": ("calls_column",),
    "code": ("run_code", "tests_column"),
    "guards": ("guards",),
    "tests": ("tests",),
    JUDGE_MARK: ("min_score", "keep_unscored"),
}
"""Each check's options, by its mark's name. The first turns it on. A function's mark is `keep_if:NAME`."""


@dataclass
class InForce:
    marks: list[str] = field(default_factory=list)
    by_curate: list[str] = field(default_factory=list)
    """Those that `curate` ran. While there are any, the store holds back each conversation that ends."""
    benchmarks: dict[str, str] = field(default_factory=dict)
    """Their names, by fingerprint."""
    min_score: float | None = None
    """The --min-score that `generate` was given."""
    keep_unscored: bool = False

    @classmethod
    def of(cls, reader: RunReader) -> Self:
        stored, used = reader.meta(CHECKED) or {}, reader.meta("curation") or {}
        found = cls(**stored)
        if "by_curate" not in stored:  # Earlier releases recorded a curation only in the note for the dataset card.
            named = [*turned_on(used), *(f"keep_if:{name}" for name in used.get("keep_if", ()))]
            found.by_curate = [name for name in named if name not in found.marks]
            found.marks += found.by_curate
        return found

    def require_among(self, planned: Self, folder: Path) -> None:
        """Raise if `generate`, which checks a run anew, would drop a check that `curate` ran, or a benchmark."""
        lost = [name for name in self.marks if name not in planned.marks and name in (*self.by_curate, CONTAMINATED)]
        # A benchmark that `generate` was given under the same name may have been edited, which is allowed.
        is_edited = CONTAMINATED not in self.by_curate and {*self.benchmarks.values()} <= {*planned.benchmarks.values()}
        if CONTAMINATED not in lost and not (is_edited or self.benchmarks.keys() <= planned.benchmarks.keys()):
            lost.append(CONTAMINATED)
        if lost:
            named = (
                f"{name} ({', '.join(self.benchmarks.values())})" if name == CONTAMINATED and self.benchmarks else name
                for name in lost
            )
            raise UsageError(
                f"This command would undo checks that are in force in {folder}: {', '.join(named)}."
                f" Give those checks here too, or first run: camel-rp curate {folder} --lift {quote(','.join(lost))}"
            )


def turned_on(options: Mapping[str, object]) -> list[str]:
    """The mark names of the checks that these options turn on, apart from `--keep-if` functions."""
    return [mark for mark, names in OPTIONS.items() if options.get(names[0])]
