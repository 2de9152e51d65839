"""The tools that `--tools` names, and those of a task's own column."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import lru_cache
from os import PathLike
from typing import Any

import orjson

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.records import Task
from camel_rp.core.settings.options import as_list
from camel_rp.core.tool_use.schemas import SchemaTool
from camel_rp.flows.own_code import code_name, import_code
from camel_rp.sources.files import expanded, own_or_shipped
from camel_rp.sources.tool_schemas import changes_to, read_tools, tools_in

AnyTool = Callable[..., Any] | SchemaTool
_CODE = re.compile(r"[^:/\\]+:\w+")
_SCHEMAS = re.compile(r"""\s*+[\[{].*?["'](?:function|parameters|inputSchema|input_schema)["']\s*:""", re.DOTALL)


def names_code(given: Any) -> bool:
    return isinstance(given, str) and bool(_CODE.fullmatch(given))


def load(given: Any) -> list[AnyTool]:
    """Each is a function, `module:function`, a schema, or a file of schemas."""
    tools: list[Any] = []
    listed = as_list(given, commas=isinstance(given, str) and all(map(names_code, as_list(given))))
    for item in listed:
        if names_code(item):
            tools.append(import_code(item))
        elif isinstance(item, str | PathLike):
            tools += read_tools(own_or_shipped(expanded(item)))
        else:
            tools += tools_in(item, "tools") if isinstance(item, Mapping) else [item]
    Agent("assistant", tools=tools).toolbox  # noqa: B018 - a bad function or a clash is reported before any call.
    return tools


def described(tools: Sequence[Any]) -> list[Any]:
    """A run folder keeps a schema whole, and of a function only its name."""
    return [_as_stored(tool) if isinstance(tool, SchemaTool) else code_name(tool) for tool in tools]


def described_anew(stored: Sequence[Any]) -> list[Any]:
    """A stored run's tools, in the form to which schemas are brought today."""
    return [_as_stored(*tools_in(tool, "The stored run")) if isinstance(tool, dict) else tool for tool in stored]


def _as_stored(tool: SchemaTool) -> Json:
    return {name: value for name, value in asdict(tool).items() if name != "changes"}


def of_task(task: Task, of_the_run: Sequence[Any] = ()) -> Sequence[Any]:
    """The tools in the task's `tools` column if it holds schemas (it may say "hammer, saw"), or else the run's."""
    cell = task.metadata.get("tools")
    text = cell if isinstance(cell, str) or cell is None else orjson.dumps(cell).decode()
    if text and text.replace(" ", "") == "[]":
        return [tool for tool in of_the_run if not isinstance(tool, SchemaTool)]
    return _in_cell(text) if text and _SCHEMAS.match(text) else of_the_run


def check(task: Task) -> set[str]:
    """Check the schemas in the task's `tools` column, and return notices of what had to be changed in them."""
    try:
        return changes_to(of_task(task))
    except UsageError as error:
        raise UsageError(f"The task {task.text[:60]!r}: {error}") from None


@lru_cache(256)
def _in_cell(text: str) -> Sequence[SchemaTool]:
    return tools_in(text, "its tools column")
