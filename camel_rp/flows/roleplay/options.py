"""The settings of a role play, and what follows from them."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.casting import Casting
from camel_rp.core.errors import UsageError
from camel_rp.core.records import Task
from camel_rp.core.verdict import Verdict
from camel_rp.flows.base import Flow, as_list, code_name
from camel_rp.flows.own_code import functions
from camel_rp.flows.roleplay.guards import GUARDS, Guard
from camel_rp.flows.roleplay.protocol import parse


class RolePlayOptions(Flow):
    markers: ClassVar[bool] = True
    """Whether turns are marked `Instruction:` and `Solution:`."""
    length: ClassVar[int | None] = None
    """The number of turns after which the task is done, if that is not for the AI user to say."""

    assistant: str = Field("Expert", min_length=1)
    """The assistant's role, for a task that names none."""
    user: str = Field("Client", min_length=1)
    specify: bool = True
    """Make the task concrete first."""
    plan: bool | None = None
    """Plan the steps first. By default, only for the embedded model."""
    max_turns: int = Field(20, gt=0)
    language: str = ""
    window: int | None = Field(None, gt=0)
    """Send only this many of the last turns."""
    structured: bool = False
    """The AI user replies under a JSON schema."""
    final_answer: bool = False
    critic: Literal["model", "human"] | None = None
    candidates: int = Field(3, ge=2, le=20)
    critic_for: Literal["assistant", "user", "both"] = "assistant"
    guards: Annotated[tuple[Guard, ...], BeforeValidator(functions)] = ()
    """The user's own, which run after the built-in ones."""
    guards_off: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    """The names of built-in guards, or `all`."""
    tools: Annotated[tuple[Callable[..., Any], ...], BeforeValidator(functions)] = ()
    """Functions that the assistant can call."""
    human: Annotated[tuple[Literal["user", "assistant"], ...], BeforeValidator(as_list)] = ()
    """The seats that a person takes."""

    @field_validator("guards")
    @classmethod
    def _plain_functions(cls, guards: tuple[Guard, ...]) -> tuple[Guard, ...]:
        for guard in filter(inspect.iscoroutinefunction, guards):
            raise ValueError(f"{code_name(guard)} is async; write it as a plain function of one turn")
        return guards

    @field_validator("tools")
    @classmethod
    def _usable_tools(cls, tools: tuple[Callable[..., Any], ...]) -> tuple[Callable[..., Any], ...]:
        return tuple(tool.function for tool in Agent("assistant", tools=tools).toolbox.values())

    @field_validator("guards_off")
    @classmethod
    def _known_guards(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        known = [code_name(guard) for guard in GUARDS]
        if unknown := [name for name in names if name not in (*known, "all")]:
            raise ValueError(f"there is no guard {unknown[0]!r}; the guards are {', '.join(known)}, or all")
        return tuple(name for name in known if name in names or "all" in names)

    @model_validator(mode="after")
    def _candidates_have_a_critic(self) -> Self:
        if {"candidates", "critic_for"} & self.model_fields_set and not self.critic:
            raise UsageError("Candidates need someone to pick among them. Add --critic model or --critic human.")
        return self

    @property
    def active_guards(self) -> list[Guard]:
        return [*(guard for guard in GUARDS if code_name(guard) not in self.guards_off), *self.guards]

    def cast(self) -> list[Agent]:
        needed = {
            "specifier": self.specify,
            "planner": self.plan,
            "user": "user" not in self.human,
            "assistant": "assistant" not in self.human,
            "critic": self.critic == "model",
            "summarizer": self.final_answer,
        }
        return [Agent(name) for name, is_needed in needed.items() if is_needed]

    def seats(self) -> list[str]:
        return ["specifier", "planner", "user", "assistant", "critic", "summarizer"]

    def failure_reasons(self) -> list[str]:
        return list(dict.fromkeys([*super().failure_reasons(), *map(code_name, (*GUARDS, *self.guards))]))

    def suited_to(self, casting: Casting) -> Self:
        if self.plan is not None:
            return self
        return self.model_copy(update={"plan": not self.human and casting.model_for(Agent("user")).is_local})

    def completed(self, task: Task) -> Task:
        return replace(
            task, assistant_role=task.assistant_role or self.assistant, user_role=task.user_role or self.user
        )

    def as_said(self, text: str, role: str) -> Verdict:
        parsed = parse(text, role, markers=self.markers)
        return Verdict(parsed.text or text, done=parsed.done)

    def describe(self) -> Json:
        # The roles are part of each task, and so of its id.
        return {name: value for name, value in super().describe().items() if name not in ("assistant", "user")}
