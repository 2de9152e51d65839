"""The group chat: pick who speaks, let them, and see whether to stop."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar, Unpack

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json, Reply
from camel_rp.core.chat import Chat
from camel_rp.core.drafts import ReplyRules
from camel_rp.core.errors import Paused, Waiting
from camel_rp.core.records import Task
from camel_rp.core.replies.reading import Reading, plain
from camel_rp.core.transcript import Transcript, speaker_in_mid_turn
from camel_rp.flows.base import Flow
from camel_rp.flows.group import grammar, picking, tables
from camel_rp.flows.group.options import GroupOptions, TeamOptions
from camel_rp.flows.group.team import SELECTOR, USER, Team
from camel_rp.flows.own_code import code_name
from camel_rp.flows.people import hear
from camel_rp.flows.traits import ExportStyle
from camel_rp.flows.turns import any_agent


class GroupChat(Flow):
    options: TeamOptions
    option_type = TeamOptions
    parsers: ClassVar = {"agents": tables.agents, "pick": tables.pick, "stop": tables.stop, "context": tables.context}
    is_own_code = True
    prompt_folders = ("group",)
    export_style = ExportStyle("team")

    def __init__(self, agents: Sequence[Agent] = (), **options: Unpack[GroupOptions]) -> None:
        super().__init__(agents=agents, **options)
        self.team = Team(self.options["agents"], self.options["human"])
        self.team.check(needs_selector=self.options["pick"] == "selector")
        self._stop = tables.stop(self.options["stop"])
        self.columns = tables.variables_of(self.options["agents"]) | dict(self.options["context"])

    async def __call__(self, chat: Chat, task: Task) -> str:
        while True:
            speaker = speaker_in_mid_turn(chat.messages)
            if not speaker:
                said = Transcript(chat.messages, chat.tape.played, chat.context)
                if said and self._stop is not None and (reason := self._stop.reason(said)):
                    return reason
                if sum(message.ends_turn or message.role == "user" for message in said) >= self.options["max_turns"]:
                    return "max_turns"
                speaker = await picking.next_speaker(
                    chat, self.team, said, self.options["pick"], self.options["repeat_speaker"]
                )
            await self._give_turn(chat, speaker)

    async def _give_turn(self, chat: Chat, speaker: str) -> None:
        if speaker not in self.team.people:
            await chat.turn(self.team.member(speaker), ReplyRules(partial(_unsigned, speaker), pattern=grammar.TURN))
            return
        try:
            await chat.say(Agent(speaker), await hear(chat, speaker), "user")
        except Paused as absence:
            if speaker in self.options["human"]:
                raise
            raise Waiting(str(absence)) from None

    def callers(self) -> list[Agent]:
        return [*self.team.models.values(), *[SELECTOR] * (self.options["pick"] == "selector")]

    def seats(self) -> list[str]:
        return [*(agent.name for agent in self.options["agents"]), SELECTOR.name, USER]

    def readers(self) -> list[str]:
        return [name for name in self.team.models if name != USER]

    def needed_columns(self) -> set[str]:
        agents = self.options["agents"]
        if any(getattr(tool, "context_names", ()) for agent in agents for tool in agent.toolbox.values()):
            return set()  # A tool may set any variable.
        quoted = {name for agent in agents for name in getattr(agent.instructions, "quoted", ())}
        return quoted - self.options["context"].keys()

    def describe(self) -> Json:
        pick = self.options["pick"]
        return {
            "agents": [_described(agent) for agent in self.options["agents"]],
            "pick": pick if isinstance(pick, str) else code_name(pick),
            "stop": "" if self._stop is None else self._stop.description,
            "max_turns": self.options["max_turns"],
            "context": self.options["context"],
            "repeat_speaker": self.options["repeat_speaker"],
            "human": list(self.options["human"]),
        }


def _unsigned(name: str, reply: Reply) -> Reading:
    """Strip a leading name. An agent sees the others' words under their names, and often copies that."""
    reading = plain(reply)
    for signature in (f"{name}:", f"**{name}:**", f"**{name}**:", f"{name}："):
        if reading.text[: len(signature)].casefold() == signature.casefold():
            text = reading.text[len(signature) :].strip()
            return replace(reading, text=text, fault=reading.fault or ("" if text else "empty_reply"))
    return reading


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
    } | ({"guards": list(map(code_name, any_agent.load(agent.guards)))} if agent.guards else {})
