"""What a user can ask of curation."""

from collections.abc import Sequence
from typing import Annotated, Literal

from typing_extensions import TypedDict

from camel_rp.core.options import Option, StrPath
from camel_rp.runner.options import BatchOptions, RayOptions


class FilterOptions(TypedDict, total=False):
    """Filters, which cost nothing."""

    stop_reasons: Annotated[
        Sequence[str], Option((), "Keep only these.", "NAME", flag="--stop-reason", usually="those that export takes")
    ]
    include_stopped: Annotated[bool, Option(False, "Keep every stop reason but error.")]
    tests: Annotated[
        Sequence[Literal["passed", "failed", "not_run"]],
        Option((), "Keep only projects whose tests ended so.", "passed|failed|not_run"),
    ]
    min_turns: Annotated[int, Option(1, "Leave out conversations with fewer turns.", ge=0)]
    max_turns: Annotated[int | None, Option(None, "Leave out conversations with more turns.", gt=0)]
    min_chars: Annotated[int, Option(0, "Leave out shorter conversations, counting all messages.", ge=0)]
    max_chars: Annotated[int | None, Option(None, "Leave out longer ones.", gt=0)]
    keep_duplicates: Annotated[bool, Option(False, "Do not look for copies.")]
    similarity: Annotated[float, Option(0.6, "Of near-copies, 0.5 to 1 (exact only).", "S", ge=0.5, le=1)]
    decontaminate: Annotated[
        Sequence[StrPath], Option((), "Leave out what overlaps with this benchmark.", "FILE", commas=False)
    ]
    ngram: Annotated[int, Option(13, "Words in a row that make an overlap.", ge=2, le=100)]


class _Judging(TypedDict, total=False):
    """The judge."""

    judge: Annotated[bool, Option(False, "Have --model score what the filters keep, from 1 to 10.", first=True)]
    rubric: Annotated[StrPath | None, Option(None, "What the judge looks for, in plain text.", "FILE")]
    min_score: Annotated[
        float | None,
        Option(None, "Leave out lower scores. Alone, it uses the last judge's.", "S", first=True, ge=1, le=10),
    ]
    compare: Annotated[bool, Option(False, "Have --model judge final answers against single replies.")]
    compare_size: Annotated[int, Option(100, "Conversations to compare.", gt=0)]
    answer_model: Annotated[str, Option("", "Writes the compared answers.", "NAME", usually="the run's assistant")]


class CurateFlags(FilterOptions, _Judging, BatchOptions, total=False):
    """Those of the verb."""


class CurateOptions(CurateFlags, RayOptions, total=False):
    """A config file and Python can also name a cluster."""
