"""The two seats of one role play, and how each takes its turn."""

from collections.abc import Awaitable
from dataclasses import replace
from functools import partial
from operator import attrgetter, countOf
from typing import NoReturn

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Reply
from camel_rp.core.chat import Chat
from camel_rp.core.drafts import REVIEW, ReplyRules
from camel_rp.core.errors import Stop
from camel_rp.core.journal import Step
from camel_rp.core.marks import AGENT_ERROR
from camel_rp.core.records import Message, Task
from camel_rp.core.replies.debris import split_reasoning
from camel_rp.core.replies.reading import INVALID_OUTPUT, Reading
from camel_rp.core.tool_use.schemas import SchemaTool
from camel_rp.core.transcript import spoken
from camel_rp.flows import toolset
from camel_rp.flows.own_code import code_name
from camel_rp.flows.people import hear
from camel_rp.flows.roleplay import critic, grammars, own_agent, review
from camel_rp.flows.roleplay.base import RolePlayBase
from camel_rp.flows.roleplay.environment import Environment, written
from camel_rp.flows.roleplay.outline import Outline
from camel_rp.flows.roleplay.own_system import OWN_SYSTEM
from camel_rp.flows.roleplay.preparation import planned_steps
from camel_rp.flows.roleplay.stock import STOCK, STRUCTURED, Stock, is_broken_stock, stock_in
from camel_rp.flows.roleplay.views import Views
from camel_rp.flows.turns import guards, paper
from camel_rp.flows.turns.protocol import Parsed, as_written

_ROLE = attrgetter("role")


