"""The judge: a model scores a conversation under each rubric, and names its first bad turn."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from pydantic import BaseModel, Field, field_validator

from camel_rp.checks.check import Check
from camel_rp.core.marks import JUDGE_MARK, UNSCORED, Mark, at_turn
from camel_rp.core.records import Record

NAME = JUDGE_MARK


class Assessment(BaseModel):
    reason: str
    score: float = Field(ge=1, le=10)

    @field_validator("score", mode="before")
    @classmethod
    def _is_no_truth_value(cls, score: Any) -> Any:
        if isinstance(score, bool):
            raise ValueError("must be a number")
        return score


class TurnAssessment(Assessment):
    first_bad_turn: int | None = None

    @field_validator("first_bad_turn", mode="before")
    @classmethod
    def _or_none(cls, turn: Any) -> int | None:
        """A score is not thrown away for a turn that cannot be read."""
        number = str(turn).lower().removeprefix("turn").removesuffix(".0").strip()
        return int(number) if number.isdecimal() and len(number) < 7 else None


Assess = Callable[[Record], Awaitable[TurnAssessment | str]]
"""Gets the model's assessment under one rubric, or says why there is none. Whoever gives it journals the call."""


def judge(rubrics: Mapping[str, Assess], min_score: float | None, *, keep_unscored: bool) -> Check:
    """The mark has the lowest score. Assessments are kept, so `min_score` can change at no cost."""

    def labelled(name: str, text: str) -> str:
        return f"{name}: {text}" if len(rubrics) > 1 else text

    async def check(record: Record) -> Mark:
        found = {name: await assess(record) for name, assess in rubrics.items()}
        scored = {name: each for name, each in found.items() if isinstance(each, TurnAssessment)}
        low = {name: each for name, each in scored.items() if each.score < (min_score or 0)}
        if len(scored) < len(found) and not low:
            why = next(labelled(name, each) for name, each in found.items() if isinstance(each, str))
            return Mark(NAME, bool(min_score) and not keep_unscored, None, UNSCORED + why)
        telling, last = low or scored, record.before_flaw().turns
        turns = [turn for each in telling.values() if 0 < (turn := each.first_bad_turn or 0) <= last]
        reason = " ".join(labelled(f"{name} {each.score:g}", each.reason) for name, each in telling.items())
        return Mark(
            NAME, bool(low), min(each.score for each in scored.values()), at_turn(min(turns, default=0), reason)
        )

    return check
