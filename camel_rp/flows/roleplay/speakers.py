"""The two seats of one role play, and how each takes its turn."""

from collections.abc import Awaitable
from dataclasses import replace
from functools import partial
from operator import attrgetter, countOf

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Reply
from camel_rp.core.chat import Chat
from camel_rp.core.drafts import ReplyRules
from camel_rp.core.journal import Step
from camel_rp.core.reading import Reading
from camel_rp.core.records import Message, Task
from camel_rp.core.schema_tools import SchemaTool
from camel_rp.core.transcript import spoken
from camel_rp.flows import toolset
from camel_rp.flows.people import hear
from camel_rp.flows.roleplay import critic, grammars, review, structured
from camel_rp.flows.roleplay.base import RolePlayBase
from camel_rp.flows.roleplay.environment import Environment, column_as_text
from camel_rp.flows.roleplay.handout import assistant_prompt
from camel_rp.flows.roleplay.manners import MANNER
from camel_rp.flows.roleplay.preparation import planned_steps
from camel_rp.flows.roleplay.stock_check import StockCheck
from camel_rp.flows.roleplay.views import Views
from camel_rp.flows.turns import guards
from camel_rp.flows.turns.protocol import parse

_ROLE = attrgetter("role")


class Speakers:
    def __init__(self, chat: Chat, flow: RolePlayBase, task: Task, said_before: list[list[str]]) -> None:
        self._chat, self._flow, self._options, self._guards = chat, flow, flow.options, flow.active_guards
        tools = toolset.of_task(task, flow.options["tools"])
        # Runs with Python functions alone began before these prompts, and must go on as they were.
        has_schemas = any(isinstance(tool, SchemaTool) for tool in tools)
        facts = column_as_text(task, "facts") if has_schemas or (tools and "expected" in task.metadata) else ""
        if has_schemas:
            self._guards = guards.allowing_limits(self._guards)
        for_user = [chat.prompt("user"), facts and chat.prompt("facts", facts=facts)]
        for_user += [chat.prompt("said_before", conversations=said_before)] if said_before else []
        for_assistant = [assistant_prompt(chat)] + ([chat.prompt("tool_use")] if has_schemas else [])
        self._user = Agent("user", "\n\n".join(filter(None, for_user)))
        self._assistant = Agent(
            "assistant", "\n\n".join(for_assistant), tools=tools, tool_timeout=flow.options["tool_timeout"]
        )
        self._environment = Environment(chat, task, self._assistant, flow.options["tool_errors"])
        self.last_turn = flow.last_turn(chat, task)
        self._takes_stock = chat.variables["take_stock"]
        self._schema = structured.TURN if flow.options["structured"] else None
        if self._takes_stock:
            self._schema = structured.STOCK_AND_INSTRUCTION if flow.markers else structured.STOCK_AND_MESSAGE
        self._views = Views(chat, flow, has_tools=bool(tools))
        self._stock = StockCheck(chat, self._views, self._guards, markers=flow.markers)
        self._planned = planned_steps(chat.variables["plan"]) if self.follows_plan(chat, flow) else []

    @staticmethod
    def follows_plan(chat: Chat, flow: RolePlayBase) -> bool:
        """The embedded model repeats itself as the AI user, so the planned steps are its instructions."""
        if "user" in flow.options["human"]:
            return False
        if not (flow.options["plan"] and flow.markers and chat.engine.role_models.model_for(Agent("user")).is_local):
            return False
        return bool(planned_steps(chat.notes.get("plan", "")))

    @property
    def turns(self) -> int:
        return countOf(map(_ROLE, self._chat.messages), "user") - self.awaits_solution

    @property
    def awaits_solution(self) -> bool:
        return bool(self._chat.messages) and not self._chat.messages[-1].ends_turn

    @property
    def is_played_out(self) -> bool:
        length = self._flow.length or len(self._planned)
        return bool(length) and self.turns >= length

    async def instruct(self) -> bool:
        """False if the AI user ends the task instead."""
        if "user" in self._options["human"]:
            return await self._hear(self._user, "Type the next instruction, or <TASK_DONE> to finish.")
        if self._planned:
            await self._chat.say(self._user, f"Instruction: {self._planned[self.turns]}", "user")
            return True
        pattern = grammars.INSTRUCTION if self._flow.markers and not self._schema else ""
        made_with = (
            self._views.to_tell(self.last_turn - self.turns, self._stock.last_asked()) if self._takes_stock else {}
        )
        made_with |= {MANNER: manner} if (manner := self._chat.variables["manner_names"]) else {}
        rules = ReplyRules(partial(self._read, "user"), self._schema, pattern, made_with=made_with)
        step = await self._draft(self._user, rules)
        if step.reading and step.reading.done:
            return False
        self._chat.keep(step, "user")
        return True

    async def solve(self) -> None:
        if "assistant" in self._options["human"]:
            await self._hear(self._assistant, "Type the solution.")
            return
        if self._chat.lookups.looks_up(self._assistant):
            task = self._chat.variables["task"] if self._flow.export_style.tells_task else ""
            await self._chat.lookups.before_turn(self._assistant, self._in_window(), task)
        told = self._views.handout.to_tell(is_last=self.turns + 1 >= self.last_turn)
        assistant = self._views.handout.briefed(self._assistant, told)
        rules = ReplyRules(partial(self._read, "assistant"), pattern=grammars.SOLUTION, made_with=told)
        await self._chat.respond(assistant, lambda: self._draft(assistant, rules), self._environment.stand_in)

    def drop_unanswered(self) -> None:
        while self.awaits_solution:
            self._chat.messages.pop()

    async def _hear(self, seat: Agent, hint: str) -> bool:
        """A person's words get their marker, and no guard. False if they end the task."""
        while True:
            parsed = parse(await hear(self._chat, seat.name, hint), seat.name, markers=self._flow.markers)
            if parsed.done:
                return False
            if parsed.text:
                await self._chat.say(seat, parsed.text, seat.name)
                return True

    def _draft(self, agent: Agent, rules: ReplyRules) -> Awaitable[Step]:
        said = self._in_window()
        messages = self._views.of(agent, said, rules.made_with or {})
        if self._flow.async_guards:
            rules = replace(rules, vet=partial(self._vet, agent.name))
        if self._options["review"]:
            rules = replace(rules, review=partial(review.objection, self._chat, list(said)))
        if self._options["critic"] and self._options["critic_for"] in (agent.name, "both"):
            return critic.best_draft(self._chat, agent, messages, rules, self._options)
        return self._chat.draft(agent, messages, rules)

    def _in_window(self) -> list[Message]:
        messages, window = self._chat.messages, self._options["window"]
        if not window or self.turns <= window:
            return messages
        starts = [index for index, message in enumerate(messages) if message.role == "user"]
        return messages[starts[self.turns - window] :]

    def _read(self, role: str, reply: Reply) -> Reading:
        said, history, task = self._to_read(role, reply)
        # The last step played is this reply's own.
        is_retry = any(step.reading and step.reading.fault for step in self._chat.tape.played[-2:-1])
        active = guards.sure_ones(self._guards) if is_retry else self._guards
        reading = guards.read_turn(said, role, history, task, active, markers=self._flow.markers)
        if role != "user" or said is reply:
            return reading
        if not (reading.fault or reading.done) and structured.breaks_off(reply) and guards.truncated in self._guards:
            return Reading(reading.text, guards.truncated.__name__, structured.BROKE_OFF)
        if not self._takes_stock:
            return reading
        return self._stock.verdict(reading, reply, lambda text: self._read(role, replace(reply, text=text)))

    async def _vet(self, role: str, reply: Reply) -> Reading | None:
        said, history, task = self._to_read(role, reply)
        turn = guards.turn_of(said, role, history, task, markers=self._flow.markers)
        return await guards.awaited_objection(turn, self._flow.async_guards)

    def _to_read(self, role: str, reply: Reply) -> tuple[Reply, list[Message], str]:
        """The reply in words, what was said before it, and the task."""
        chat = self._chat
        if role == "user" and self._schema:
            last = self._stock.last_asked()
            is_first = not last or (self._flow.takes_runs and chat.tape.steps[last - 1].kind == "say")
            reply = structured.as_text(
                reply,
                markers=self._flow.markers,
                is_first=is_first,
                not_asked=self._stock.not_asked if self._takes_stock else list,
                was_asked=self._stock.asked.over_all_messages,
            )
        return reply, spoken(chat.messages) if self._assistant.tools else chat.messages, chat.variables["task"]
