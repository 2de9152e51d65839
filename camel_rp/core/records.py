"""Tasks that go into a run, and the records that come out."""

from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Annotated, Any

import orjson
from pydantic import BaseModel, BeforeValidator, Field, PlainSerializer

from camel_rp.core.marks import JUDGE_MARK, Mark, NeedVerdict, need_verdicts, rejecting
from camel_rp.text import notebook

SCHEMA_VERSION = 1
BRIEF, PAPER = "brief", "paper"


def _from_json_text(value: Any) -> Any:
    return orjson.loads(value) if isinstance(value, str) else value


def _to_json_text(value: Any) -> str:
    return orjson.dumps(value).decode()


# `datasets` infers one type per column from the start of a file, so in JSON every field keeps one type:
# open-ended mappings are JSON text, and a cost is decimal text that is empty when unknown.
JsonText = Annotated[dict[str, Any], BeforeValidator(_from_json_text), PlainSerializer(_to_json_text, when_used="json")]
JsonListText = Annotated[
    list[dict[str, Any]], BeforeValidator(_from_json_text), PlainSerializer(_to_json_text, when_used="json")
]
JsonTexts = Annotated[list[str], BeforeValidator(_from_json_text), PlainSerializer(_to_json_text, when_used="json")]
Cost = Annotated[
    float | None,
    BeforeValidator(lambda value: None if value == "" else value),
    PlainSerializer(lambda usd: "" if usd is None else f"{usd:.8f}", when_used="json"),
]


@dataclass(frozen=True, slots=True)
class Task:
    text: str
    assistant_role: str = ""
    user_role: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)

    def with_roles(self, assistant: str | None, user: str | None) -> "Task":
        return replace(self, assistant_role=assistant or self.assistant_role, user_role=user or self.user_role)

    def for_sample(self, sample: int) -> "Task":
        return self


@dataclass(frozen=True, slots=True)
class Continuation(Task):
    """A task that begins with a finished conversation. `said` and `origin` are what `given_steps` takes."""

    said: list[dict[str, Any]] = field(default_factory=list)
    origin: dict[str, Any] = field(default_factory=dict)
    series_columns: list[str] = field(default_factory=list)
    """Those that made series of the conversations that are gone on with."""


@dataclass(frozen=True, slots=True)
class Rerun(Task):
    """A task of an earlier run, with the simulated users that it had there, so that they can be used again."""

    row: str = ""
    """Its id in the first run that had it."""
    people: list[dict[str, Any]] = field(default_factory=list)
    """One for each sample: the `outline`, the `notes` of the side calls, and the `opening`."""

    @property
    def person(self) -> dict[str, Any]:
        return self.people[0]

    def for_sample(self, sample: int) -> "Task":
        return replace(self, people=[self.people[(sample - 1) % len(self.people)]])


@dataclass(slots=True, unsafe_hash=True)  # Never changed, but a frozen one takes four times as long to make.
class Message:
    """One row of a transcript."""

    step: int
    speaker: str
    role: str
    content: str
    tool_calls: str = ""
    """A JSON list, of the `id`, `name` and `arguments` of each call."""
    tool_call_id: str = ""
    """On a tool's result, whose speaker is the tool: the call that it answers."""
    handoff: str = ""
    """On a tool's result: whom it hands the conversation to."""
    flaw: str = ""
    """On an answer that is context and no training target: why, such as `mistake`."""
    has_failed: bool = False
    """On a tool's result: the call ended in an error."""

    def worded(self, content: str) -> "Message":
        """A copy with other content."""
        rest = (self.tool_calls, self.tool_call_id, self.handoff, self.flaw, self.has_failed)
        return Message(self.step, self.speaker, self.role, content, *rest)

    @property
    def calls(self) -> list[dict[str, Any]]:
        return orjson.loads(self.tool_calls) if self.tool_calls else []

    @property
    def ends_turn(self) -> bool:
        return bool(self.handoff) or (self.role == "assistant" and not self.tool_calls)


@dataclass(slots=True)
class Usage:
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    estimated: bool = False
    cache_hits: int = 0


