"""What came of a run. `status`, `compare` and the viewer all take their figures from here."""

from dataclasses import dataclass, replace
from typing import Self

from camel_rp.evaluation.figures import Evaluation
from camel_rp.evaluation.outcomes import is_an_evaluation
from camel_rp.store.reader import RunReader
from camel_rp.store.tally import read_tally
from camel_rp.store.totals import Status, Tally


@dataclass(frozen=True)
class Result:
    tally: Tally
    evaluation: Evaluation | None

    @classmethod
    def of(cls, run: RunReader) -> Self:
        tally = read_tally(run)
        if not (run.meta("setup") and is_an_evaluation(run)):
            return cls(tally, None)
        found = Evaluation.read(run)  # Only the assistant's own faults count against it.
        failed_by = {name: cause.count for name, cause in found.failed_by.items()}
        return cls(replace(tally, pass_rate=found.pass_rate, rejected=failed_by), found)


def status_of(run: RunReader) -> Status:
    return replace(run.status(), checks=Result.of(run).tally)
