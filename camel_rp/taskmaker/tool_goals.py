"""Asking a model for goals together with the calls that solve them, and checking those against the schemas."""

from collections.abc import Iterator, Mapping
from typing import Any

import orjson

from camel_rp.core.backend import Json, Reply
from camel_rp.core.replies.reading import INVALID_OUTPUT, Reading, closed_object, json_objects, plain
from camel_rp.core.tool_use.schemas import SchemaTool
from camel_rp.text.strings import storable

ONE_CALL, CHAIN, AT_ONCE, MUST_ASK, NO_TOOL = "one_call", "chain", "at_once", "must_ask", "no_tool"
_TEXT = {"type": "string"}


def reply_schema(tools: Mapping[str, SchemaTool], kind: str) -> Json | None:
    """The calls come first, so that the goal is written to fit them. None if a tool's schema cannot be nested."""
    if b'"$ref"' in orjson.dumps([tool.parameters for tool in tools.values()]):
        return None
    calls = [
        closed_object({"name": {"type": "string", "enum": [name]}, "arguments": _needed(tool)})
        for name, tool in tools.items()
    ]
    expected = {} if kind == NO_TOOL else {"expected": {"type": "array", "items": {"anyOf": calls}}}
    return closed_object({"goals": {"type": "array", "items": closed_object(expected | {"goal": _TEXT})}})


def _needed(tool: SchemaTool) -> Json:
    """The schema of the required arguments only, since a strict schema would force the model to fill in the rest."""
    properties = tool.parameters.get("properties", {})
    required = {name: properties.get(name, _TEXT) for name in tool.parameters.get("required", ())}
    return closed_object(required or properties)


def read_goals(tools: Mapping[str, SchemaTool], kind: str, reply: Reply) -> Reading:
    """A line of JSON for each sound goal. The first of the tools is the one that they must use."""
    if (reading := plain(reply)).fault not in ("", "truncated"):
        return reading
    rows, objection = [], ""
    for found in reversed(json_objects(reading.text)):
        for item in found["goals"] if isinstance(found.get("goals"), list) else [found]:
            try:
                rows.append(storable(orjson.dumps(_row(item, tools, kind)).decode()))
            except (ValueError, TypeError) as error:
                objection = objection or str(error)
    if rows:
        return Reading("\n".join(rows))
    return Reading(reading.text, reading.fault or INVALID_OUTPUT, objection or "It held no JSON object.")


def _row(item: Any, tools: Mapping[str, SchemaTool], kind: str) -> Json:
    if not (isinstance(item, dict) and isinstance(goal := item.get("goal"), str) and goal.strip()):
        raise ValueError('Each entry needs a "goal".')
    expected = [] if kind == NO_TOOL else [_call(call, tools) for call in item.get("expected") or ()]
    if kind != NO_TOOL and all(call["name"] != next(iter(tools)) for call in expected):
        raise ValueError(f'"expected" must hold a call to {next(iter(tools))}.')
    if named := next((name for name in tools if "_" in name and name in goal), ""):
        raise ValueError(f"A person does not know the name {named}. Write the goal in everyday words.")
    expected = [call for place, call in enumerate(expected) if call not in expected[:place]]
    if kind in (ONE_CALL, MUST_ASK):
        # A small model adds calls that its goal does not ask for, and no assistant could pass those.
        expected = expected[:1] + [call for call in expected[1:] if all(value in goal for _, value in _values(call))]
        kind = AT_ONCE if len(expected) > 1 else kind
    elif kind != NO_TOOL and len(expected) < 2:
        kind = ONE_CALL
    known = list(dict.fromkeys(_known(expected, kind, goal)))
    facts = "; ".join(f"{name.replace('_', ' ')}: {value}" for name, value in known)
    if kind == MUST_ASK and all(value in goal for _, value in known):
        kind = ONE_CALL
    facts += ". Hold these back until you are asked." * (kind == MUST_ASK)
    return {"task": " ".join(goal.split()), "facts": facts, "expected": expected, "kind": kind}


def _call(call: Any, tools: Mapping[str, SchemaTool]) -> Json:
    if not (isinstance(call, dict) and isinstance(name := call.get("name"), str) and name in tools):
        raise ValueError(f"Each call needs the name of one of these tools: {', '.join(tools)}.")
    arguments = call.get("arguments") or {}
    text = arguments if isinstance(arguments, str) else orjson.dumps(arguments).decode()
    if objection := tools[name].objection(text):
        raise ValueError(f"The arguments of {name} do not fit: {objection}.")
    return {"name": name, "arguments": orjson.loads(text)}


def _known(expected: list[Json], kind: str, goal: str) -> Iterator[tuple[str, str]]:
    """Every value that the user must be able to give. In a chain, a later one that the goal lacks is looked up."""
    for place, call in enumerate(expected):
        yield from (each for each in _values(call) if not (kind == CHAIN and place) or each[1] in goal)


def _values(call: Json) -> Iterator[tuple[str, str]]:
    for name, value in call["arguments"].items():
        yield name, value if isinstance(value, str) else orjson.dumps(value).decode()
