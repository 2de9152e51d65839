"""One conversation, from its recorded steps to its record."""

from collections import Counter
from collections.abc import Sequence

from camel_rp.backends.budget import OverBudget
from camel_rp.core.backend import CONTEXT_LIMIT
from camel_rp.core.chat import Chat
from camel_rp.core.engine import Engine
from camel_rp.core.errors import CallFailed, Diverged, Paused, Stop, UsageError
from camel_rp.core.halt import Halted
from camel_rp.core.journal import Step
from camel_rp.core.records import Record, Task, Usage
from camel_rp.core.requests import briefings
from camel_rp.core.retrieval import sources_of
from camel_rp.core.tape import Tape
from camel_rp.core.text import storable
from camel_rp.flows.base import Flow
from camel_rp.runner.job import Job

_LEAVE_IT_OPEN = (UsageError, Paused, Halted, Diverged, OverBudget)
_LONGEST_ERROR = 2000


async def converse(job: Job, engine: Engine, tape: Tape, task: Task) -> tuple[Record, int]:
    """Returns the record, and the first step to set aside should the conversation be reopened."""
    context = task.metadata | job.columns_of(task)
    chat = Chat(engine, tape, job.variables_of(task), context)
    error, failed_from, completed = "", 0, False
    try:
        stop_reason, completed = await _play_out(job.flow, chat, task), True
    except Stop as stop:
        stop_reason, failed_from = stop.reason, stop.failed_from
    except _LEAVE_IT_OPEN:
        raise
    except Exception as failure:
        stop_reason = "error"
        error = str(failure) if isinstance(failure, CallFailed) else f"{type(failure).__name__}: {failure}"
    paid = [*tape.steps, *tape.superseded]
    faults = (step.reading.fault for step in tape.steps if step.reading and not step.inherited)
    record = Record(
        id=tape.conversation,
        flow=job.flow.name,
        task=task.text,
        assistant_role=task.assistant_role,
        user_role=task.user_role,
        stop_reason=stop_reason,
        completed=completed,
        error=storable(error[:_LONGEST_ERROR]),
        messages=chat.messages,
        usage=usage_of(paid),
        cost=cost_of(paid),
        repairs=dict(Counter(fault for fault in faults if fault not in ("", CONTEXT_LIMIT))),
        models={step.agent: step.model for step in tape.steps if step.model},
        **briefings({s.number: s for s in tape.steps}, {m.speaker for m in chat.messages}),
        sources=sources_of(tape.played, chat.messages),
        metadata=task.metadata,
        context={} if chat.context == context else dict(chat.context),
        **job.flow.record_fields(chat),
    )
    return record, tape.closing_from or failed_from


async def _play_out(flow: Flow, chat: Chat, task: Task) -> str:
    try:
        stop_reason = await flow(chat, task)
    except Exception:
        await chat.tape.end()
        raise
    await chat.tape.end()
    return stop_reason


def usage_of(steps: Sequence[Step]) -> Usage:
    own = [step.reply for step in steps if step.reply and not step.inherited]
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
