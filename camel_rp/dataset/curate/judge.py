"""A model scores each conversation against a rubric."""

from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from pydantic import BaseModel, Field, field_validator

from camel_rp.core.agent import Agent
from camel_rp.core.chat import Chat
from camel_rp.core.errors import UsageError
from camel_rp.core.records import Record, Task
from camel_rp.dataset.curate.options import HIGHEST_SCORE, LOWEST_SCORE
from camel_rp.dataset.curate.side_run import JUDGE, SideFlow
from camel_rp.flows.text_files import read_text
from camel_rp.store.marks import Mark

_MOST_RUBRIC_BYTES = 100_000


class Assessment(BaseModel):
    reason: str
    score: float = Field(ge=LOWEST_SCORE, le=HIGHEST_SCORE)

    @field_validator("score", mode="before")
    @classmethod
    def _is_no_truth_value(cls, score: Any) -> Any:
        if isinstance(score, bool):
            raise ValueError("must be a number")
        return score


class Judging(SideFlow):
    uses: ClassVar[tuple[str, ...]] = ("judge", "rubric")
    max_turns: ClassVar[int] = 1

    own_rubric: str = ""

    @property
    def name(self) -> str:
        return "judge"

    def cast(self) -> list[Agent]:
        return [JUDGE]

    async def __call__(self, chat: Chat, task: Task) -> str:
        rubric = self.own_rubric or chat.prompt("rubric")
        question = chat.prompt("judge", rubric=rubric, dialogue=task.metadata["dialogue"])
        await chat.say(JUDGE, (await chat.ask(JUDGE, question, output=Assessment)).model_dump_json())
        return "task_done"


class Score(NamedTuple):
    value: float | None
    reason: str
    failed: bool = False
    """The call failed, and is made again next time."""

    @classmethod
    def of(cls, finding: Record) -> "Score":
        if not finding.messages:
            return cls(None, f"unscored: {finding.error or finding.stop_reason}", bool(finding.error))
        assessment = Assessment.model_validate_json(finding.messages[-1].content)
        return cls(assessment.score, assessment.reason)

    def mark(self, min_score: float | None) -> Mark:
        return Mark(JUDGE.name, self.value is not None and self.value < (min_score or 0), self.value, self.reason)


NOT_JUDGED = Score(None, "unscored: not judged yet")


def read_rubric(path: Path) -> str:
    if not (rubric := read_text(path, "rubric", _MOST_RUBRIC_BYTES).strip()):
        raise UsageError(f"{path} is empty. Write what makes a conversation good, or leave --rubric out.")
    return rubric
