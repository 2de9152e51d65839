"""The judge: a model scores a conversation under each rubric, and names its first bad turn."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, field_validator

from camel_rp.core.marks import JUDGE_MARK, UNSCORED, Mark, NeedVerdict, at_turn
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


def _turn_or_none(turn: Any) -> int | None:
    """A score is not thrown away for a turn that cannot be read."""
    number = str(turn).lower().removeprefix("turn").removesuffix(".0").strip()
    return int(number) if number.isdecimal() and len(number) < 7 else None


BadTurn = Annotated[int | None, BeforeValidator(_turn_or_none)]


class TurnAssessment(Assessment):
    first_bad_turn: BadTurn = None


class Finding(TurnAssessment):
    """What a side run makes of the model's reply."""

    needs: list[NeedVerdict] = Field(default_factory=list)


Judge = Callable[[Record], Awaitable[list[Mark]]]
Assess = Callable[[Record], Awaitable[Finding | str]]
"""Gets the model's assessment under one rubric, or says why there is none. Whoever gives it journals the call."""


def judge(
    rubrics: Mapping[str, Assess], min_score: float | None, *, keep_unscored: bool, every_need: bool = False
) -> Judge:
    """The judge as a check. Its first mark has the lowest score of any rubric, and the others are one for each need.

    Assessments are stored, so `min_score` can change at no cost.
    """

    def labelled(name: str, text: str) -> str:
        return f"{name}: {text}" if len(rubrics) > 1 else text

    def is_low(finding: Finding) -> bool:
        return finding.score < (min_score or 0) or (every_need and any(need.met is False for need in finding.needs))

    async def marks(record: Record) -> list[Mark]:
        found = {name: await assess(record) for name, assess in rubrics.items()}
        needs = [need for each in found.values() if isinstance(each, Finding) for need in each.needs]
        return [overall(record, found), *(need.as_mark(number) for number, need in enumerate(needs, 1))]

    def overall(record: Record, found: Mapping[str, Finding | str]) -> Mark:
        scored = {name: each for name, each in found.items() if isinstance(each, Finding)}
        low = {name: each for name, each in scored.items() if is_low(each)}
        if len(scored) < len(found) and not low:
            why = next(labelled(name, each) for name, each in found.items() if isinstance(each, str))
            return Mark(NAME, bool(min_score) and not keep_unscored, None, UNSCORED + why)
        telling, last = low or scored, record.as_checked().turns
        turns = [turn for each in telling.values() if 0 < (turn := each.first_bad_turn or 0) <= last]
        reason = " ".join(labelled(f"{name} {each.score:g}", each.reason) for name, each in telling.items())
        return Mark(
            NAME, bool(low), min(each.score for each in scored.values()), at_turn(min(turns, default=0), reason)
        )

    return marks
