"""One running conversation. Everything that a flow does, it does through this."""

from collections.abc import Awaitable, Callable, Coroutine, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, overload

import orjson
from pydantic import BaseModel

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json, Reply
from camel_rp.core.drafts import ANY_TEXT, SENT_BACK, Drafter, ReplyRules
from camel_rp.core.engine import Engine
from camel_rp.core.errors import UsageError
from camel_rp.core.journal import OFFERED, Step
from camel_rp.core.passages.lookups import Lookups
from camel_rp.core.perspective import Perspective
from camel_rp.core.records import Message
from camel_rp.core.replies.reading import Reading, schema_of, typed
from camel_rp.core.requests import digest
from camel_rp.core.tape import Tape
from camel_rp.core.threads import call_off_loop
from camel_rp.core.tool_use.call_rules import CallRules
from camel_rp.core.tool_use.functions import Context
from camel_rp.core.tool_use.running import MOST_CALLS_AT_ONCE, apply_changes, run_call
from camel_rp.core.transcript import ToolRound, last_round, opens_itself, rounds_in_turn

Output = TypeVar("Output", bound=BaseModel)
StandIn = Callable[[Json], Awaitable[tuple[str, Json] | None]]
"""May give the text and the outcome of a tool call, in steps of its own, so that the tool does not run."""


