"""A team as a config file writes it: tables for agents and stop conditions, and code as `module:function`."""

import inspect
import operator
import re
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, JsonValue, TypeAdapter, ValidationError

from camel_rp.core import stop as conditions
from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.prompts import Prompts
from camel_rp.core.settings.validation import bad_setting
from camel_rp.core.tool_use.functions import Context
from camel_rp.flows.own_code import import_code

_PICKS = ("round_robin", "selector", "handoff")
_QUOTED = re.compile(r"\{\{-?\s*(\w+)\s*-?\}\}")


class _Instructions:
    """An agent's instructions from a config file, which are a template of the context variables."""

    def __init__(self, agent: str, text: str) -> None:
        self.text, self._name = text, f"{agent}'s instructions"
        self._prompts = Prompts({self._name: text})
        self.variables = self._prompts.variables(self._name)
        otherwise_used = Prompts({self._name: _QUOTED.sub("", text)}).variables(self._name)
        self.quoted = set(self.variables) - otherwise_used
        """Those that it only prints, with no `if` or default for when they are not set."""

    def __call__(self, context: Context) -> str:
        return self._prompts.render(self._name, **(dict.fromkeys(self.variables, "") | context))


class _AgentTable(BaseModel):
    model_config = ConfigDict(
        extra="forbid", alias_generator=lambda name: name.replace("_", "-"), populate_by_name=True
    )

    name: str
    instructions: str = ""
    description: str = ""
    model: str | None = None
    temperature: float | None = Field(None, ge=0)
    max_tokens: int | None = Field(None, gt=0)
    tools: list[str] = []
    handoffs: list[str] = []
    documents: str | list[str] = []
    max_tool_rounds: int = Field(10, gt=0)
    tool_timeout: float = Field(60, gt=0)

    def agent(self) -> Agent:
        instructions = _Instructions(self.name, self.instructions)
        tools = [import_code(reference) for reference in self.tools]
        return Agent(instructions=instructions, tools=tools, **self.model_dump(exclude={"instructions", "tools"}))


def agents(given: Any) -> Any:
    if not given:
        raise UsageError(
            "The group flow needs a team of agents. Write its [[agents]] in a file, and give --config FILE."
        )
    if not isinstance(given, list | tuple) or not all(isinstance(agent, Agent | Mapping) for agent in given):
        raise ValueError("give a list of agents; in a config file, an [[agents]] table for each")
    try:
        return [_AgentTable.model_validate(agent).agent() if isinstance(agent, Mapping) else agent for agent in given]
    except ValidationError as error:
        fault = bad_setting(_AgentTable, error, "agents.")
        raise UsageError(f"{fault} Settings of the whole team go above the first [[agents]].") from None


def variables_of(team: Iterable[Agent]) -> Json:
    """The context variables that instructions are known to read."""
    return {name: "" for agent in team for name in sorted(getattr(agent.instructions, "variables", ()))}


def context(given: Any) -> Json:
    try:
        return TypeAdapter(dict[str, JsonValue]).validate_python(given)
    except ValidationError:
        raise ValueError("give a table whose values are JSON") from None


def pick(given: Any) -> Any:
    chosen = import_code(given) if isinstance(given, str) and ":" in given else given
    if not (chosen in _PICKS or callable(chosen)) or inspect.iscoroutinefunction(chosen):
        raise ValueError(f"choose {', '.join(_PICKS)}, or a plain function of the transcript")
    return chosen


def stop(given: Any) -> conditions.Condition | None:
    """Any one key of a table ends the chat; `all` holds a table whose keys must all be met."""
    if given is None:
        return None
    if isinstance(given, str):
        raise UsageError('Name the kind of stop condition: rp.stop.text("DONE"), or in a file stop = { text = "DONE" }')
    return _combined(given, operator.or_) if isinstance(given, Mapping) else conditions.when(given)


def _combined(table: Mapping[str, Any], join: Any) -> conditions.Condition:
    parts = []
    for name, value in table.items():
        if name == "all" and isinstance(value, Mapping):
            parts.append(_combined(value, operator.and_))
        elif name == "text":
            parts.append(conditions.text(value, table.get("speakers", ())))
        elif name == "when":
            parts.append(conditions.when(import_code(str(value))))
        elif name in ("handoff", "tool"):
            parts.append(getattr(conditions, name)("" if value is True and name == "handoff" else str(value)))
        elif name in conditions.__all__:
            parts.append(getattr(conditions, name)(value))
        elif name != "speakers":
            raise UsageError(f"There is no stop condition {name!r}. Choose from: {', '.join(conditions.__all__)}, all.")
    if not parts:
        raise UsageError('The stop table names no condition. Write one such as: stop = { text = "DONE" }')
    return reduce(join, parts)