class Record(BaseModel):
    """A finished conversation: one line of `conversations.jsonl`."""

    schema_version: int = SCHEMA_VERSION
    id: str
    flow: str
    task: str
    specified_task: str = ""
    needs: JsonTexts = Field(default_factory=list)
    assistant_role: str = ""
    user_role: str = ""
    plan: str = ""
    moves: JsonTexts = Field(default_factory=list)
    protocol: str = ""
    """`brief` or `paper`, for a role play that was had wholly under one of them."""
    instructions_from: str = ""
    manner: str = ""
    stop_reason: str
    completed: bool = True
    """The flow came to its own end, and was not stopped by a guard, the context limit or an error."""
    error: str = ""
    messages: list[Message] = Field(default_factory=list)
    final_answer: str = ""
    tests: str = ""
    usage: Usage = Field(default_factory=Usage)
    cost: Cost = None
    repairs: JsonText = Field(default_factory=dict)
    models: JsonText = Field(default_factory=dict)
    system_prompts: JsonText = Field(default_factory=dict)
    own_system: bool = False
    """Whether the assistant's system prompt is the user's own, from `--system` or `--system-column`."""
    tools: JsonText = Field(default_factory=dict)
    sources: JsonListText = Field(default_factory=list)
    """Each passage that was retrieved: its `turn`, `agent`, `file`, `heading`, `recalled` and `text`."""
    context: JsonText = Field(default_factory=dict)
    parent: str = ""
    parent_step: int = 0
    attempt: int = 1
    """Above 1 if an earlier conversation for its task failed a check. With a `parent`, it mends that one."""
    evaluated: bool = False
    """Whether `evaluate` made it, so that every answer is the assistant's first."""
    metadata: JsonText = Field(default_factory=dict)
    marks: list[Mark] = Field(default_factory=list, exclude=True)
    """As they stood when the record was read from its run. They change, so a line of JSON has none."""

    @property
    def kept(self) -> bool:
        """Whether an export takes it, by default."""
        return self.completed and not (self.is_replay or self.is_all_flawed or rejecting(self.marks))

    @property
    def flaw(self) -> str:
        """The flaw of its first flawed answer. Empty if it has none."""
        for message in self.messages:
            if message.flaw:
                return message.flaw
        return ""

    @property
    def is_all_flawed(self) -> bool:
        """Whether nothing is left before its first flaw."""
        return bool(self.flaw) and not self.before_flaw().messages

    @property
    def flawed_turn(self) -> int:
        return self.before_flaw().turns + 1

    def as_checked(self) -> "Record":
        """The part that checks read: all of an evaluation, and otherwise only the turns before the first flaw."""
        return self if self.evaluated else self.before_flaw()

    def before_flaw(self) -> "Record":
        """What an export takes of it: the whole turns before its first flawed answer. Itself, if it has none."""
        if not self.flaw:
            return self
        said = list(takewhile(lambda message: not message.flaw, self.messages))
        end = max((count for count, message in enumerate(said, 1) if message.ends_turn), default=0)
        # A handoff ends a turn, though the results of other calls in its round may follow.
        said = [*said[:end], *takewhile(lambda message: message.role == "tool", said[end:])]
        if len(said) == 1 and self.messages[1].role == "user":
            said = []  # Only an opening greeting is left, which is nothing to train on.
        turns = sum(message.ends_turn for message in said)
        sources = [source for source in self.sources if source["turn"] <= turns]
        return self.model_copy(update={"messages": said, "sources": sources, "final_answer": ""})

    @property
    def score(self) -> float | None:
        """The judge's score."""
        return next((mark.score for mark in self.marks if mark.name == JUDGE_MARK), None)

    @property
    def need_verdicts(self) -> list[NeedVerdict]:
        """The judge's verdict on each need, under the rubric `needs`."""
        return need_verdicts(self.marks)

    @property
    def turns(self) -> int:
        return sum([message.ends_turn for message in self.messages])

    @property
    def offered_tools(self) -> set[str]:
        return {tool["function"]["name"] for tools in self.tools.values() for tool in tools}

    @property
    def is_replay(self) -> bool:
        """Whether it is a fork that a person made, and not a further attempt."""
        return bool(self.parent) and self.attempt == 1

    def _repr_html_(self) -> str:
        shown = [(f"{self.id} ({self.flow})", self.specified_task or self.task)]
        for message in self.messages:
            calls = [f"{call['name']}({call['arguments']})" for call in message.calls]
            shown.append((message.speaker, "\n".join(filter(None, [message.content, *calls]))))
        marks = [f"{m.name}{'' if m.score is None else f' {m.score:g}'}: {m.reason}" for m in self.marks]
        ending = f"{self.stop_reason}, {'kept' if self.kept else 'not kept'}"
        return notebook.blocks([*shown, (ending, "\n".join(filter(None, [self.error, *marks])))])
