"""Reading the values of an axis from a file."""

from pathlib import Path
from typing import Any

from camel_rp.core.errors import UsageError
from camel_rp.flows.traits import Axis
from camel_rp.sources.taskfile import read_rows
from camel_rp.sources.taskfile.values import column_name
from camel_rp.taskmaker.lists import without_marker
from camel_rp.text.terminal import say

_MOST_VALUES = 100_000
_LONGEST_VALUE = 2000


def read_values(source: str | Path, axis: Axis, encoding: str = "utf-8") -> list[str]:
    """One a line, numbered or not, or a column of a table. A repeat counts once."""
    headers = (axis.column, axis.name, axis.column.rpartition("_")[2], axis.name.rpartition("_")[2], "name")
    values: dict[str, str] = {}
    for number, row in read_rows(source, encoding=encoding, say=say):
        value = " ".join(without_marker(_cell(row, headers, source)).split())
        if len(value) > _LONGEST_VALUE:
            raise UsageError(f"{source}, line {number}: over the limit of {_LONGEST_VALUE:,} characters. Shorten it.")
        is_header = not values and column_name(value.rstrip(":")) in headers
        if value and not is_header:
            values.setdefault(value.casefold(), value)
        if len(values) > _MOST_VALUES:
            raise UsageError(f"{source} is over the limit of {_MOST_VALUES:,} values for a list. Split it.")
    if not values:
        raise UsageError(f"{source} has no {axis.column}. Give one a line, or a table with a column of that name.")
    return list(values.values())


def _cell(row: dict[str, Any], headers: tuple[str, ...], source: str | Path) -> str:
    # A line of plain text comes under the name `task`.
    name = next((name for name in headers if name in row), "task" if row.keys() == {"task"} else "")
    if not name or isinstance(row[name], list | dict):
        found = ", ".join(repr(name[:60]) for name in list(row)[:30])
        raise UsageError(
            f"{source} has a row with no text under {headers[0]!r}; found {found}."
            " Give the column that header, or list one value a line in a .txt file."
        )
    return str(row[name])
