"""What a user can ask of a reward."""

from typing import Annotated

from camel_rp.checks.options import CorrectnessOptions, ScoringOptions
from camel_rp.core.settings.options import Option, StrPath
from camel_rp.jobs.options import BatchOptions
from camel_rp.tools.options import ExecutionOptions


class RewardOptions(CorrectnessOptions, ScoringOptions, ExecutionOptions, BatchOptions, total=False):
    """The judge."""

    out: Annotated[StrPath | None, Option(None, "The folder that keeps the judge's replies and their cost.", "DIR")]
