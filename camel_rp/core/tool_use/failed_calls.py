"""Invalid tool calls. One that the model corrected in the same turn is dropped, and any other is a flaw."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace

import orjson

from camel_rp.core.journal import Step
from camel_rp.core.records import Message


def with_bad_calls_flawed(said: list[Message], steps: Mapping[int, Step]) -> list[Message]:
    if not (invalid := invalid_results(said, steps)):
        return said
    left = without_mended_calls(said, invalid)
    callers, caller = set(), 0
    for message in left:
        caller = message.step if message.tool_calls else caller
        if message.step in invalid:
            callers.add(caller)
    return [replace(message, flaw="bad_call") if message.step in callers else message for message in said]


def invalid_results(said: Sequence[Message], steps: Mapping[int, Step]) -> set[int]:
    """The step numbers of the results of invalid calls."""
    return {message.step for message in said if message.role == "tool" and steps[message.step].result.get("invalid")}


def without_mended_calls(said: Sequence[Message], invalid: Container[int]) -> list[Message]:
    """Leaves out each call that could not be run, if a later round of its turn has one that could.

    `invalid` holds the steps of their results.
    """
    kept: list[Message] = []
    dropped: set[str] = set()
    is_mended = round_is_sound = False
    for message in reversed(said):
        if message.handoff or not (message.role == "tool" or message.tool_calls):
            is_mended = False
        if message.role == "tool" and message.step in invalid and is_mended:
            dropped.add(message.tool_call_id)
        elif message.role == "tool":
            round_is_sound |= message.step not in invalid
            kept.append(message)
        else:
            if not dropped:
                kept.append(message)
            elif calls := [call for call in message.calls if call["id"] not in dropped]:
                kept.append(replace(message, tool_calls=orjson.dumps(calls).decode()))
            is_mended, round_is_sound, dropped = is_mended or round_is_sound, False, set()
    return kept[::-1]
