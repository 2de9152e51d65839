"""The judge: a model scores a conversation against a rubric."""

from typing import Any, Protocol, TypeVar

from pydantic import BaseModel, Field, field_validator

from camel_rp.checks import Check
from camel_rp.checks.plain import plain
from camel_rp.core.records import Record
from camel_rp.store.marks import Mark

NAME = "judge"
Output = TypeVar("Output", bound=BaseModel)


class Ask(Protocol):
    """Fills in the prompt of that name, and gets a model's typed reply. Whoever gives it journals the call."""

    async def __call__(self, prompt: str, output: type[Output], /, **variables: Any) -> Output: ...


class Assessment(BaseModel):
    reason: str
    score: float = Field(ge=1, le=10)

    @field_validator("score", mode="before")
    @classmethod
    def _is_no_truth_value(cls, score: Any) -> Any:
        if isinstance(score, bool):
            raise ValueError("must be a number")
        return score


def judge(ask: Ask, rubric: str) -> Check:
    """Its mark rejects nothing until it is `held_to` a score, which can then change at no cost."""

    async def check(record: Record) -> Mark:
        found = await ask("judge", Assessment, rubric=rubric, dialogue=plain(record).dialogue)
        return Mark(NAME, False, found.score, found.reason)

    return check


def held_to(min_score: float | None, mark: Mark) -> Mark:
    return mark._replace(rejects=mark.score is not None and mark.score < (min_score or 0))
