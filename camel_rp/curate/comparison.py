"""The CAMEL paper's experiment: does the conversation solve the task better than one reply does?"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import BaseModel, field_validator

from camel_rp.core.agent import Agent
from camel_rp.core.chat import Chat
from camel_rp.core.records import Record, Task
from camel_rp.evaluation.statistics import wilson
from camel_rp.runner.checking.side_run import JUDGE, SINGLE_SHOT, SUMMARIZER, SideFlow

_OUTCOMES = {("A", "B"): "win", ("B", "A"): "loss"}
"""By the judge's picks with ours shown first, then second. Picks that disagree are a tie."""


class Preference(BaseModel):
    reason: str
    better: Literal["A", "B", "tie"]

    @field_validator("better", mode="before")
    @classmethod
    def _in_any_case(cls, better: Any) -> Any:
        return {"a": "A", "b": "B", "tie": "tie"}.get(str(better).strip().lower(), better)


class Comparing(SideFlow):
    name = "compare"
    uses = ("summarizer", "single_shot", "compare")
    most_turns = 4

    def callers(self) -> list[Agent]:
        return [SUMMARIZER, SINGLE_SHOT, JUDGE]

    async def __call__(self, chat: Chat, task: Task) -> str:
        ours = task.metadata["final_answer"]
        ours = ours or await chat.ask(SUMMARIZER, chat.prompt("summarizer", dialogue=task.metadata["dialogue"]))
        single = await chat.ask(SINGLE_SHOT, chat.prompt("single_shot"))
        await chat.say(JUDGE, await outcome(chat, "compare", ours, single))
        return "task_done"


async def outcome(chat: Chat, prompt: str, ours: Any, theirs: Any) -> str:
    """The judge is asked in both orders, since it favours a position."""
    first, second = [
        (await chat.ask(JUDGE, chat.prompt(prompt, first=a, second=b), output=Preference)).better
        for a, b in ((ours, theirs), (theirs, ours))
    ]
    return _OUTCOMES.get((first, second), "tie")


@dataclass(frozen=True)
class Comparison:
    """A win is one of the conversation's answer over the single reply, or of the first run over the second."""

    wins: int
    ties: int
    losses: int
    unscored: int
    win_rate: float | None
    """Among those that were no tie."""
    interval: tuple[float, float] | None
    """Wilson's, at 95%."""

    @classmethod
    def of(cls, findings: Iterable[Record]) -> Self:
        counts = Counter(finding.messages[-1].content if finding.messages else "" for finding in findings)
        wins, decided = counts["win"], counts["win"] + counts["loss"]
        rate, interval = (wins / decided, wilson(wins, decided)) if decided else (None, None)
        return cls(wins, counts["tie"], counts["loss"], counts[""], rate, interval)
