"""One running conversation. Everything that a flow does, it does through this."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, overload

import orjson
from pydantic import BaseModel

from camel_rp.core.agent import Agent
from camel_rp.core.backend import CONTEXT_LIMIT, Backend, Json, Request
from camel_rp.core.casting import Casting
from camel_rp.core.errors import Stop
from camel_rp.core.events import Event, Watcher
from camel_rp.core.journal import Step
from camel_rp.core.output import schema_of, typed
from camel_rp.core.prompts import Prompts
from camel_rp.core.records import Message
from camel_rp.core.requests import Packer, digest, perspective, request_key, with_note
from camel_rp.core.tape import Tape
from camel_rp.core.verdict import Judge, Verdict, plain

ATTEMPTS = 3

Output = TypeVar("Output", bound=BaseModel)
Person = Callable[[str, str], Awaitable[str]]
"""Given a seat's name and a question, returns what a person answers."""


@dataclass(frozen=True)
class Engine:
    """What all the conversations of a run share."""

    backend: Backend
    casting: Casting
    prompts: Prompts
    person: Person
    watcher: Watcher | None = None


@dataclass(frozen=True, slots=True)
class Form:
    """What a reply must be like."""

    judge: Judge = plain
    schema: Json | None = None
    pattern: str = ""


ANY_TEXT = Form()


class Chat:
    def __init__(self, engine: Engine, tape: Tape, variables: Json) -> None:
        self.id = tape.conversation
        self.messages: list[Message] = []
        self.notes: dict[str, str] = {}
        """What side calls have settled, such as the specified task."""
        self.variables = variables
        """What every prompt can use."""
        self.engine = engine
        self.tape = tape
        self._packer = Packer()

    def prompt(self, name: str, /, **variables: Any) -> str:
        return self.engine.prompts.render(name, **(self.variables | variables))

    async def turn(self, agent: Agent, *, opening: str = "") -> Message:
        """Let an agent speak. `opening` stands before the transcript, as the user's first words."""
        return self.keep(await self.draft(agent, perspective(agent, self.messages, opening)))

    @overload
    async def ask(self, agent: Agent, prompt: str, *, form: Form = ..., remember: str = "") -> str: ...

    @overload
    async def ask(self, agent: Agent, prompt: str, *, output: type[Output], remember: str = "") -> Output: ...

    async def ask(
        self,
        agent: Agent,
        prompt: str,
        *,
        output: type[BaseModel] | None = None,
        form: Form = ANY_TEXT,
        remember: str = "",
    ) -> Any:
        """A side call, outside the transcript. One that is remembered is not made again, even in a fork."""
        text = self.notes.get(remember)
        if text is None:
            if output:
                form = Form(typed(output), schema_of(output))
                prompt += "\n\n" + self.prompt("output", schema=orjson.dumps(form.schema).decode())
            step = await self.draft(agent, perspective(agent, [], prompt), form)
            text = step.text
            if remember:
                self.notes[remember], step.note = text, remember
                self.tape.amend(step)
        return output.model_validate_json(text) if output else text

    async def step(self, name: str, effect: Callable[..., Any], *arguments: Any) -> Any:
        """Journal any other effect, so that it happens once. Its arguments and result must be JSON."""

        async def perform(step: Step) -> None:
            step.result = orjson.loads(orjson.dumps(await call_off_loop(effect, *arguments)))

        wanted = Step(self.tape.next_number, name, "", digest(name, arguments), {"arguments": arguments})
        return (await self.tape.play(wanted, perform)).result

    async def consult(self, seat: str, question: str) -> str:
        """Ask a person. The answer is a step, so they can leave and come back."""

        async def perform(step: Step) -> None:
            step.result = await self.engine.person(seat, question)

        wanted = Step(self.tape.next_number, "human", seat, digest(seat, question), {"question": question})
        return str((await self.tape.play(wanted, perform)).result)

    async def log(self, kind: str, agent: str, decision: Json) -> None:
        """Put a decision into the trace."""

        async def perform(step: Step) -> None:
            step.result = decision

        await self.tape.play(Step(self.tape.next_number, kind, agent, digest(kind, agent), {}), perform)

    async def say(self, agent: Agent, text: str, role: str = "assistant") -> Message:
        """Put words into the transcript that need no call."""

        async def perform(step: Step) -> None:
            step.verdict = Verdict(text)

        wanted = Step(self.tape.next_number, "say", agent.name, digest(agent.name, text), {}, role=role)
        return self.keep(await self.tape.play(wanted, perform), role)

    async def draft(self, agent: Agent, messages: list[Json], form: Form = ANY_TEXT) -> Step:
        """Get a reply that passes its judge, asking again with a note on what was wrong."""
        first, asked = self.tape.next_number, messages
        for attempt in range(1, ATTEMPTS + 1):
            step = await self._call(agent, asked, form)
            verdict = self._judged(step, form.judge)
            if not verdict.fault:
                return step
            self._tell("rejected", step, verdict.fault)
            if verdict.fault == CONTEXT_LIMIT:
                break
            note = self.prompt(
                "repair", fault=verdict.fault, detail=verdict.detail, speaker=agent.name, attempt=attempt
            )
            asked = with_note(messages, note)
        raise Stop(verdict.fault, first)

    def keep(self, step: Step, role: str = "assistant") -> Message:
        """Enter a draft into the transcript."""
        if step.role != role:
            step.role = role
            self.tape.amend(step)
        self._packer.know(step)
        self.messages.append(step.message)
        self._tell("message", step, step.text)
        return self.messages[-1]

    async def _call(self, agent: Agent, messages: list[Json], form: Form) -> Step:
        number, model = self.tape.next_number, self.engine.casting.model_for(agent)
        seed = None if model.seed is None else int(digest(model.seed, self.id, number), 16) % 2**31
        request = Request(model, messages, self.id, seed, form.schema, form.pattern)

        async def perform(step: Step) -> None:
            listener = partial(self._tell, "text", step) if self.engine.watcher else None
            step.reply = await self.engine.backend.complete(request, listener)

        packed = self._packer.pack(agent.name, number, messages)
        return await self.tape.play(
            Step(number, "call", agent.name, request_key(request), packed, model.model), perform
        )

    def _judged(self, step: Step, judge: Judge) -> Verdict:
        # A recorded verdict stands, so that a change to the guards buys nothing again.
        if not step.verdict:
            assert step.reply
            overflowed = step.reply.finish == CONTEXT_LIMIT
            step.verdict = Verdict(fault=CONTEXT_LIMIT) if overflowed else judge(step.reply)
            self.tape.amend(step)
        return step.verdict

    def _tell(self, kind: Any, step: Step, text: str = "") -> None:
        if self.engine.watcher:
            self.engine.watcher(Event(kind, step.agent, step.number, text))


async def call_off_loop(function: Callable[..., Any], /, *arguments: Any) -> Any:
    """A plain function runs in a thread, where it cannot stall other conversations."""
    if inspect.iscoroutinefunction(function):
        return await function(*arguments)
    result = await asyncio.to_thread(function, *arguments)
    return await result if inspect.isawaitable(result) else result
