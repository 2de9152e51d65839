"""Getting a usable reply from a model: the call, the verdict, and the repair."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from camel_rp.core.agent import Agent
from camel_rp.core.backend import CONTEXT_LIMIT, Json, Request
from camel_rp.core.engine import Engine
from camel_rp.core.errors import Stop
from camel_rp.core.journal import Step
from camel_rp.core.requests import Packer, digest, request_key
from camel_rp.core.tape import Tape
from camel_rp.core.verdict import Judge, Verdict, plain

ATTEMPTS = 3


@dataclass(frozen=True, slots=True)
class Form:
    """What a reply must be like."""

    judge: Judge = plain
    schema: Json | None = None
    pattern: str = ""
    tools: list[Json] | None = None


ANY_TEXT = Form()


class Drafter:
    def __init__(self, engine: Engine, tape: Tape, prompt: Callable[..., str]) -> None:
        self.packer = Packer()
        self._engine, self._tape, self._prompt = engine, tape, prompt
        self._draws: Counter[str] = Counter()

    async def draft(self, agent: Agent, messages: list[Json], form: Form) -> Step:
        """A reply that passes its judge. A bad one is asked for again, with a note on what was wrong."""
        first, asked = self._tape.next_number, messages
        for attempt in range(1, ATTEMPTS + 1):
            step = await self._call(agent, asked, form)
            verdict = self._judged(step, form.judge)
            if not verdict.fault:
                self.packer.know(step)
                return step
            self._engine.tell("rejected", step, verdict.fault)
            if verdict.fault == CONTEXT_LIMIT:
                break
            note = self._prompt(
                "repair", fault=verdict.fault, detail=verdict.detail, speaker=agent.name, attempt=attempt
            )
            asked = [*messages[:-1], messages[-1] | {"content": f"{messages[-1]['content']}\n\n{note}"}]
        raise Stop(verdict.fault, first)

    async def _call(self, agent: Agent, messages: list[Json], form: Form) -> Step:
        engine, number, conversation = self._engine, self._tape.next_number, self._tape.conversation
        model = engine.casting.model_for(agent)
        seed = None if model.seed is None else int(digest(model.seed, conversation, number), 16) % 2**31
        request = Request(model, messages, conversation, seed, form.schema, form.pattern, form.tools)
        key = request_key(request)
        self._draws[key] += 1
        request.draw = (self._tape.draw, self._draws[key])

        async def perform(step: Step) -> None:
            listener = partial(engine.tell, "text", step) if engine.watcher else None
            step.reply = await engine.backend.complete(request, listener)

        wanted = Step(number, "call", agent.name, key, self.packer.pack(agent.name, request), model.model)
        step = await self._tape.play(wanted, perform)
        self.packer.sent(step, request)
        return step

    def _judged(self, step: Step, judge: Judge) -> Verdict:
        # A recorded verdict stands, so that a change to the guards buys nothing again.
        if not step.verdict:
            assert step.reply
            overflowed = step.reply.finish == CONTEXT_LIMIT
            step.verdict = Verdict(fault=CONTEXT_LIMIT) if overflowed else judge(step.reply)
            self._tape.amend(step)
        return step.verdict
