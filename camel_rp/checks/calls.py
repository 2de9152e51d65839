"""`--calls-column`: the calls that a task expects were made, and did not fail."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from camel_rp.checks.check import Check, rejection
from camel_rp.checks.columns import cell
from camel_rp.core.marks import UNSCORED, Mark, at_turn
from camel_rp.core.records import Message, Record
from camel_rp.core.tool_use.functions import published_name
from camel_rp.sources.taskfile.values import parsed

NAME = "calls"
_SHOWN = 300


class _Call(NamedTuple):
    name: str
    arguments: dict[str, Any]
    turn: int = 0
    has_failed: bool = False

    def __str__(self) -> str:
        return f"{self.name}({json.dumps(self.arguments, ensure_ascii=False)[:_SHOWN]})"

    def is_met_by(self, made: "_Call") -> bool:
        given = made.arguments
        return published_name(made.name) == published_name(self.name) and all(
            _is_equal(value, given.get(name)) for name, value in self.arguments.items()
        )


def calls(column: str) -> Check:
    async def check(record: Record) -> Mark | None:
        if (expected := _expected(cell(record, column))) is None:
            return rejection(NAME, f"{UNSCORED}its {column} is not a list of calls, each with a name and arguments")
        tried = _tried(record)
        if tried and not expected:
            return rejection(NAME, at_turn(tried[0].turn, f"It called {tried[0]}, and no call was expected."))
        made = [call for call in tried if not call.has_failed]
        paired = _paired(expected, made)
        others = [call for place, call in enumerate(made) if place not in paired]
        missing = [call for place, call in enumerate(expected) if place not in paired.values()]
        if fault := _stray(others, expected) or _lack(missing, others, tried):
            return rejection(NAME, fault)
        return Mark(NAME, False, None, f"It also called {', '.join(map(str, others[:5]))}.") if others else None

    return check


def _stray(others: Sequence[_Call], expected: Sequence[_Call]) -> str:
    """A complaint about an expected tool that was also called with other arguments, as to refund a second order."""
    for call in others:
        alike = [wanted for wanted in expected if published_name(wanted.name) == published_name(call.name)]
        if alike and not any(wanted.is_met_by(call) for wanted in alike):
            return at_turn(call.turn, f"It called {call}, where {alike[0]} was expected.")
    return ""


def _lack(missing: Sequence[_Call], others: Sequence[_Call], tried: Sequence[_Call]) -> str:
    if not missing:
        return ""
    for call in tried:
        if call.has_failed and missing[0].is_met_by(call):
            return at_turn(call.turn, f"Its call {call} failed.")
    if others:
        return at_turn(others[0].turn, f"It called {others[0]}, and never {missing[0]}.")
    return f"It never called {missing[0]}."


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


def _tried(record: Record) -> list[_Call]:
    turn, tried, unanswered = 1, list[_Call](), list[tuple[str, int]]()
    for message in record.messages:
        for call in message.calls:
            arguments = parsed(call["arguments"].strip() or "{}")
            is_sound = isinstance(arguments, dict)
            unanswered.append((call["id"], len(tried)))
            tried.append(_Call(call["name"], arguments if is_sound else {}, turn, has_failed=not is_sound))
        # Some servers use an id again, so a result belongs to the first call with that id that has none.
        if message.role == "tool" and (answered := [each for each in unanswered if each[0] == message.tool_call_id]):
            unanswered.remove(answered[0])
            if _is_an_error(message):
                tried[answered[0][1]] = tried[answered[0][1]]._replace(has_failed=True)
        turn += message.ends_turn
    return tried


def _is_an_error(result: Message) -> bool:
    """Whether a tool's result is an error. A simulated or imported one has no status, so its body counts too."""
    fields = body if isinstance(body := parsed(result.content), dict) else {}
    is_refused = any(fields.get(name) is False for name in ("ok", "success")) or fields.get("status") == "error"
    has_error = bool(fields.get("error") or fields.get("isError")) or result.content.startswith("Error:")
    return result.has_failed or is_refused or has_error


def _is_equal(wanted: Any, given: Any) -> bool:
    """As JSON values: 2 is 2.0, and not "2" or true."""
    if isinstance(wanted, dict) and isinstance(given, dict):
        return all(_is_equal(wanted.get(name), given.get(name)) for name in wanted.keys() | given.keys())
    if isinstance(wanted, list) and isinstance(given, list):
        return len(wanted) == len(given) and all(map(_is_equal, wanted, given))
    return isinstance(wanted, bool) == isinstance(given, bool) and bool(wanted == given)


def _paired(expected: Sequence[_Call], made: Sequence[_Call]) -> dict[int, int]:
    """Match made calls to expected ones, by index. A loose expectation gives way, so that as many match as can."""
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
