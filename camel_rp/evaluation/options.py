"""What a user can ask of an evaluation."""

from collections.abc import Sequence
from typing import Annotated

from typing_extensions import TypedDict

from camel_rp.checks.options import CheckOptions
from camel_rp.core.settings.options import Option
from camel_rp.flows.registry import MeasuredOptions
from camel_rp.jobs.options import Settings

NOT_FOR_A_MEASUREMENT = {
    "target": "gives each task one attempt",
    "attempts": "gives each task one attempt",
    "keep_unscored": "counts nothing that the judge failed to score",
}


class ReportOptions(TypedDict, total=False):
    """The report."""

    by: Annotated[Sequence[str], Option((), "Give the pass rate for each value of this column.", "COLUMN")]
    fail_under: Annotated[
        float | None, Option(None, "Exit with 1 if the pass rate is below this, from 0 to 1.", "RATE", ge=0, le=1)
    ]


class EvaluateOptions(ReportOptions, Settings, MeasuredOptions, CheckOptions, total=False):
    """Those of `generate` for a role play, without further attempts."""
