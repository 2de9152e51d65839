"""The columns that a task has whatever it was written from."""

from collections.abc import Iterable, Mapping
from itertools import cycle

from camel_rp.core.backend import Json
from camel_rp.flows.traits import Grid


def task_row(grid: Grid, task: str) -> Json:
    return {"task": task} | ({grid.task_column: task} if grid.task_column else {})


def with_dealt(columns: Mapping[str, list[str]], rows: Iterable[Json]) -> list[Json]:
    """The rows, with the values of the user's own lists dealt to them in turn."""
    dealt = {column: cycle(values) for column, values in columns.items()}
    return [row | {column: next(values) for column, values in dealt.items()} for row in rows]
