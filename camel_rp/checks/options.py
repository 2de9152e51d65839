"""The checks that a user can name, in `curate` and in `generate` alike."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal

from typing_extensions import TypedDict

from camel_rp.core.settings.options import Option, StrPath
from camel_rp.tools.options import ExecutionOptions


class FilterOptions(TypedDict, total=False):
    """Filters, which cost nothing."""

    stop_reasons: Annotated[
        Sequence[str], Option((), "Keep only these.", "NAME", flag="--stop-reason", usually="those that export takes")
    ]
    tests: Annotated[
        Sequence[Literal["passed", "failed", "not_run"]],
        Option((), "Keep only projects whose tests ended so.", "passed|failed|not_run", usually="all but failed"),
    ]
    min_turns: Annotated[int, Option(1, "Leave out conversations with fewer turns.", ge=0)]
    min_chars: Annotated[int, Option(0, "Leave out shorter conversations, counting all messages.", ge=0)]
    max_chars: Annotated[int | None, Option(None, "Leave out longer ones.", gt=0)]
    keep_duplicates: Annotated[bool, Option(False, "Do not look for copies.")]
    similarity: Annotated[float, Option(0.6, "Of near-copies, 0.5 to 1 (exact only).", "S", ge=0.5, le=1)]
    decontaminate: Annotated[
        Sequence[StrPath], Option((), "Leave out what overlaps with this benchmark.", "FILE", commas=False)
    ]
    ngram: Annotated[int, Option(13, "Words in a row that make an overlap.", ge=2, le=100)]


class CorrectnessOptions(TypedDict, total=False):
    """Right and wrong."""

    keep_if: Annotated[
        Sequence[Callable[..., Any] | str], Option((), "Keep what your function of a record passes.", "MODULE:FUNCTION")
    ]
    answer_column: Annotated[str, Option("", "Keep what ends in this column's answer.", "NAME")]
    calls_column: Annotated[str, Option("", "Keep what made the tool calls that this column lists.", "NAME")]
    run_code: Annotated[bool, Option(False, "Keep what ends in Python that runs. It is run here, confined.")]
    tests_column: Annotated[str, Option("", "With --run-code: the column of tests that it must pass.", "NAME")]


class JudgeOptions(TypedDict, total=False):
    """The judge."""

    judge_model: Annotated[str, Option("", "The model that judges. Naming it turns the judge on.", "NAME")]
    judge: Annotated[bool, Option(False, "Judge with --model, or the model of [roles.judge].")]


class ScoringOptions(JudgeOptions, total=False):
    """The judge."""

    rubric: Annotated[
        Sequence[StrPath],
        Option(
            (),
            "needs, policy, correct, helpful, natural, faithful, a file, or the text. Repeatable.",
            "RUBRIC",
            commas=False,
        ),
    ]
    needs_column: Annotated[str, Option("", "The column that lists each task's needs, for the rubric needs.", "NAME")]
    min_score: Annotated[
        float | None, Option(None, "Keep what reaches this, from 1 to 10, under each rubric.", "S", ge=1, le=10)
    ]
    keep_unscored: Annotated[bool, Option(False, "With --min-score, keep what the judge failed to score.")]


class CheckOptions(CorrectnessOptions, ScoringOptions, FilterOptions, ExecutionOptions, total=False):
    """Of both verbs."""


def wants_a_judge(options: Mapping[str, Any]) -> bool:
    return bool(options.get("judge") or options.get("judge_model"))
