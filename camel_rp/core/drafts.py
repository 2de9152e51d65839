"""Getting a usable reply from a model: the call, the reading, and the repair."""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from camel_rp.core.agent import Agent, Model
from camel_rp.core.backend import BAD_SAMPLE, CONTEXT_LIMIT, Json, Reply, Request
from camel_rp.core.engine import Engine, Vet
from camel_rp.core.errors import Stop
from camel_rp.core.journal import Step
from camel_rp.core.replies.dropped import DROPPED, PromptCounts
from camel_rp.core.replies.reading import INVALID_OUTPUT, Reading, ReadReply, plain
from camel_rp.core.requests import Packer, RunningKey, digest, unpack
from camel_rp.core.settings.credentials import without_secrets
from camel_rp.core.tape import Tape

ATTEMPTS = 3
REVIEW = "review"
"""The fault of a reply that its reviewer rejected."""
SENT_BACK = "The one who received it sent it back."
"""The detail of a reply that had entered the transcript, and was taken out again."""
_BLOCKED = "The filter blocks this prompt, so it is not asked again."
_UNPARSED = "Its tool call or its JSON could not be read. Write it exactly in the form that is asked for."


@dataclass(slots=True)
class ReplyRules:
    """What a reply must be like."""

    read: ReadReply = plain
    schema: Json | None = None
    pattern: str = ""
    tools: list[Json] | None = None
    complete: Callable[[Reply, int], None] | None = None
    """May add to a reply before it is journaled. It gets the number of the step too."""
    vet: Vet | None = None
    """May still reject a reply in words that `read` has passed. Like `read`, it sees a reply once."""
    review: Callable[[Step], Awaitable[str]] | None = None
    """Takes steps of its own to find an objection to a reply that has been read without one."""
    stands: bool = False
    """The first reply stands, and is never one from a cache. A fault in it becomes its flaw."""
    given: tuple[str, str] | None = None
    """Who wrote the reply, and its text, where that was no model."""


ANY_TEXT = ReplyRules()


class Drafter:
    def __init__(self, engine: Engine, tape: Tape, prompt: Callable[..., str]) -> None:
        self.packer = Packer()
        self._engine, self._tape, self._prompt = engine, tape, prompt
        self._counts, self._keys = PromptCounts(), defaultdict[str, RunningKey](RunningKey)
        # A conversation that is tried again must not get its failed replies back, from a cache or by a seed.
        self._failed = Counter(step.key for step in tape.superseded if step.reading and step.reading.fault)
        self._draws = self._failed.copy()

    async def draft(self, agent: Agent, messages: list[Json], rules: ReplyRules) -> Step:
        """A reply that passes the rules. A bad one is asked for again, with a note on what was wrong."""
        first, asked = self._tape.next_number, messages
        for attempt in range(1, ATTEMPTS + 1):
            step, request = await self._call(agent, asked, rules)
            reading = await self._read(step, request, rules)
            if rules.review and reading.fault in ("", REVIEW):
                reading = await self._reviewed(step, rules.review)
            if not reading.fault:
                self.packer.know(step)
                return step
            self._engine.tell("rejected", step, reading.fault)
            if reading.fault == CONTEXT_LIMIT or reading.detail == _BLOCKED:
                break
            note = self._prompt(
                "repair", fault=reading.fault, detail=reading.detail, speaker=agent.name, attempt=attempt
            )
            asked = [*messages[:-1], messages[-1] | {"content": f"{messages[-1]['content']}\n\n{note}"}]
        raise Stop(reading.fault, first)

    async def _call(self, agent: Agent, messages: list[Json], rules: ReplyRules) -> tuple[Step, Request]:
        engine, number, conversation = self._engine, self._tape.next_number, self._tape.conversation
        model = Model(model=rules.given[0]) if rules.given else engine.role_models.model_for(agent)
        request = Request(model, messages, conversation, None, rules.schema, rules.pattern, rules.tools)
        request.is_fresh = rules.stands
        key = self._key(agent, request, number)
        if model.seed is not None:
            retries = [self._failed[key]] if self._failed[key] else []
            request.seed = int(digest(model.seed, conversation, number, *retries), 16) % 2**31
        self._draws[key] += 1
        request.draw = (self._tape.draw, self._draws[key])

        async def perform(step: Step) -> None:
            if rules.given:
                step.reply = Reply(rules.given[1], cost=0)
                return
            listener = partial(engine.tell, "text", step) if engine.watcher else None
            step.reply = await engine.backend.complete(request, listener)
            if rules.complete:
                rules.complete(step.reply, number)

        wanted = Step(number, "call", agent.name, key, self.packer.pack(agent.name, request), model.model)
        step = await self._tape.play(wanted, perform)
        if step.key == key:  # The keys differ if the tape reused a reply that an older release asked for.
            self.packer.sent(step, request)
        return step, request

    async def _reviewed(self, step: Step, review: Callable[[Step], Awaitable[str]]) -> Reading:
        assert step.reading
        self.packer.know(step)
        if objection := await review(step):
            step.reading = Reading(step.text, REVIEW, objection)
            self._tape.amend(step)
        return step.reading

    def _key(self, agent: Agent, request: Request, number: int) -> str:
        body = request.model.extra_body
        if body and without_secrets(body) != body and number <= len(self._tape.steps):
            # Older runs hashed the secrets too, so match a recorded step by its model and messages instead.
            step, steps = self._tape.steps[number - 1], {step.number: step for step in self._tape.steps}
            if step.kind == "call" and step.model == request.model.model and unpack(step, steps) == request.messages:
                return step.key
        return self._keys[agent.name].of(request)

    async def _read(self, step: Step, request: Request, rules: ReplyRules) -> Reading:
        reply = step.reply
        assert reply
        has_dropped = self._counts.shows_dropping(step.agent, request, reply)
        # A recorded reading is reused, so that changing the guards does not pay for a reply again.
        if not step.reading:
            if has_dropped:
                step.reading = Reading(fault=CONTEXT_LIMIT, detail=DROPPED.format(tokens=reply.prompt_tokens))
            elif reply.finish == CONTEXT_LIMIT:
                step.reading = Reading(fault=CONTEXT_LIMIT)
            elif reply.finish != "stop" and reply.is_blocked:
                step.reading = Reading(plain(reply).text, "refusal", _BLOCKED)
            elif reply.finish == BAD_SAMPLE:
                step.reading = Reading(fault=INVALID_OUTPUT, detail=_UNPARSED)
            else:
                reading = rules.read(reply)
                if rules.vet and not (reading.fault or reply.tool_calls):
                    reading = await rules.vet(reply) or reading
                step.reading = reading
            if rules.stands and step.reading.fault:
                step.reading = Reading(step.text, flaw=step.reading.fault)
            self._tape.amend(step)
        elif step.reading.detail == SENT_BACK:
            step.reading = Reading(step.text)  # On a resume, pass it as before: the flow will send it back again.
        return step.reading
