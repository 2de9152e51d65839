"""The Ray actor. To its conversations it is journal, backend and library. It passes on what the driver decides."""

import asyncio
import os
import pickle
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from camel_rp.backends.router import Senders
from camel_rp.core.backend import Call, Reply, Request, TextListener
from camel_rp.core.errors import UsageError
from camel_rp.core.journal import Step
from camel_rp.core.passages.retrieval import Passage, Search
from camel_rp.core.records import Task
from camel_rp.core.tape import Tape
from camel_rp.jobs.job import Job
from camel_rp.runner.cluster import WorkerMessage
from camel_rp.runner.conversation import run_flow
from camel_rp.runner.pool import rarer_collections

_GATHERING_SECONDS = 0.005
_OUT_OF_STEP = "On Ray, a flow must await one step at a time, and cancel none. To limit a call's time, set timeout."


class Worker:
    def __init__(self) -> None:
        self._session: _Session | None = None
        self._for_life = ExitStack()
        self._for_life.enter_context(rarer_collections())

    async def start(self, number: int, job: bytes, secrets: dict[str, str]) -> None:
        """Begin a new session and drop the old one, whose conversations the driver has given to other workers.

        Ray may deliver a call twice, or after it has reported it as failed. The session's number tells those apart.
        """
        former = self._session
        if former and former.number >= number:
            return
        for name, value in secrets.items():
            os.environ.pop(name, None)
            os.environ.update({name: value} if value else {})
        self._session = _Session(number, pickle.loads(job))
        if former:
            await former.end()

    async def exchange(self, number: int, messages: list[WorkerMessage]) -> list[WorkerMessage] | None:
        """Deliver the driver's messages and return ours. None if that session is over, as after a restart."""
        if not (session := self._session) or session.number != number:
            return None
        for message in messages:
            session.receive(*message)
        await asyncio.sleep(_GATHERING_SECONDS)
        outbox, session.outbox = session.outbox, []
        return outbox


class _Session:
    def __init__(self, number: int, job: Job) -> None:
        self.number = number
        self.outbox: list[WorkerMessage] = []
        self._job = job
        self._senders = Senders(self._note_limits, lambda _: None)
        self._limits: dict[tuple[str, str], object] = {}
        self._running: dict[str, asyncio.Task[None]] = {}
        self._answers: dict[str, asyncio.Future[tuple[str, Any]]] = {}
        self._in_a_step: set[str] = set()

    def receive(self, conversation: str, kind: str, content: Any) -> None:
        if kind == "begin":
            self._running[conversation] = asyncio.create_task(self._run_flow(conversation, *content))
        elif (answer := self._answers.pop(conversation, None)) and not answer.cancelled():
            if kind == "raise":
                answer.set_exception(content)
            else:
                answer.set_result((kind, content))

    async def end(self) -> None:
        for task in self._running.values():
            task.cancel()
        await self._senders.aclose()

    async def append(self, conversation: str, step: Step) -> None:
        with self._alone(conversation):
            await self._ask(conversation, "step", step)

    def amend(self, conversation: str, step: Step) -> None:
        self.outbox.append((conversation, "amend", (step.number, step.reading, step.role, step.note)))

    async def complete(self, request: Request, listener: TextListener | None = None) -> Reply:
        with self._alone(request.conversation):
            return await self._call(request)

    async def search(self, search: Search) -> list[Passage]:
        with self._alone(search.conversation):
            return list((await self._ask(search.conversation, "search", search))[1])

    async def said_before(self, conversation: str) -> list[list[str]]:
        with self._alone(conversation):
            return list((await self._ask(conversation, "said_before", None))[1])

    async def call_tool(self, conversation: str, name: str, arguments: str, timeout: float) -> tuple[str, bool]:
        with self._alone(conversation):
            text, has_failed = (await self._ask(conversation, "tool", (name, arguments, timeout)))[1]
        return text, has_failed

    async def _call(self, request: Request) -> Reply:
        kind, content = await self._ask(
            request.conversation, "call", Call.of(request, cached=bool(self._job.settings["cache"]))
        )
        while kind == "send":
            try:
                content = await self._senders.send(request, None, *content)
            except Exception as failure:
                kind, content = await self._ask(request.conversation, "failure", failure)
            else:
                self.outbox.append((request.conversation, "reply", content))
                break
        assert isinstance(content, Reply)
        return content

    async def _run_flow(self, conversation: str, task: Task, recorded: Sequence[Step], draw: object) -> None:
        async def person(seat: str, question: str) -> Any:
            with self._alone(conversation):
                return (await self._ask(conversation, "question", (seat, question)))[1]

        engine = self._job.engine(self, person, self, servers=self)
        try:
            ending = await run_flow(self._job, engine, Tape(conversation, self, recorded, draw), task)
            with self._alone(conversation):
                self.outbox.append((conversation, "ended", ending))
        except asyncio.CancelledError:
            self.outbox.append((conversation, "raised", UsageError(_OUT_OF_STEP)))
            raise
        except Exception as error:
            self.outbox.append((conversation, "raised", error))
        finally:
            del self._running[conversation]

    @contextmanager
    def _alone(self, conversation: str) -> Iterator[None]:
        """Allow one step at a time. After an overlap or a cancellation, answers would not match their messages."""
        if conversation in self._in_a_step:
            raise UsageError(_OUT_OF_STEP)
        self._in_a_step.add(conversation)
        try:
            yield
        except Exception:
            self._in_a_step.remove(conversation)
            raise
        self._in_a_step.remove(conversation)

    def _ask(self, conversation: str, kind: str, content: Any) -> asyncio.Future[tuple[str, Any]]:
        self.outbox.append((conversation, kind, content))
        answer = self._answers[conversation] = asyncio.get_running_loop().create_future()
        return answer

    def _note_limits(self, url: str, model: str, rpm: float | None, tpm: float | None) -> None:
        if self._limits.get((url, model)) != (rpm, tpm):
            self._limits[url, model] = rpm, tpm
            self.outbox.append(("", "limits", (url, model, rpm, tpm)))
