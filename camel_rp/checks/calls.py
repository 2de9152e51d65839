"""`--calls-column`: the calls that a task expects were made."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from camel_rp.checks.check import Check, rejection
from camel_rp.checks.columns import cell
from camel_rp.core.marks import UNSCORED, Mark, at_turn
from camel_rp.core.records import Record
from camel_rp.core.schema_tools import OUTAGES
from camel_rp.sources.taskfile.values import parsed

NAME = "calls"
_SHOWN = 300


class _Call(NamedTuple):
    name: str
    arguments: dict[str, Any]
    turn: int = 0

    def __str__(self) -> str:
        return f"{self.name}({json.dumps(self.arguments, ensure_ascii=False)[:_SHOWN]})"

    def is_met_by(self, made: "_Call") -> bool:
        given = made.arguments
        return made.name == self.name and all(
            _is_equal(value, given.get(name)) for name, value in self.arguments.items()
        )


def calls(column: str) -> Check:
    async def check(record: Record) -> Mark | None:
        if (expected := _expected(cell(record, column))) is None:
            return rejection(NAME, f"{UNSCORED}its {column} is not a list of calls, each with a name and arguments")
        made = list(_made(record))
        paired = _paired(expected, made)
        others = [call for place, call in enumerate(made) if place not in paired]
        if made and not expected:
            return rejection(NAME, at_turn(made[0].turn, f"It called {made[0]}, and no call was expected."))
        if missing := [call for place, call in enumerate(expected) if place not in paired.values()]:
            near = [(wrong, wanted) for wrong in others for wanted in missing if wrong.name == wanted.name]
            for wrong, wanted in near or [(wrong, missing[0]) for wrong in others]:
                return rejection(NAME, at_turn(wrong.turn, f"It called {wrong}, and never {wanted}."))
            return rejection(NAME, f"It never called {missing[0]}.")
        return Mark(NAME, False, None, f"It also called {', '.join(map(str, others[:5]))}.") if others else None

    return check


def _expected(value: Any) -> list[_Call] | None:
    """None if the cell cannot be read. An empty list expects no call."""
    value, found = parsed(value), []
    for item in value if isinstance(value, list) else [value]:
        item = item.get("function", item) if isinstance(item, dict) else item
        if not (isinstance(item, dict) and isinstance(item.get("name"), str)):
            return None
        if not isinstance(
            arguments := parsed(item.get("arguments") or item.get("parameters") or item.get("args") or {}), dict
        ):
            return None
        found.append(_Call(item["name"], arguments))
    return found


def _made(record: Record) -> Iterator[_Call]:
    """Without those that `--tool-errors` kept from running."""
    turn, failed = 1, {message.tool_call_id for message in record.messages if message.content in OUTAGES}
    for message in record.messages:
        for call in (call for call in message.calls if call["id"] not in failed):
            arguments = parsed(call["arguments"])
            yield _Call(call["name"], arguments if isinstance(arguments, dict) else {}, turn)
        turn += message.ends_turn


def _is_equal(wanted: Any, given: Any) -> bool:
    """As JSON values: 2 is 2.0, and not "2" or true."""
    if isinstance(wanted, dict) and isinstance(given, dict):
        return all(_is_equal(wanted.get(name), given.get(name)) for name in wanted.keys() | given.keys())
    if isinstance(wanted, list) and isinstance(given, list):
        return len(wanted) == len(given) and all(map(_is_equal, wanted, given))
    return isinstance(wanted, bool) == isinstance(given, bool) and bool(wanted == given)


def _paired(expected: Sequence[_Call], made: Sequence[_Call]) -> dict[int, int]:
    """The place of the expected call that each made one meets. A loose one yields its match to a stricter one."""
    paired: dict[int, int] = {}

    def place(wanted: int, tried: set[int]) -> bool:
        for position, call in enumerate(made):
            if position not in tried and expected[wanted].is_met_by(call):
                tried.add(position)
                if position not in paired or place(paired[position], tried):
                    paired[position] = wanted
                    return True
        return False

    for wanted in range(len(expected)):
        place(wanted, set())
    return paired