class Speakers:
    def __init__(self, chat: Chat, flow: RolePlayBase, task: Task, outline: Outline) -> None:
        self._chat, self._flow, self._options = chat, flow, flow.options
        tools, facts = toolset.of_task(task, flow.options["tools"]), chat.variables["known_facts"]
        for_user = [chat.prompt("user"), facts and chat.prompt("facts", facts=facts)]
        if earlier_talks := chat.variables["earlier_talks"]:
            for_user.append(chat.prompt("said_before", conversations=earlier_talks))
        has_schemas = any(isinstance(tool, SchemaTool) for tool in tools)
        # An extended conversation keeps the system prompt that it had.
        explains_tools = has_schemas and not flow.takes_runs
        ours = ["assistant", "tool_use"] if explains_tools else ["assistant"]
        ours = [] if flow.options["assistant_function"] and not flow.takes_runs else ours
        system = chat.variables[OWN_SYSTEM] or "\n\n".join(map(chat.prompt, ours))
        self._user = Agent("user", "\n\n".join(filter(None, for_user)))
        self._assistant = Agent("assistant", system, tools=tools, tool_timeout=flow.options["tool_timeout"])
        self._environment = Environment(chat, task, self._assistant, flow.options["tool_errors"])
        self._takes_stock = chat.variables["take_stock"]
        self._is_own_assistant = chat.variables["is_own_assistant"]
        self._schema = STOCK if self._takes_stock else STRUCTURED if flow.options["structured"] else None
        self._views = Views(chat, flow, outline)
        self._planned = planned_steps(chat.variables["plan"]) if self.follows_plan(chat, flow) else []
        self.last_turn = flow.last_turn(chat, task)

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
        return countOf(map(_ROLE, self._chat.messages), "user") - self.awaits_answer

    @property
    def awaits_answer(self) -> bool:
        return bool(self._chat.messages) and not self._chat.messages[-1].ends_turn

    @property
    def is_played_out(self) -> bool:
        length = self._flow.length or len(self._planned)
        return bool(length) and self.turns >= length

    @property
    def user_is_a_model(self) -> bool:
        return not (self._planned or "user" in self._options["human"])

    async def open_with(self, opening: str) -> None:
        """Say the brief's first message, unless a guard objects. Then the AI user opens."""
        parsed = as_written(opening, "user", markers=self._flow.markers)
        if recorded := self._chat.tape.upcoming:
            passes = recorded.kind == "say"
        else:
            turn = self._turn("user", Reply(opening), parsed)
            passes = not await guards.first_objection(turn, [*self._flow.active_guards, *self._flow.async_guards])
        if passes:
            await self._chat.say(self._user, parsed.text, "user")

    async def ask_without_a_model(self) -> bool:
        """Say the next planned step, or hear a person. False if the person ends the conversation."""
        if not self._planned:
            return await self._hear(self._user, "Type the next instruction, or <TASK_DONE> to finish.")
        await self._chat.say(self._user, f"Instruction: {self._planned[self.turns]}", "user")
        return True

    def draft_message(self) -> Awaitable[Step]:
        """The AI user's reply, which is not yet in the transcript."""
        pattern = grammars.INSTRUCTION if self._flow.markers and not self._schema else ""
        return self._draft(self._user, ReplyRules(partial(self._read, "user"), self._schema, pattern))

    async def answer(self, *, is_redrawn: bool = False) -> None:
        if "assistant" in self._options["human"]:
            await self._hear(self._assistant, "Type the solution.")
            return
        if self._chat.lookups.looks_up(self._assistant) and not is_redrawn:
            is_told = self._flow.export_style.tells_task and not (self._takes_stock or self._is_own_assistant)
            task = self._chat.variables["task"] if is_told else ""
            await self._chat.lookups.before_turn(self._assistant, self._in_window(), task)
        rules = ReplyRules(partial(self._read, "assistant"), pattern=grammars.SOLUTION, stands=self._flow.answers_stand)
        draft = partial(self._only_draft, rules) if rules.stands else partial(self._draft, self._assistant, rules)
        answer = await self._chat.respond(self._assistant, draft, self._environment.stand_in)
        if rules.stands and self._options["review"]:
            step = self._chat.tape.steps[answer.step - 1]
            if await review.objection(self._chat, self._in_window()[:-1], step):
                self._chat.mark_flawed(REVIEW)

    async def _only_draft(self, rules: ReplyRules) -> Step:
        """Draft an answer that is never drawn again. An empty one, or a bad tool call, ends the conversation."""
        chat, agent, first = self._chat, self._assistant, self._chat.tape.next_number
        if function := self._options["assistant_function"]:
            asked, is_measured = self._views.of(agent, self._in_window()), self._options["evaluation"]
            if (words := await own_agent.take_turn(chat, agent, function, asked, is_measured=is_measured)) is None:
                await self._end_on("", AGENT_ERROR, first)
            # The function has already run its tools. Their schemas are passed only so that the record has them.
            tools = [tool.schema() for tool in agent.toolbox.values()] or None
            rules = replace(rules, given=(f"function:{code_name(function)}", words), tools=tools)
            agent = replace(agent, tools=())
        step = await self._draft(agent, rules)
        said = step.message
        if said.tool_calls and said.flaw:
            await self._end_on("\n".join(map(written, said.calls)), said.flaw, first)
        if not (said.tool_calls or said.content):
            await self._end_on("", said.flaw or guards.empty_reply.__name__, first)
        return step

    async def _end_on(self, words: str, flaw: str, first_step: int) -> NoReturn:
        """End the conversation. An evaluation records a flawed answer, so that no restart draws it again."""
        if not self._options["evaluation"]:
            raise Stop(flaw, first_step)
        await self._chat.say(self._assistant, words)
        self._chat.mark_flawed(flaw)
        raise Stop(flaw)

    def drop_unanswered(self) -> None:
        while self.awaits_answer:
            self._chat.messages.pop()

    async def _hear(self, seat: Agent, hint: str) -> bool:
        """A person's words get their marker, and no guard. False if they end the conversation."""
        while True:
            said = self._flow.as_said(await hear(self._chat, seat.name, hint), seat.name)
            if said.done:
                return False
            if said.text:
                await self._chat.say(seat, said.text, seat.name)
                return True

    def _draft(self, agent: Agent, rules: ReplyRules) -> Awaitable[Step]:
        said = self._in_window()
        messages = self._views.of(agent, said)
        if self._flow.async_guards:
            rules = replace(rules, vet=partial(self._vet, agent.name))
        if self._options["review"] and not rules.stands:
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
        if parsed := self._parse(role, reply):
            return guards.read_turn(self._turn(role, reply, parsed), self._flow.active_guards)
        return Reading(reply.text, "truncated" if reply.is_cut_off else INVALID_OUTPUT)

    async def _vet(self, role: str, reply: Reply) -> Reading | None:
        turn = self._turn(role, reply, self._parse(role, reply) or Parsed())
        return await guards.first_objection(turn, self._flow.async_guards)

    def _turn(self, role: str, reply: Reply, parsed: Parsed) -> guards.Turn:
        chat, is_own = self._chat, role == "assistant" and self._is_own_assistant
        writes_markers = self._flow.markers and not (self._takes_stock or is_own)
        history = spoken(chat.messages) if self._assistant.tools else chat.messages
        turn = guards.Turn.of(parsed, role, reply, history, chat.variables["task"], markers=writes_markers)
        return replace(turn, may_repeat=True) if is_own else turn

    def _parse(self, role: str, reply: Reply) -> Parsed | None:
        """None for JSON that cannot be read."""
        text, markers = split_reasoning(reply.text)[1], self._flow.markers
        if role == "assistant":
            is_plain = self._takes_stock or self._is_own_assistant or not markers
            return as_written(text, role, markers=markers) if is_plain else paper.parse(text, role, markers=markers)
        if self._schema and (stock := stock_in(reply)):
            return self._message_of(stock)
        if self._schema and is_broken_stock(text):
            return None
        answer = self._chat.messages[-1].content if self._chat.messages else ""
        if self._takes_stock and not paper.is_in_protocol(text):
            return as_written(text, role, markers=markers)
        return paper.parse(text, role, markers=markers, answer=answer)

    def _message_of(self, stock: Stock) -> Parsed:
        if not stock.message or paper.is_only_token(stock.message):
            return Parsed(done=True)
        if stock.input and self._flow.markers:
            return paper.parse(f"{stock.message}\nInput: {stock.input}", "user", markers=True)
        return as_written("\n\n".join(filter(None, (stock.message, stock.input))), "user", markers=self._flow.markers)
