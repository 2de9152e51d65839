"""Steps and records as rows. A text is stored once, and referred to from everywhere else."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from operator import attrgetter
from typing import Any

import orjson

from camel_rp.core.backend import Reply
from camel_rp.core.journal import Step
from camel_rp.core.passages.retrieval import sources_of
from camel_rp.core.records import Continuation, Message, Record, Rerun, Task
from camel_rp.core.replies.reading import Reading
from camel_rp.core.requests import briefings
from camel_rp.core.tool_use.failed_calls import with_bad_calls_flawed

Row = tuple[Any, ...]

INSERT_STEP = """
    INSERT INTO steps (conversation, number, kind, agent, key, model, started, seconds, inherited,
                       prompt_tokens, completion_tokens, cost, request, text, detail)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
# Binding values is slow, so those that are the same for every imported message are written into the statement.
INSERT_WORDS = """
    INSERT INTO steps (conversation, number, agent, model, started, seconds, request,
                       kind, key, inherited, prompt_tokens, completion_tokens, detail)
    SELECT *, 'say', '', '', 0, 0, 'null' FROM (VALUES (?, ?, ?, ?, ?, ?, ?))"""
INSERT_READING = """
    INSERT OR REPLACE INTO verdicts
    SELECT id, column1, column2, column3, column4, column5, column6, column7, column8
    FROM (VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?))
    CROSS JOIN steps ON conversation = column9 AND number = column10 AND NOT superseded"""
STEP_COLUMNS = """
    number, kind, agent, key, request, model, started, seconds, superseded, inherited,
    text, prompt_tokens, completion_tokens, cost, steps.detail,
    role, note, fault, verdicts.detail, done, head, start, stop"""
SELECT_STEPS = f"""
    SELECT {STEP_COLUMNS} FROM steps LEFT JOIN verdicts ON step = id WHERE conversation = ? ORDER BY number, id"""
# Only messages in words. Those that call a tool or answer a call need their whole step.
SELECT_MESSAGES = """
    SELECT conversation, number, agent, role, head, text, start, stop, verdicts.detail
    FROM steps JOIN verdicts ON step = id
    WHERE conversation BETWEEN ? AND ? AND role NOT IN ('', 'tool') AND NOT superseded
    AND NOT instr(steps.detail, '"tool_calls"')"""
INSERT_RECORD = """
    INSERT OR REPLACE INTO records (conversation, stop_reason, turns, tokens, cost, repairs, reopen_from, record)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?)"""
IS_USABLE = "(json_extract(record, '$.completed') AND json_extract(record, '$.is_all_flawed') IS NULL)"
"""Whether an export takes a record, unless it is a fork or a mark rejects it."""

_OWN_COLUMNS = ("text", "prompt_tokens", "completion_tokens", "cost")
_DETAILS = [field.name for field in fields(Reply) if field.name not in _OWN_COLUMNS]
_details_of = attrgetter(*_DETAILS)
_USUAL_DETAILS = _details_of(Reply())
_FROM_THE_TASK = {"id", "task", "assistant_role", "user_role", "metadata"}
_FROM_ELSEWHERE = _FROM_THE_TASK | {"messages", "system_prompts", "tools", "sources", "marks"}
_MARKER_ROOM = 16


def dumps(value: Any) -> str:
    return orjson.dumps(value).decode()


def step_row(seq: int, step: Step) -> Row:
    head = (seq, step.number, step.kind, step.agent, step.key, step.model, step.started, step.seconds, step.inherited)
    reply = step.reply
    if not reply:
        return (*head, 0, 0, None, dumps(step.request), None, dumps(step.result))
    detail = "{}"
    if (values := _details_of(reply)) != _USUAL_DETAILS:
        named = zip(_DETAILS, values, _USUAL_DETAILS, strict=True)
        detail = dumps({name: value for name, value, usual in named if value != usual})
    return (*head, reply.prompt_tokens, reply.completion_tokens, reply.cost, dumps(step.request), reply.text, detail)


def words_row(seq: int, step: Step) -> Row | None:
    """The row for `INSERT_WORDS`, if the step is a plain message that needed no call."""
    if step.kind != "say" or step.reply or step.key or step.inherited or step.result is not None:
        return None
    request = dumps(step.request) if step.request else "{}"
    return (seq, step.number, step.agent, step.model, step.started, step.seconds, request)


