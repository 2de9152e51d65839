"""From a record to the turns that a trainer sees, whatever the format."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from camel_rp.core.journal import Step
from camel_rp.core.prompts import Prompts
from camel_rp.core.records import Record
from camel_rp.core.text import split_reasoning
from camel_rp.dataset.export.options import ExportOptions
from camel_rp.flows.roleplay.protocol import split_input, strip_markers
from camel_rp.flows.shipped import shipped


@dataclass(frozen=True, slots=True)
class Turn:
    role: str
    content: str


class Dialogue:
    def __init__(self, record: Record, steps: Sequence[Step], options: ExportOptions) -> None:
        self.record = record
        self.steps = {step.number: step for step in steps if not step.superseded}
        self.system = _default_system(record) if options.system is None else options.system
        self._strips_markers = bool(record.instructions_from) and not options.keep_markers
        self._keeps_reasoning = options.keep_reasoning
        self.turns = self.before(max(self.steps, default=0) + 1)
        """They alternate, from the user's to the assistant's. Empty if the assistant said nothing."""
        if self.turns[-1].role == "user":
            self.turns.pop()

    def before(self, number: int) -> list[Turn]:
        """The transcript up to a step. Where no user opened it, the task does."""
        said = [
            Turn(message.role, self.content(self.steps[message.step], message.role))
            for message in self.record.messages
            if message.step < number
        ]
        turns = _alternating(turn for turn in said if turn.content)
        if not turns or turns[0].role != "user":
            turns.insert(0, Turn("user", self.record.specified_task or self.record.task))
        return turns

    def words(self, step: Step, role: str = "assistant") -> str:
        return strip_markers(step.text, role) if self._strips_markers else step.text

    def content(self, step: Step, role: str = "assistant") -> str:
        words = self.words(step, role)
        if words and role == "assistant" and self._keeps_reasoning and (reasoning := _reasoning(step)):
            return f"<think>\n{reasoning}\n</think>\n\n{words}"
        return words

    def last_request(self) -> tuple[str, str]:
        """The last answered turn of the user, as an instruction and its input."""
        content = self.turns[-2].content
        if self._strips_markers:
            for message in reversed(self.record.messages):
                if message.role == "user" and strip_markers(message.content, "user") == content:
                    given = split_input(message.content)[1]
                    if given and content.endswith(f"\n\n{given}"):
                        return content.removesuffix(f"\n\n{given}"), given
                    break
        return content, ""


@cache
def _prompts() -> Prompts:
    return Prompts({"system": (shipped("prompts") / "export" / "system.txt").read_text("utf-8")})


def _default_system(record: Record) -> str:
    return _prompts().render(
        "system",
        flow=record.flow,
        task=record.specified_task or record.task,
        assistant_role=record.assistant_role,
        user_role=record.user_role,
        columns=record.metadata,
    )


def _alternating(said: Iterable[Turn]) -> list[Turn]:
    turns: list[Turn] = []
    for turn in said:
        if turns and turns[-1].role == turn.role:
            turns[-1] = Turn(turn.role, f"{turns[-1].content}\n\n{turn.content}")
        else:
            turns.append(turn)
    return turns


def _reasoning(step: Step) -> str:
    return (step.reply.reasoning or split_reasoning(step.reply.text)[0]).strip() if step.reply else ""
