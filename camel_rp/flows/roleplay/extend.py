"""Going on with a conversation that was had before: an imported one, or one of another run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

from camel_rp.core.backend import Json
from camel_rp.core.chat import Chat
from camel_rp.core.errors import UsageError
from camel_rp.core.given import Said, given_steps
from camel_rp.core.journal import ORIGIN, OUTLINE, Step
from camel_rp.core.records import Continuation, Message, Task
from camel_rp.flows import toolset
from camel_rp.flows.roleplay.flow import RolePlay
from camel_rp.flows.roleplay.own_system import OWN_SYSTEM
from camel_rp.flows.traits import ExportStyle, Load

_OF_THE_RECORD = ("flow", "specified_task", "protocol", "instructions_from", "manner", "own_system")
_FOR_A_NEW_TASK = ("specify", "plan", "first_message")


class Extend(RolePlay):
    """An AI user goes on in the manner of the transcript's, and the assistant under its own system prompt."""

    defaults: ClassVar = {"specify": False, "plan": False}
    prompt_folders = ("roleplay", "extend")
    variables = RolePlay.variables | {"own_prompt"}
    grid = None
    export_style = ExportStyle("pair", tells_task=False)
    takes_runs = True
    markers = False

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for name in (name for name in _FOR_A_NEW_TASK if self.options.get(name) in (True, "task")):
            raise UsageError(f"--{name.replace('_', '-')} is for a new conversation. Leave it out with --extend.")
        if self.options["system"] or self.options["system_column"]:
            raise UsageError("With --extend, a conversation keeps the system prompt that it had. Leave out --system.")

    async def __call__(self, chat: Chat, task: Task) -> str:
        given = _given(chat, task)
        origin = given[0].request.get(ORIGIN, {}) if given else {}
        prompts, markers = origin.get("system_prompts", {}), bool(origin.get("instructions_from")) or _is_marked(given)
        speaker = next((step.agent for step in reversed(given) if step.role == "assistant"), next(iter(prompts), ""))
        chat.variables |= {"own_prompt": prompts.get(speaker, ""), ORIGIN: origin}
        chat.variables[OWN_SYSTEM] = prompts.get(speaker, "") if origin.get("own_system") else ""
        chat.variables["task"] = origin.get("specified_task") or task.text
        return await RolePlay.__call__(self._marked if markers else self, chat, _with_tools(task, origin, speaker))

    @cached_property
    def _marked(self) -> "Extend":
        return _ExtendMarked(**self.given)

    async def _open(self, chat: Chat, task: Task) -> None:
        if not any(step.came_with_fork for step in chat.tape.steps):
            await chat.begin_with(_given(chat, task)[chat.tape.next_number - 1 :])

    def turns_given(self, chat: Chat, task: Task) -> int:
        return sum(step.role == "user" for step in _given(chat, task))

    def last_turn(self, chat: Chat, task: Task) -> int:
        said = [step.message for step in _given(chat, task)]
        answered = sum(message.role == "user" for message in said) - (bool(said) and not said[-1].ends_turn)
        return answered + self.most_turns

    def seated(self, messages: list[Message]) -> list[Message]:
        return [each if each.role in (each.speaker, "tool") else replace(each, speaker=each.role) for each in messages]

    def accept(self, task: Task) -> Task:
        if isinstance(task, Continuation):
            for speaker in task.origin.get("tools", ()):
                self.notices |= toolset.check(_with_tools(task, task.origin, speaker))
        return task

    def record_fields(self, chat: Chat) -> Json:
        origin = chat.variables.get(ORIGIN, {})
        moves = outline.moves[: self.most_turns] if (outline := chat.variables.get(OUTLINE)) else []
        own = {"moves": moves, "evaluated": self.options["evaluation"]}
        return {name: origin[name] for name in _OF_THE_RECORD if name in origin} | own | chat.notes

    @property
    def most_turns(self) -> int:
        return self.options["extend"] or self.options["max_turns"]

    @property
    def assumption(self) -> str:
        return f"all conversations having one turn, and gaining {self.most_turns}"

    def loads(self, reply_tokens: Mapping[str, int]) -> dict[str, Load]:
        given = max(reply_tokens.values(), default=0)
        loads = super().loads(reply_tokens).items()
        return {name: replace(load, prompt_tokens=load.prompt_tokens + load.calls * given) for name, load in loads}


class _ExtendMarked(Extend):
    markers = True


def _given(chat: Chat, task: Task) -> list[Step]:
    """What was said before. In a fork of an imported conversation, that is what the fork keeps."""
    if isinstance(task, Continuation):
        return given_steps([Said(**each) for each in task.said], task.origin)
    return [step for step in chat.tape.steps if step.came_with_fork and step.role]


def _is_marked(given: Sequence[Step]) -> bool:
    last = {step.role: step.text.lstrip() for step in given}
    return last.get("user", "").startswith("Instruction:") and last.get("assistant", "").startswith("Solution:")


def _with_tools(task: Task, origin: Json, speaker: str) -> Task:
    tools = origin.get("tools", {}).get(speaker)
    return replace(task, metadata=task.metadata | {"tools": tools}) if tools else task