class Chat:
    def __init__(self, engine: Engine, tape: Tape, variables: Json, context: Json | None = None) -> None:
        self.id = tape.conversation
        self.messages: list[Message] = []
        self.context = Context(deepcopy(context) if context else {})
        self.notes: dict[str, str] = {}
        """What side calls have settled, such as the specified task."""
        self.variables = variables
        """What every prompt can use."""
        self.engine, self.tape = engine, tape
        # Not a bound method: that would be a cycle, and keep a finished conversation until the next collection.
        self._prompt = partial(engine.prompts.render_with, variables)
        self._drafter = Drafter(engine, tape, self._prompt)
        self.packer = self._drafter.packer
        self.lookups = Lookups(engine, tape, self._prompt, self.packer)
        for step in tape.steps:
            if step.came_with_fork and step.inherited != OFFERED:
                self._restore(step)

    async def turn(self, agent: Agent, rules: ReplyRules = ANY_TEXT) -> Message:
        """Let an agent speak to the task and the transcript, using its tools until it answers or hands over."""
        opening = "" if opens_itself(self.messages) else self.variables["task"]
        if self.engine.guarding and (vet := self.engine.guarding(agent, self.messages, self.variables["task"])):
            rules = replace(rules, vet=vet)
        await self.lookups.before_turn(agent, self.messages, opening)
        return await self.respond(agent, lambda: self.draft(agent, self.view(agent, self.messages, opening), rules))

    @overload
    async def ask(self, agent: Agent, prompt: str, *, rules: ReplyRules = ..., remember: str = "") -> str: ...

    @overload
    async def ask(self, agent: Agent, prompt: str, *, output: type[Output], remember: str = "") -> Output: ...

    async def ask(
        self,
        agent: Agent,
        prompt: str,
        *,
        output: type[BaseModel] | None = None,
        rules: ReplyRules = ANY_TEXT,
        remember: str = "",
    ) -> Any:
        """A side call, outside the transcript and without tools. With `remember`, forks reuse its reply."""
        text = self.notes.get(remember)
        if text is None:
            prompt = await self.lookups.with_passages(agent, prompt, self.variables["task"])
            if output:
                rules = ReplyRules(typed(output), schema_of(output))
                prompt += "\n\n" + self.prompt("output", schema=orjson.dumps(rules.schema).decode())
            step = await self._drafter.draft(agent, self._seen_by(agent).of(self._system(agent), prompt, []), rules)
            text = step.text
            if remember:
                self.notes[remember], step.note = text, remember
                self.tape.amend(step)
        return output.model_validate_json(text) if output else text

    async def step(self, name: str, effect: Callable[..., Any], *arguments: Any) -> Any:
        """Journal any other effect, so that it happens once. Its arguments and result must be JSON."""
        effect = partial(call_off_loop, effect, *arguments)
        return await self._record("step", name, digest(name, arguments), {"arguments": arguments}, effect)

    async def consult(self, seat: str, question: str) -> str:
        """Ask a person. The answer is a step, so they can leave and come back."""
        effect = partial(call_off_loop, self.engine.person, seat, question)
        return str(await self._record("human", seat, digest("human", seat, len(self.messages)), {}, effect))

    async def log(self, kind: str, agent: str, decision: Json) -> None:
        """Put a decision into the trace."""

        async def decide() -> Json:
            return decision

        # A reason is commentary: a later version may word it differently and still resume.
        key = digest(kind, agent, decision | {"reason": ""}, len(self.messages))
        await self._record(kind, agent, key, {}, decide)

    async def say(self, agent: Agent, text: str, role: str = "assistant") -> Message:
        """Put words into the transcript that need no call."""
        if role not in ("user", "assistant"):
            raise UsageError(
                f"chat.say takes the role 'user' or 'assistant', not {role!r}. A system prompt is an agent's"
                " instructions."
            )

        async def perform(step: Step) -> None:
            step.reading = Reading(text)

        wanted = Step(self.tape.next_number, "say", agent.name, digest(agent.name, text), {}, role=role)
        return self.keep(await self.tape.play(wanted, perform), role)

    def prompt(self, name: str, /, **variables: Any) -> str:
        return self._prompt(name, **variables)

    # The parts of a turn, for flows that take turns in their own way.

    def view(
        self,
        agent: Agent,
        transcript: Sequence[Message],
        opening: str = "",
        *,
        named: bool = True,
        explains_passages: bool = True,
    ) -> list[Json]:
        """The messages of the agent's next request. `opening` stands first, as the user's words."""
        system, shown = self._system(agent), []
        if self.lookups.looks_up(agent):
            shown = self.lookups.shown_to(agent, transcript)
            # An extended conversation's system prompt may already explain the passages.
            if explains_passages and (briefing := self.lookups.briefing(agent)) not in system:
                system = f"{system}\n\n{briefing}".strip()
        return self._seen_by(agent, named=named).of(system, opening, transcript, shown)

    async def begin_with(self, given: Sequence[Step]) -> None:
        """Enter steps that were taken elsewhere, such as those of `given_steps`."""

        async def perform(_: Step) -> None:
            pass

        for step in given:
            self._restore(await self.tape.play(step, perform))

    def draft(self, agent: Agent, messages: list[Json], rules: ReplyRules = ANY_TEXT) -> Coroutine[Any, Any, Step]:
        """A reply that has passed the rules, and is not yet in the transcript."""
        if agent.tools or agent.handoffs:
            may_call = rounds_in_turn(self.messages) < agent.max_tool_rounds
            tools = agent.tool_schemas(lambda taker, about: self.prompt("transfer", taker=taker, description=about))
            calling = CallRules(agent.toolbox, rules.read, may_call)
            rules = replace(rules, read=calling.read, tools=tools, complete=calling.take_calls_from_text)
        return self._drafter.draft(agent, messages, rules)

    def keep(self, step: Step, role: str = "assistant") -> Message:
        """Enter a step into the transcript."""
        if step.role != role:
            step.role = role
            self.tape.amend(step)
        message = step.message
        self.packer.know(step)
        self.messages.append(message)
        if role == "tool":
            apply_changes(step.result, self.context)
        self.engine.tell_message(step, message)
        return message

    def send_back(self, fault: str) -> None:
        """Take the last message out of the transcript, as a rejected reply."""
        step = self.tape.steps[self.messages.pop().step - 1]
        step.role, step.reading = "", Reading(step.text, fault, SENT_BACK)
        self.tape.amend(step)
        self.engine.tell("rejected", step, fault)

    def mark_flawed(self, flaw: str) -> None:
        """Keep the last message in the transcript, and mark it so that exports do not train on it."""
        step = self.tape.steps[self.messages[-1].step - 1]
        step.reading = Reading(step.text, flaw=step.message.flaw or flaw)
        self.tape.amend(step)
        self.messages[-1] = step.message

    def take_over(self) -> None:
        """Restore the messages and notes that an older release recorded, and continue after them."""
        for step in self.tape.pass_over_older():
            self._restore(step)

    async def respond(
        self, agent: Agent, draft: Callable[[], Awaitable[Step]], stand_in: StandIn | None = None
    ) -> Message:
        """Run one turn: draft a reply, run its tool calls, and repeat until a reply calls none or hands over."""
        calling = last_round(self.messages)
        calling = calling if calling and not calling.ends_turn else None
        while True:
            while calling and len(calling.results) < len(calling.calls):
                await self._answer(agent, calling, stand_in)
                calling = last_round(self.messages)
            if calling and calling.handoff:
                return self.messages[-1]
            if not self.keep(await draft()).tool_calls:
                return self.messages[-1]
            calling = last_round(self.messages)

    def _system(self, agent: Agent) -> str:
        return agent.instructions if isinstance(agent.instructions, str) else agent.instructions(self.context)

    def _seen_by(self, agent: Agent, *, named: bool = True) -> Perspective:
        model = self.engine.role_models.model_for(agent).model

        def own_reply(message: Message) -> Reply | None:
            step = self.tape.steps[message.step - 1]
            return step.reply if step.model == model else None

        return Perspective(agent.name, self.prompt, own_reply, named)

    async def _answer(self, agent: Agent, calling: ToolRound, stand_in: StandIn | None) -> None:
        position = len(calling.results)
        call = calling.calls[position]
        played = await stand_in(call) if stand_in and position < MOST_CALLS_AT_ONCE else None

        async def serve(name: str, arguments: str, timeout: float) -> tuple[str, bool]:
            assert self.engine.servers
            return await self.engine.servers.call_tool(self.id, name, arguments, timeout)

        async def perform(step: Step) -> None:
            text, step.result = played or await run_call(
                agent, call, self.context, position, bool(calling.handoff), serve
            )
            step.reading = Reading(text)

        request = {"caller": agent.name, "id": call["id"], "arguments": call["arguments"]}
        wanted = Step(self.tape.next_number, "tool", call["name"], digest(call), request, role="tool")
        self.keep(await self.tape.play(wanted, perform), "tool")

    async def _record(
        self, kind: str, agent: str, key: str, request: Json, effect: Callable[[], Awaitable[Any]]
    ) -> Any:
        async def perform(step: Step) -> None:
            step.result = orjson.loads(orjson.dumps(await effect()))

        return (await self.tape.play(Step(self.tape.next_number, kind, agent, key, request), perform)).result

    def _restore(self, step: Step) -> None:
        if step.role:
            self.keep(step, step.role)
        if step.note:
            self.notes[step.note] = step.text
