"""Reading the schemas of tools, in the shapes that people have: the API's, bare functions, and MCP's."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import orjson

from camel_rp.core.errors import UsageError
from camel_rp.core.tool_use.functions import published_name
from camel_rp.core.tool_use.schemas import SchemaTool, validator_of
from camel_rp.sources.files import read_text
from camel_rp.sources.schema_forms import plain_schema, without_choice_at_the_top

_MOST_BYTES, _MOST_DEPTH = 10_000_000, 60
_INPUT_KEYS = ("parameters", "inputSchema", "input_schema", "schema", "arguments")
_OUTPUT_KEYS = ("outputSchema", "output_schema", "output")
_NO_ARGUMENTS = {"type": "object", "properties": {}}
_SHAPE = 'Write each tool as {"name": ..., "description": ..., "parameters": {JSON schema}}.'
_NO_SCHEMAS_WITHIN = ("const", "default", "enum", "examples", "example")
_GAP = re.compile(r"\s*")


def read_tools(path: Path) -> list[SchemaTool]:
    if not (tools := tools_in(read_text(path, "tool file", _MOST_BYTES), str(path))):
        raise UsageError(f"{path} has no tool. {_SHAPE}")
    return tools


def tools_in(given: Any, origin: str) -> list[SchemaTool]:
    """The tools in JSON or JSONL text, a list, an MCP listing, or a single schema."""
    try:
        entries = list(_entries(_values(given, origin) if isinstance(given, str) else given))
    except RecursionError:
        raise UsageError(f"{origin} is nested too deeply. Flatten it.") from None
    tools: dict[str, SchemaTool] = {}
    for number, entry in enumerate(entries, 1):
        try:
            tool = _tool(entry)
            if tool.name in tools:
                raise ValueError("an earlier tool has its name. Rename one.")
        except ValueError as error:
            name = f" ({str(entry['name'])[:80]})" if isinstance(entry, Mapping) and entry.get("name") else ""
            raise UsageError(f"{origin}, tool {number}{name}: {error}") from None
        tools[tool.name] = tool
    return list(tools.values())


def changes_to(tools: Iterable[Any]) -> set[str]:
    """Notices of how the schemas that are sent and exported differ from the user's."""
    changes = (change for tool in tools if isinstance(tool, SchemaTool) for change in tool.changes)
    return {f"In the tools' schemas, {change}." for change in changes}


def _values(text: str, origin: str) -> list[Any]:
    values, position = [], 0
    while (position := _GAP.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, position = json.JSONDecoder().raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise UsageError(f"{origin}, line {error.lineno}: this is not valid JSON ({error.msg}). {_SHAPE}") from None
        values.append(value)
    return values


def _entries(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _entries(item)
    elif (
        isinstance(value, Mapping) and "name" not in value and (keys := value.keys() & {"tools", "functions", "result"})
    ):
        yield from _entries(value[max(keys)])
    elif isinstance(value, Mapping) and "name" not in value and isinstance(value.get("function"), list):
        yield from _entries(value["function"])
    elif isinstance(value, Mapping) and isinstance(value.get("function"), Mapping):
        yield {**value, **value["function"]}
    else:
        yield value


def _tool(entry: Any) -> SchemaTool:
    if not isinstance(entry, Mapping) or not isinstance(name := entry.get("name"), str):
        kind = (
            "this is OpenAPI, which lists routes"
            if isinstance(entry, Mapping) and "paths" in entry
            else "it has no name"
        )
        raise ValueError(f"{kind}. {_SHAPE}")
    if not name.strip():
        raise ValueError(f"it has no name. {_SHAPE}")
    changes = set() if published_name(name) == name else {"a name lost what endpoints refuse in one, such as dots"}
    parameters, output = (
        next((entry[key] for key in keys if entry.get(key)), None) for keys in (_INPUT_KEYS, _OUTPUT_KEYS)
    )
    parameters = _checked(parameters or _NO_ARGUMENTS, "parameters", changes)
    if parameters.get("type", "object") != "object" or not parameters.keys() & {
        "type",
        "properties",
        "$ref",
        "allOf",
        "anyOf",
        "oneOf",
    }:
        raise ValueError('its parameters must be the schema of an object: {"type": "object", "properties": {...}}.')
    parameters, whole = without_choice_at_the_top(parameters, changes)
    whole = _checked(entry["checked_against"], "parameters", changes) if entry.get("checked_against") else whole
    output = _checked(output, "output", set()) if output else None
    about, is_served = str(entry.get("description") or ""), entry.get("is_served") is True
    return SchemaTool(published_name(name), about, parameters, output, is_served, whole, frozenset(changes))


def _checked(schema: Any, what: str, changes: set[str]) -> dict[str, Any]:
    from jsonschema import SchemaError
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    if not isinstance(schema, Mapping):
        raise ValueError(f"its {what} is not a JSON object. {_SHAPE}")
    references = list(_references(schema, 0))
    try:
        plain: dict[str, Any] = plain_schema(orjson.loads(orjson.dumps(schema)), changes)
        validator_of(plain).check_schema(plain, format_checker=None)
    except SchemaError as error:
        place = ".".join(map(str, (what, *error.absolute_path)))
        raise ValueError(f"{place} is not valid JSON Schema: {error.message[:200]}. Correct it.") from None
    except (TypeError, AttributeError) as error:
        raise ValueError(f"its {what} is not valid JSON Schema: {error}. Correct it.") from None
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(plain))
    for reference in references:
        try:
            if not isinstance(resolver.lookup(reference).contents, dict | bool):
                raise TypeError
        except (Unresolvable, ValueError, TypeError):
            raise ValueError(
                f"its {what} refers to {reference[:200]}, which is not within it."
                " Nothing is fetched: put it under $defs."
            ) from None
    return plain


def _references(schema: Any, depth: int, *, has_names: bool = False) -> Iterator[str]:
    if depth > _MOST_DEPTH:
        raise ValueError(f"it is nested over {_MOST_DEPTH} levels deep. Flatten it.")
    if isinstance(schema, list):
        for item in schema:
            yield from _references(item, depth + 1)
    elif isinstance(schema, Mapping):
        for key, value in schema.items():
            if key in ("$ref", "$dynamicRef") and isinstance(value, str):
                yield value
            elif has_names or key not in _NO_SCHEMAS_WITHIN:
                yield from _references(value, depth + 1, has_names=not has_names and key in ("properties", "$defs"))
