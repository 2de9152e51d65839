"""A tool that is known by its JSON schema. A model plays it, or a server runs it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache, cached_property, reduce
from itertools import islice
from operator import getitem
from typing import Any, Protocol

import orjson
from pydantic_core import SchemaError, SchemaValidator, core_schema

_MOST_COMPLAINTS, _LONGEST_COMPLAINT = 3, 200
OUTAGES = (
    '{"error":{"status":429,"message":"Too many requests. Retry in a few seconds."}}',
    '{"error":{"status":500,"message":"Internal server error. The request was not processed."}}',
    '{"error":{"status":502,"message":"Bad gateway."}}',
    '{"error":{"status":503,"message":"The service is temporarily unavailable. Try again."}}',
    '{"error":{"status":504,"message":"The request timed out before it was processed."}}',
)
"""The results of calls that `--tool-errors` makes fail, and that therefore do not run."""


@dataclass(frozen=True)
class SchemaTool:
    name: str
    description: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    output: dict[str, Any] | None = None
    """The schema of its result."""
    is_served: bool = False
    """Whether an MCP server runs it."""
    checked_against: dict[str, Any] | None = None
    """The schema as it was published, where `parameters` had to allow more."""
    changes: frozenset[str] = field(default=frozenset(), compare=False)
    """How it differs from what was published."""

    def schema(self, description: str = "") -> dict[str, Any]:
        function = {"name": self.name, "description": description or self.description, "parameters": self.parameters}
        return {"type": "function", "function": function}

    def objection(self, arguments: str) -> str:
        """What is wrong with the arguments. Empty if they fit."""
        try:
            given = orjson.loads(arguments.strip() or "{}")
        except ValueError:
            return "they are not valid JSON"
        if not isinstance(given, dict):
            return "they are not a JSON object"
        given = self.without_idle_nulls(given)
        return _complaints(self._of_arguments, given) or (
            _complaints(validator_of(self.checked_against), given) if self.checked_against else ""
        )

    def without_idle_nulls(self, given: dict[str, Any]) -> dict[str, Any]:
        """The arguments without nulls that the schema forbids. Models write null for an argument that they omit."""
        if b"null" not in orjson.dumps(given):
            return given
        given = deepcopy(given)
        with suppress(RecursionError):
            for error in list(self._of_arguments.iter_errors(given)):
                if error.instance is None and (path := list(error.absolute_path)) and isinstance(path[-1], str):
                    reduce(getitem, path[:-1], given).pop(path[-1], None)
        return given

    def objection_to_result(self, result: Any) -> str:
        return _complaints(validator_of(self.output), result) if self.output else ""

    @cached_property
    def _of_arguments(self) -> Any:
        """The validator of the arguments. Unlike plain JSON Schema, it rejects an argument that the model invented."""
        is_open = self.parameters.keys() & {"additionalProperties", "unevaluatedProperties", "patternProperties"}
        is_open = is_open or set(self.parameters.get("required", ())) - set(self.parameters.get("properties", ()))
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
    """A validator with an empty registry, so that no reference is ever fetched."""
    from jsonschema.validators import Draft202012Validator, validator_for
    from referencing import Registry

    return _lenient(validator_for(schema, Draft202012Validator))(schema, registry=Registry())


@cache
def _lenient(kind: Any) -> Any:
    """A validator class that tolerates patterns which are valid in JavaScript and not in Python."""
    from jsonschema import ValidationError
    from jsonschema.validators import extend

    def pattern(_: Any, written: str, value: Any, __: Any) -> Iterator[Any]:
        if isinstance(value, str) and not _fits(written, value):
            yield ValidationError(f"{value!r} does not match {written!r}")

    def skipping(keyword: str) -> Any:
        def check(*arguments: Any) -> Iterator[Any]:
            with suppress(re.error):
                yield from kind.VALIDATORS[keyword](*arguments)

        return check

    of_keys = {name: skipping(name) for name in ("patternProperties", "additionalProperties")}
    return extend(kind, of_keys | {"pattern": pattern})  # type: ignore[no-untyped-call]


def _fits(pattern: str, text: str) -> bool:
    """Pydantic's engine reads `\\p{L}`, and Python's reads a look-ahead. What neither reads is not checked."""
    with suppress(re.error):
        return bool(re.search(pattern, text))
    with suppress(SchemaError):
        return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python(text)
    return True


def _complaints(validator: Any, value: Any) -> str:
    try:
        found = list(islice(validator.iter_errors(value), _MOST_COMPLAINTS))
    except RecursionError:
        return "it is nested too deeply"
    lines = (f"{'.'.join(map(str, error.absolute_path))}: {error.message}".removeprefix(": ") for error in found)
    return "; ".join(line[:_LONGEST_COMPLAINT] for line in lines)
