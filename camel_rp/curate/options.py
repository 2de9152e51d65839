"""What a user can ask of curation."""

from collections.abc import Sequence
from typing import Annotated

from typing_extensions import TypedDict

from camel_rp.checks.options import CheckOptions, JudgeOptions
from camel_rp.core.settings.options import Option
from camel_rp.jobs.options import BatchOptions, RayOptions


class _Filters(TypedDict, total=False):
    """Filters, which cost nothing."""

    include_stopped: Annotated[bool, Option(False, "Keep every stop reason but error.")]
    guards: Annotated[bool, Option(False, "Leave out what has a turn that a guard would have refused.")]
    max_turns: Annotated[int | None, Option(None, "Leave out conversations with more turns.", gt=0)]
    lift: Annotated[
        Sequence[str], Option((), "Take back an earlier check and its marks, such as contaminated.", "MARK")
    ]


class _Best(TypedDict, total=False):
    """The best."""

    best: Annotated[int | None, Option(None, "Keep N of those that pass: high scores, on many subjects.", gt=0)]
    by: Annotated[Sequence[str], Option((), "Give the report by this column, and balance --best over it.", "COLUMN")]
    embedding_model: Annotated[
        str, Option("", "For --best: measure closeness by its embeddings.", "NAME", usually="by the words")
    ]


class _CompareSize(TypedDict, total=False):
    """The judge."""

    compare_size: Annotated[int, Option(100, "Conversations to compare.", gt=0)]


class _Comparing(_CompareSize, total=False):
    """The judge."""

    compare: Annotated[bool, Option(False, "Judge final answers against single replies.", flag="--against-one-reply")]
    answer_model: Annotated[str, Option("", "Writes both of those answers.", "NAME", usually="the run's assistant")]


class CurateFlags(CheckOptions, _Filters, _Best, _Comparing, BatchOptions, total=False):
    """Those of the verb."""


class CurateOptions(CurateFlags, RayOptions, total=False):
    """A config file and Python can also name a cluster."""


class CompareOptions(JudgeOptions, _CompareSize, BatchOptions, total=False):
    """Of the verb that compares two runs."""
