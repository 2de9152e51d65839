"""The guards outside a role play: on the turns of any agent, and on those of a finished transcript."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Reply
from camel_rp.core.engine import Vet
from camel_rp.core.errors import UsageError
from camel_rp.core.options import as_list
from camel_rp.core.reading import Reading
from camel_rp.core.records import Message, Record
from camel_rp.core.text import open_fence
from camel_rp.core.transcript import spoken
from camel_rp.flows.own_code import import_code
from camel_rp.flows.turns import guards

_BUILT_IN = {guard.__name__: guard for guard in guards.GUARDS}


def load(given: Any) -> list[Any]:
    """Each is a function, `module:function`, or the name of a built-in guard."""
    return [_named(guard) if isinstance(guard, str) else guard for guard in as_list(given)]


def _named(name: str) -> Any:
    if ":" in name:
        return import_code(name)
    if name not in _BUILT_IN:
        raise UsageError(f"There is no guard {name!r}. Give a function, or one of: {', '.join(_BUILT_IN)}.")
    return _BUILT_IN[name]


def for_turn(of_the_flow: Sequence[Any], agent: Agent, transcript: Sequence[Message], task: str) -> Vet | None:
    if not (active := [*of_the_flow, *load(agent.guards)]):
        return None

    async def vet(reply: Reply) -> Reading | None:
        turn = guards.turn_of(reply, "assistant", _heard_by(agent.name, transcript), task, markers=False)
        for guard in active:
            objection = guard(turn)
            if objection := await objection if inspect.isawaitable(objection) else objection:
                return guards.rejected(turn, guard, objection)
        return None

    return vet


def first_fault(record: Record) -> tuple[Message, str] | None:
    """The first message that would not have entered the transcript as it stands, and the name of its fault."""
    said = [message for message in spoken(record.messages) if message.role != "system"]
    active = guards.sure_ones(guards.allowing_limits(guards.GUARDS) if record.tools else guards.GUARDS)
    is_a_team = len({message.speaker for message in said if message.role == "assistant"}) > 1
    task, markers = record.specified_task or record.task, bool(record.instructions_from)
    for position, message in enumerate(said):
        is_member = is_a_team and message.role == "assistant"
        history = _heard_by(message.speaker, said[:position]) if is_member else said[:position]
        turn = guards.turn_of(Reply(message.content), message.role, history, task, markers=markers)
        fault = next((guard.__name__ for guard in active if guard(turn)), "")
        # A live turn is mended of these two, so no guard looks for them.
        if fault := fault or "overrun" * turn.overran or "open_fence" * _leaves_code_open(message):
            return message, fault
    return None


def _leaves_code_open(message: Message) -> bool:
    return message.role == "assistant" and bool(open_fence(message.content))


def _heard_by(speaker: str, transcript: Sequence[Message]) -> list[Message]:
    return [replace(each, role="assistant" if each.speaker == speaker else "user") for each in spoken(transcript)]
