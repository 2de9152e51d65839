"""A tool that is known by its JSON schema. A model plays it, or a server runs it."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, Protocol

import orjson

_MOST_COMPLAINTS, _LONGEST_COMPLAINT = 3, 200


@dataclass(frozen=True)
class SchemaTool:
    name: str
    description: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    output: dict[str, Any] | None = None
    """The schema of its result."""
    is_served: bool = False
    """Whether an MCP server runs it."""

    def schema(self, description: str = "") -> dict[str, Any]:
        function = {"name": self.name, "description": description or self.description, "parameters": self.parameters}
        return {"type": "function", "function": function}

    def objection(self, arguments: str) -> str:
        """Empty if they fit."""
        try:
            given = orjson.loads(arguments.strip() or "{}")
        except ValueError:
            return "they are not valid JSON"
        return _complaints(self._of_arguments, given) if isinstance(given, dict) else "they are not a JSON object"

    def objection_to_result(self, result: Any) -> str:
        return _complaints(validator_of(self.output), result) if self.output else ""

    @cached_property
    def _of_arguments(self) -> Any:
        """A model that invents an argument has made a bad call, though JSON Schema allows one unless told not to."""
        is_open = self.parameters.keys() & {"additionalProperties", "unevaluatedProperties", "patternProperties"}
        is_plain = "properties" in self.parameters and not self.parameters.keys() & {
            "allOf",
            "anyOf",
            "oneOf",
            "$ref",
            "if",
        }
        return validator_of(self.parameters | ({"additionalProperties": False} if is_plain and not is_open else {}))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


class ToolServers(Protocol):
    async def call_tool(self, conversation: str, name: str, arguments: str, timeout: float) -> tuple[str, bool]:
        """The result, and whether it is an error."""


def validator_of(schema: dict[str, Any]) -> Any:
    """With an empty registry, so that no reference is ever fetched."""
    from jsonschema.validators import Draft202012Validator, validator_for
    from referencing import Registry

    return validator_for(schema, Draft202012Validator)(schema, registry=Registry())


def _complaints(validator: Any, value: Any) -> str:
    try:
        found = list(islice(validator.iter_errors(value), _MOST_COMPLAINTS))
    except RecursionError:
        return "it is nested too deeply"
    lines = (f"{'.'.join(map(str, error.absolute_path))}: {error.message}".removeprefix(": ") for error in found)
    return "; ".join(line[:_LONGEST_COMPLAINT] for line in lines)
