"""One conversation, from its recorded steps to its record."""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import orjson
from pydantic import BaseModel

from camel_rp.backends.budget import OverBudget
from camel_rp.core.backend import CONTEXT_LIMIT, Json
from camel_rp.core.chat import Chat
from camel_rp.core.engine import Engine
from camel_rp.core.errors import CallFailed, Diverged, Paused, Stop, UsageError
from camel_rp.core.halt import Halted
from camel_rp.core.journal import Step
from camel_rp.core.passages.retrieval import sources_of
from camel_rp.core.records import Record, Task, Usage
from camel_rp.core.requests import briefings
from camel_rp.core.tape import Tape
from camel_rp.core.tool_use.failed_calls import with_bad_calls_flawed
from camel_rp.flows.base import Flow
from camel_rp.flows.own_code import LONGEST_ERROR, described
from camel_rp.jobs.job import Job
from camel_rp.text.strings import storable

_LEAVE_IT_OPEN = (UsageError, Paused, Halted, Diverged, OverBudget)
_AN_EXCEPTION = re.compile(r"\w+: ")


async def run_flow(job: Job, engine: Engine, tape: Tape, task: Task) -> tuple[Record, int]:
    """Returns the record, and the first step to set aside should the conversation be reopened."""
    context = task.metadata | job.columns_of(task)
    chat = Chat(engine, tape, job.variables_of(task), context)
    error, failed_from, completed = "", 0, False
    try:
        # In a task of its own, so that each reply wakes the flow without passing through all of the runner's frames.
        stop_reason, completed = await asyncio.create_task(_to_its_end(job.flow, chat, task)), True
    except Stop as stop:
        stop_reason, failed_from = stop.reason, stop.failed_from
    except _LEAVE_IT_OPEN:
        raise
    except Exception as failure:
        stop_reason = "error"
        error = str(failure)[:LONGEST_ERROR] if isinstance(failure, CallFailed) else described(failure)
    try:
        variables = _storable_context(chat.context)
    except TypeError as failure:
        variables, stop_reason, completed, error = context, "error", False, error or f"TypeError: {failure}"
    paid = [*tape.steps, *tape.superseded]
    faults = (step.reading.fault for step in tape.steps if step.reading and not step.inherited)
    steps = {step.number: step for step in tape.steps}
    record = Record(
        id=tape.conversation,
        task=task.text,
        assistant_role=task.assistant_role,
        user_role=task.user_role,
        stop_reason=stop_reason,
        completed=completed,
        error=storable(error),
        messages=with_bad_calls_flawed(chat.messages, steps),
        usage=usage_of(paid),
        cost=cost_of(paid),
        repairs=dict(Counter(fault for fault in faults if fault not in ("", CONTEXT_LIMIT))),
        models={step.agent: step.model for step in tape.steps if step.model},
        **briefings(steps, {m.speaker for m in chat.messages}),
        sources=sources_of(tape.played, chat.messages),
        metadata=task.metadata,
        context={} if variables == context else variables,
        **{"flow": job.flow.name} | job.flow.record_fields(chat),
    )
    return record, tape.closing_from or failed_from


def has_crashed(record: Record) -> bool:
    """Whether it ended in an exception of the flow's code, and not in a failed call."""
    return bool(_AN_EXCEPTION.match(record.error))


def _storable_context(context: Json) -> Json:
    stored = {}
    for name, value in context.items():
        try:
            stored[str(name)] = orjson.loads(orjson.dumps(value, _fields_of, orjson.OPT_NON_STR_KEYS))
        except TypeError as error:
            raise TypeError(
                f"chat.context[{name!r}] cannot be stored ({error}). Keep JSON values or pydantic models there."
            ) from None
    return stored


def _fields_of(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    raise TypeError


async def _to_its_end(flow: Flow, chat: Chat, task: Task) -> str:
    try:
        stop_reason = await flow(chat, task)
    except Exception:
        await chat.tape.end()
        raise
    await chat.tape.end()
    return stop_reason


def usage_of(steps: Sequence[Step]) -> Usage:
    own = [reply for step in steps if (reply := step.bought) and not step.inherited]
    replies = [reply for reply in own if not reply.from_cache]
    return Usage(
        calls=len(replies),
        prompt_tokens=sum(reply.prompt_tokens for reply in replies),
        completion_tokens=sum(reply.completion_tokens for reply in replies),
        cached_tokens=sum(reply.cached_tokens for reply in replies),
        estimated=any(reply.estimated for reply in replies),
        cache_hits=len(own) - len(replies),
    )


def cost_of(steps: Sequence[Step]) -> float | None:
    costs = [step.reply.cost for step in steps if step.reply and not step.inherited]
    return None if None in costs or not steps else round(sum(filter(None, costs)), 8)
