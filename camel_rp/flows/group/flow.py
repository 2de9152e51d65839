"""The group chat: pick who speaks, let them, and see whether to stop."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, InstanceOf, JsonValue, field_validator, model_validator

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json, Reply
from camel_rp.core.chat import Chat
from camel_rp.core.drafts import Form
from camel_rp.core.errors import Paused, Waiting
from camel_rp.core.records import Task
from camel_rp.core.stop import Condition
from camel_rp.core.transcript import Transcript, speaker_in_mid_turn
from camel_rp.core.verdict import Verdict, plain
from camel_rp.flows.base import Flow, as_list, code_name
from camel_rp.flows.group import grammar, picking, tables
from camel_rp.flows.group.team import SELECTOR, USER, Team
from camel_rp.flows.people import hear


class GroupChat(Flow):
    prompt_folders: ClassVar[tuple[str, ...]] = ("group",)

    agents: tuple[InstanceOf[Agent], ...] = Field(min_length=1)
    pick: Literal["round_robin", "selector", "handoff"] | Callable[[Transcript], Any] = "round_robin"
    stop: InstanceOf[Condition] | None = None
    max_turns: int = Field(20, gt=0)
    context: dict[str, JsonValue] = Field(default_factory=dict)
    """Context variables, with the value that each has unless the task has a column of its name."""
    repeat_speaker: bool = False
    """Whether the selector may pick the last speaker again."""
    human: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    """The seats that a person takes."""

    _read_agents = field_validator("agents", mode="before")(tables.agents)
    _read_pick = field_validator("pick", mode="before")(tables.pick)
    _read_stop = field_validator("stop", mode="before")(tables.stop)

    def __init__(self, agents: Sequence[Agent] = (), **settings: Any) -> None:
        super().__init__(**settings | {"agents": agents})

    async def __call__(self, chat: Chat, task: Task) -> str:
        while True:
            speaker = speaker_in_mid_turn(chat.messages)
            if not speaker:
                said = Transcript(chat.messages, chat.tape.played, chat.context)
                if said and self.stop is not None and (reason := self.stop.reason(said)):
                    return reason
                if sum(message.ends_turn or message.role == "user" for message in said) >= self.max_turns:
                    return "max_turns"
                speaker = await picking.next_speaker(chat, self.team, said, self.pick, self.repeat_speaker)
            await self._give_turn(chat, speaker)

    async def _give_turn(self, chat: Chat, speaker: str) -> None:
        if speaker not in self.team.people:
            await chat.turn(self.team.member(speaker), Form(partial(_unsigned, speaker), pattern=grammar.TURN))
            return
        try:
            await chat.say(Agent(speaker), await hear(chat, speaker), "user")
        except Paused as absence:
            if speaker in self.human:
                raise
            raise Waiting(str(absence)) from None

    @cached_property
    def team(self) -> Team:
        return Team(self.agents, self.human)

    @model_validator(mode="after")
    def _is_a_team(self) -> Self:
        self.team.check(needs_selector=self.pick == "selector")
        return self

    def cast(self) -> list[Agent]:
        return [*self.team.models.values(), *[SELECTOR] * (self.pick == "selector")]

    def seats(self) -> list[str]:
        return [*(agent.name for agent in self.agents), SELECTOR.name, USER]

    def column_defaults(self) -> Json:
        return tables.variables_of(self.agents) | self.context

    def describe(self) -> Json:
        return {
            "agents": [_described(agent) for agent in self.agents],
            "pick": self.pick if isinstance(self.pick, str) else code_name(self.pick),
            "stop": "" if self.stop is None else self.stop.description,
        } | self.model_dump(mode="json", exclude={"agents", "pick", "stop"})


def _unsigned(name: str, reply: Reply) -> Verdict:
    """An agent sees the others' words under their names, and often signs its own the same way."""
    verdict = plain(reply)
    for signature in (f"{name}:", f"**{name}:**", f"**{name}**:", f"{name}："):
        if verdict.text[: len(signature)].casefold() == signature.casefold():
            text = verdict.text[len(signature) :].strip()
            return replace(verdict, text=text, fault=verdict.fault or ("" if text else "empty_reply"))
    return verdict


def _described(agent: Agent) -> Json:
    instructions = agent.instructions
    own_tools = list(agent.toolbox.values())[: len(agent.tools)]
    return {
        "name": agent.name,
        "description": agent.description,
        "instructions": instructions
        if isinstance(instructions, str)
        else getattr(instructions, "text", None) or code_name(instructions),
        "tools": [tool.schema()["function"] for tool in own_tools],
        "handoffs": list(agent.takers),
    }
