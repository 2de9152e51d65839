"""Readings of a transcript. Nothing else remembers whose turn it is, so a fork can go on from any message."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

from camel_rp.core.backend import Json
from camel_rp.core.journal import Step
from camel_rp.core.records import Message


@dataclass(frozen=True, slots=True)
class ToolRound:
    """A message that calls tools, and the results so far."""

    speaker: str
    calls: list[Json]
    results: Sequence[Message]

    @property
    def handoff(self) -> str:
        return next((result.handoff for result in self.results if result.handoff), "")

    @property
    def ends_turn(self) -> bool:
        return len(self.results) == len(self.calls) and bool(self.handoff)


def last_round(messages: Sequence[Message]) -> ToolRound | None:
    """The round of tool calls in which the transcript ends, if it ends in one."""
    index = len(messages) - 1
    while index > 0 and messages[index].role == "tool":
        index -= 1
    if index < 0 or not messages[index].tool_calls:
        return None
    return ToolRound(messages[index].speaker, messages[index].calls, messages[index + 1 :])


def speaker_in_mid_turn(messages: Sequence[Message]) -> str:
    calling = last_round(messages)
    return calling.speaker if calling and not calling.ends_turn else ""


def rounds_in_turn(messages: Sequence[Message]) -> int:
    rounds = 0
    for message in reversed(messages):
        if message.handoff or not (message.tool_calls or message.role == "tool"):
            break
        rounds += bool(message.tool_calls)
    return rounds


def opens_itself(messages: Sequence[Message]) -> bool:
    """Whether the flow began with a user's words, which then stand in place of the task."""
    return bool(messages) and messages[0].role == "user" and messages[0].step == 1


def spoken(messages: Sequence[Message]) -> list[Message]:
    """The messages without tool calls and their results."""
    return [message for message in messages if message.role != "tool" and not message.tool_calls]


class Transcript(list[Message]):
    """The messages so far, as a stop condition or a picker gets them."""

    def __init__(self, messages: Sequence[Message], steps: Sequence[Step], context: Mapping[str, Any]) -> None:
        super().__init__(messages)
        self._steps = steps
        self.context = MappingProxyType(context)

    @property
    def tokens(self) -> int:
        return sum(step.reply.prompt_tokens + step.reply.completion_tokens for step in self._steps if step.reply)

    @property
    def seconds(self) -> float:
        return sum(step.seconds for step in self._steps)

    @property
    def tools_run(self) -> set[str]:
        """The tools that have run without an error."""
        return {step.agent for step in self._steps if step.role == "tool" and not step.result.get("error")}
