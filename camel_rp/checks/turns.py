"""The guards as a check, for conversations that did not pass them as they were written."""

from camel_rp.checks.check import rejection
from camel_rp.core.marks import Mark, at_turn
from camel_rp.core.records import Record
from camel_rp.flows.turns.any_agent import first_fault


async def guards(record: Record) -> Mark | None:
    if not (found := first_fault(record)):
        return None
    bad, fault = found
    turn = 1 + sum(message.ends_turn for message in record.messages if message.step < bad.step)
    return rejection("guards", at_turn(turn, f"{fault}, in the message of {bad.speaker}."))
