"""Looking passages up for the agents of one conversation. Each retrieval is a step."""

from collections.abc import Callable, Sequence

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Request
from camel_rp.core.engine import Engine
from camel_rp.core.journal import Step
from camel_rp.core.passages.retrieval import ASIDE, EMBEDDER, EMBEDDING, RETRIEVAL, Passage, Question, Search, is_shown
from camel_rp.core.records import Message
from camel_rp.core.replies.reading import Reading
from camel_rp.core.requests import Packer, digest
from camel_rp.core.tape import Tape
from camel_rp.core.transcript import speaker_in_mid_turn


class Lookups:
    def __init__(self, engine: Engine, tape: Tape, prompt: Callable[..., str], packer: Packer) -> None:
        self._engine, self._tape, self._prompt, self._packer = engine, tape, prompt, packer
        self._grounding = engine.grounding
        self._run_has_sources = self._grounding.has_documents or self._grounding.remembers

    async def before_turn(self, agent: Agent, transcript: Sequence[Message], task: str) -> None:
        """Retrieve passages for the agent's turn. Pass only what it may see: `task` is empty if it is not told it."""
        if self.looks_up(agent) and not speaker_in_mid_turn(transcript):
            question = Question.of(transcript, agent.name, task)
            place = transcript[-1].step if transcript else 0
            await self._retrieve(agent, question, place, self.shown_to(agent, transcript))

    async def with_passages(self, agent: Agent, prompt: str, task: str) -> str:
        """A side call's prompt, with the passages retrieved for it in front."""
        if not self.looks_up(agent):
            return prompt
        step = await self._retrieve(agent, Question(prompt, task), ASIDE, [])
        return f"{step.text}\n\n{prompt}" if step.text else prompt

    async def said_before(self) -> list[list[str]]:
        async def perform(step: Step) -> None:
            assert self._engine.library
            step.result = await self._engine.library.said_before(self._tape.conversation)

        wanted = Step(self._tape.next_number, "memory", "user", digest("memory"), {})
        return list((await self._tape.play(wanted, perform)).result)

    def briefing(self, agent: Agent) -> str:
        """The text that explains the passages to the agent, for the end of its system prompt."""
        reads, recalls = self._grounding.reads(agent), self._grounding.recalls(agent)
        # Runs of format 3 stored a prompt that needs the variable `is_reminder`.
        return self._prompt("grounded", reads=reads, recalls=recalls, is_reminder=False) if reads or recalls else ""

    def shown_to(self, agent: Agent, transcript: Sequence[Message]) -> list[Step]:
        """The agent's retrieval steps within `transcript`, which may be only the latest turns."""
        if not self.looks_up(agent):
            return []
        start = transcript[0].step if transcript and transcript[0].role == "user" else 0
        own = (step for step in self._tape.played[start:] if step.kind == RETRIEVAL and step.agent == agent.name)
        return [step for step in own if ASIDE not in step.request]

    def dialogue_of(self, agent: Agent, transcript: Sequence[Message]) -> list[tuple[str, str]]:
        """Roles and words, with the passages that the agent saw, for whoever checks its next message."""
        shown = [
            (step.number, f"shown to the {agent.name}", step.text)
            for step in self.shown_to(agent, transcript)
            if step.text
        ]
        said = [(message.step, message.role, message.content) for message in transcript]
        return [(role, text) for _, role, text in sorted(said + shown)]

    def looks_up(self, agent: Agent) -> bool:
        return bool(agent.documents) or (self._run_has_sources and self._grounding.reaches(agent))

    async def _retrieve(self, agent: Agent, question: Question, place: int | str, in_view: list[Step]) -> Step:
        key = digest(RETRIEVAL, agent.name, question.asked, place)
        vector = await self._embed(question, key) if self._grounding.embeds and self._grounding.reads(agent) else ""

        async def perform(step: Step) -> None:
            assert self._engine.library
            search = Search(self._tape.conversation, agent.name, agent.document_paths, question, vector)
            self._write_down(step, await self._engine.library.search(search), in_view)

        wanted = Step(self._tape.next_number, RETRIEVAL, agent.name, key, {ASIDE: True} if place == ASIDE else {})
        step = await self._tape.play(wanted, perform)
        self._packer.know(step)
        return step

    async def _embed(self, question: Question, key: str) -> str:
        model = self._engine.role_models.embedder(EMBEDDER)

        async def perform(step: Step) -> None:
            request = Request.to_embed(model, [question.to_embed], self._tape.conversation)
            step.reply = await self._engine.backend.complete(request)

        wanted = Step(self._tape.next_number, EMBEDDING, EMBEDDER, digest(key, model.model), {}, model.model)
        step = await self._tape.play(wanted, perform)
        return step.reply.text if step.reply else ""

    def _write_down(self, step: Step, found: Sequence[Passage], in_view: list[Step]) -> None:
        """Fill in the step's text and result. A passage that the agent can still see is not shown twice."""
        seen = {place["key"] for earlier in in_view for place in earlier.result if is_shown(place)}
        keyed = {digest(*passage): passage for passage in found}
        fresh = [passage for key, passage in keyed.items() if key not in seen]
        text = self._prompt("passages", passages=fresh) if fresh else ""
        step.reading, step.result = Reading(text), []
        for key, passage in keyed.items():
            place = {"file": passage.file, "heading": passage.heading, "recalled": passage.recalled, "key": key}
            if key not in seen:
                start = text.find(passage.text)
                place |= {"span": [start, start + len(passage.text)]} if start >= 0 else {"text": passage.text}
            step.result.append(place)
