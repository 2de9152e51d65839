"""Counting a conversation's turns, and the guards as a check of a finished conversation."""

from camel_rp.checks.check import rejection
from camel_rp.core.marks import Mark, at_turn
from camel_rp.core.records import Record
from camel_rp.flows.turns.any_agent import first_fault


def turns_begun(record: Record) -> int:
    """The number of turns. The last counts even if it ends in a tool call, since its row teaches that call."""
    ends = [each.ends_turn for each in record.messages if each.role == "assistant" or each.handoff]
    return sum(ends[:-1]) + bool(ends)


async def guards(record: Record) -> Mark | None:
    if not (found := first_fault(record)):
        return None
    bad, fault = found
    turn = 1 + sum(message.ends_turn for message in record.messages if message.step < bad.step)
    return rejection("guards", at_turn(turn, f"{fault}, in the message of {bad.speaker}."))
