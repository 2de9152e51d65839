"""A conversation's place in its journal: recorded steps return at once, and new ones are committed first."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence

from camel_rp.core import start_up
from camel_rp.core.backend import Json
from camel_rp.core.errors import Diverged, OverlappingSteps
from camel_rp.core.journal import ADOPTS, CLOSING, OFFERED, OUTLINE, REOPENS, Journal, Step

Perform = Callable[[Step], Awaitable[None]]


class Tape:
    def __init__(self, conversation: str, journal: Journal, recorded: Sequence[Step] = (), draw: object = None) -> None:
        self.draw = draw
        """Goes into cache keys, so that samples, equal rows and forks get different replies to the same request."""
        self.conversation = conversation
        self.steps = [step for step in recorded if not step.superseded]
        self.superseded = [step for step in recorded if step.superseded]
        self.next_number = 1 + sum(step.came_with_fork for step in self.steps)
        self.closing_from = 0
        """The first of the steps that wrap the conversation up. They are set aside if it is reopened."""
        self.stamp: Json = {}
        """Fields to store in the request of the next new step."""
        self.was_all_older = False
        """Every recorded step was an older release's, and was passed over."""
        self._unused: Step | None = None
        self._journal = journal
        self._is_performing = False
        self._performed: asyncio.Event | None = None
        self._overlap: OverlappingSteps | None = None
        self._offered = [step for step in recorded if step.inherited == OFFERED]

    @property
    def played(self) -> list[Step]:
        return self.steps[: self.next_number - 1]

    @property
    def upcoming(self) -> Step | None:
        """The next step, if it is recorded."""
        return self.steps[self.next_number - 1] if self.next_number <= len(self.steps) else None

    @property
    def outlined(self) -> Step | None:
        return next((step for step in self.steps if OUTLINE in step.request), None)

    def pass_over_older(self) -> list[Step]:
        """Skip the steps that an older release took, since today's prompts differ, and return them.

        If the last is a reply that was never used, it is held back to answer that agent's next call.
        """
        outlined = self.outlined
        older = self.steps[self.next_number - 1 : outlined.number - 1 if outlined else None]
        if not older:
            return []
        self.next_number += len(older)
        self.was_all_older = not outlined
        last = older[-1]
        if last.kind == "pick" and (chosen := self.steps[last.result["chosen"] - 1]).text and not chosen.role:
            chosen.role = chosen.agent  # The run was killed before the critic's pick entered the transcript.
            self.amend(chosen)
        is_unused = last.kind == "call" and not (last.role or last.note or (last.reading and last.reading.fault))
        if ADOPTS in outlined.request if outlined else is_unused:
            self._unused = older.pop()
            self.stamp[ADOPTS] = True
        return older

    async def play(self, wanted: Step, perform: Perform) -> Step:
        """The recorded step if there is one. Otherwise `perform` fills in `wanted`, which is then committed."""
        if self._is_performing or self._overlap:
            self._overlap = OverlappingSteps()
            raise self._overlap
        for index, step in enumerate(self._offered):
            if step.key == wanted.key:
                return self._offered.pop(index)
        if self._unused and wanted.kind == "call":
            unused, self._unused = self._unused, None
            if unused.agent == wanted.agent:
                return unused
        if self.stamp:
            wanted.request |= self.stamp
            self.stamp = {}
        if self.closing_from:
            wanted.request[CLOSING] = True
        self._set_aside_closing(wanted)
        if wanted.number <= len(self.steps):
            step = self.steps[wanted.number - 1]
            if step.key != wanted.key:
                raise Diverged(f"step {step.number} ({step.agent or step.kind}) differs from the recorded one", wanted)
        else:
            step, wanted.started = wanted, time.time()
            self._is_performing = True
            try:
                await perform(step)
                if self._overlap and step.kind != "call":
                    raise self._overlap  # The effect tried a step of its own and swallowed the error.
                step.started += start_up.seconds_since(step.started)
                step.seconds = time.time() - step.started
                await self._journal.append(self.conversation, step)
                self.steps.append(step)
            finally:
                self._is_performing = False
                if self._performed:
                    self._performed.set()
        self.next_number += 1
        return step

    async def end(self) -> None:
        """Wait for a step that the flow has left running, since it is paid for. Raise if steps ever overlapped."""
        if self._is_performing:
            self._performed = asyncio.Event()
            await self._performed.wait()
        if self._overlap:
            raise self._overlap

    def _set_aside_closing(self, wanted: Step) -> None:
        """Supersede the recorded closing steps if the flow now goes on instead, as after --max-turns was raised."""
        rest = self.steps[wanted.number - 1 : wanted.number]
        if rest and rest[0].key != wanted.key and CLOSING in rest[0].request and not self.closing_from:
            self.superseded += self.steps[wanted.number - 1 :]
            del self.steps[wanted.number - 1 :]
            wanted.request[REOPENS] = True

    def amend(self, step: Step) -> None:
        self._journal.amend(self.conversation, step)