def reading_row(seq: int, step: Step) -> Row:
    """The kept text is stored as a short prefix plus a span of the raw reply, since mostly only its marker differs."""
    reading = step.reading or Reading()
    raw, text = step.reply.text if step.reply else "", reading.text
    span = (text, 0, 0)
    for cut in (0, _MARKER_ROOM) if raw else ():
        if (start := raw.find(text[cut:])) >= 0:
            span = (text[:cut], start, start + len(text[cut:]))
            break
    # A rejected reply has a detail and a kept one may have a flaw, so the two share a column.
    objection = reading.detail if reading.fault else reading.flaw
    return (step.role, step.note, reading.fault, objection, int(reading.done), *span, seq, step.number)


def with_place(reading: Row, step: Step) -> Row:
    """The row of a reading, once its step has been given a role or a note."""
    return (step.role, step.note, *reading[2:])


def read_step(row: Row) -> Step:
    number, kind, agent, key, request, model, started, seconds, superseded, inherited = row[:10]
    text, prompt_tokens, completion_tokens, cost, detail = row[10:15]
    role, note, fault, objection, done, head, start, stop = row[15:]
    step = Step(number, kind, agent, key, orjson.loads(request), model, inherited=inherited)
    step.started, step.seconds, step.superseded = started, seconds, bool(superseded)
    if text is None:
        step.result = orjson.loads(detail)
    else:
        paid = {"prompt_tokens": prompt_tokens, "completion_tokens": completion_tokens, "cost": cost}
        step.reply = Reply(text, **paid, **orjson.loads(detail))
    if role is not None:
        detail, flaw = (objection, "") if fault else ("", objection)
        step.reading = Reading(head + (text or "")[start:stop], fault, detail, bool(done), flaw)
        step.role, step.note = role, note
    return step


def read_task(text: str) -> Task:
    fields = orjson.loads(text)
    if "said" in fields:
        return Continuation(**fields)
    if "people" in fields:
        return Rerun(**fields)
    # Format 3 has further fields in some tasks.
    return Task(fields["text"], fields["assistant_role"], fields["user_role"], fields["metadata"])


def record_row(seq: int, record: Record, reopen_from: int) -> Row:
    rest = {name: value for name, value in vars(record).items() if name not in _FROM_ELSEWHERE}
    rest["messages"] = [message.step for message in record.messages]
    if record.is_all_flawed:
        rest["is_all_flawed"] = True
    tokens = record.usage.prompt_tokens + record.usage.completion_tokens
    repairs = sum(record.repairs.values())
    return (seq, record.stop_reason, record.turns, tokens, record.cost, repairs, reopen_from, dumps(rest))


def read_record(conversation: str, task: Task, text: str, steps: Sequence[Step]) -> Record:
    rest = orjson.loads(text)
    live = {step.number: step for step in steps if not step.superseded}
    rest["messages"] = with_bad_calls_flawed([live[number].message for number in rest["messages"]], live)
    rest["sources"] = sources_of(live.values(), rest["messages"])
    return briefed(conversation, task, rest, live)


def briefed(conversation: str, task: Task, rest: dict[str, Any], steps: Mapping[int, Step]) -> Record:
    """A record with its system prompts and tools, read from `steps`. `rest` has its other fields."""
    return _record(conversation, task, rest | briefings(steps, {message.speaker for message in rest["messages"]}))


def read_messages(found: Iterable[Row]) -> defaultdict[int, dict[int, Message]]:
    """The messages in these rows, by conversation and step."""
    said = defaultdict[int, dict[int, Message]](dict)
    for seq, number, agent, role, head, text, start, stop, flaw in found:
        said[seq][number] = Message(number, agent, role, head + text[start:stop] if text else head, flaw=flaw)
    return said


def read_transcript(conversation: str, task: Task, text: str, said: Mapping[int, Message]) -> Record | None:
    """None if the record has a message that is not among these."""
    rest = orjson.loads(text)
    rest["messages"] = list(map(said.get, rest["messages"]))
    return _record(conversation, task, rest) if all(rest["messages"]) else None


def _record(conversation: str, task: Task, rest: dict[str, Any]) -> Record:
    roles = {"assistant_role": task.assistant_role, "user_role": task.user_role}
    return Record(id=conversation, task=task.text, metadata=task.metadata, **roles, **rest)
