"""The guards outside a role play: on the turns of any agent, and on those of a finished transcript."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Reply
from camel_rp.core.engine import Vet
from camel_rp.core.errors import UsageError
from camel_rp.core.records import BRIEF, Message, Record
from camel_rp.core.replies.debris import split_reasoning
from camel_rp.core.replies.reading import Reading
from camel_rp.core.settings.options import as_list
from camel_rp.core.transcript import spoken
from camel_rp.flows.own_code import import_code
from camel_rp.flows.turns import guards, paper
from camel_rp.flows.turns.protocol import Parsed, as_written, strip_markers
from camel_rp.text.fences import with_closed_fence

BUILT_IN_GUARDS = {guard.__name__: guard for guard in guards.GUARDS}


def load(given: Any) -> list[Any]:
    """Each is a function, `module:function`, or the name of a built-in guard."""
    return [_named(guard) if isinstance(guard, str) else guard for guard in as_list(given)]


def _named(name: str) -> Any:
    if ":" in name:
        return import_code(name)
    if name not in BUILT_IN_GUARDS:
        raise UsageError(f"There is no guard {name!r}. Give a function, or one of: {', '.join(BUILT_IN_GUARDS)}.")
    return BUILT_IN_GUARDS[name]


def for_turn(of_the_flow: Sequence[Any], agent: Agent, transcript: Sequence[Message], task: str) -> Vet | None:
    if not (active := [*of_the_flow, *load(agent.guards)]):
        return None

    async def vet(reply: Reply) -> Reading | None:
        parsed = as_written(split_reasoning(reply.text)[1], "assistant", markers=False)
        turn = guards.Turn.of(parsed, "assistant", reply, _heard_by(agent.name, transcript), task, markers=False)
        return await guards.first_objection(turn, active)

    return vet


def first_fault(record: Record) -> tuple[Message, str] | None:
    """The first message that would not have entered the transcript as it stands, and the name of its fault."""
    said = [message for message in spoken(record.messages) if message.role != "system"]
    is_a_team = len({message.speaker for message in said if message.role == "assistant"}) > 1
    task, is_paper = record.specified_task or record.task, bool(record.instructions_from) and record.protocol != BRIEF
    for position, message in enumerate(said):
        role, text = message.role, message.content
        history = _heard_by(message.speaker, said[:position]) if is_a_team and role == "assistant" else said[:position]
        body = strip_markers(text, role) if record.instructions_from else text
        parsed = paper.parse(text, role, markers=True) if is_paper else Parsed(text, body)
        turn = guards.Turn.of(parsed, role, Reply(text), history, task, markers=is_paper)
        # In a live run, an overrun and an open fence are repaired as the reply is read, so they have no guard.
        is_open = role == "assistant" and with_closed_fence(body) != body
        if fault := guards.read_turn(turn, guards.GUARDS).fault or "overrun" * turn.overran or "open_fence" * is_open:
            return message, fault
    return None


def _heard_by(speaker: str, transcript: Sequence[Message]) -> list[Message]:
    return [replace(each, role="assistant" if each.speaker == speaker else "user") for each in spoken(transcript)]
