"""A task's needs, from a cell of its row."""

from camel_rp.core.errors import UsageError
from camel_rp.core.records import Record, Task
from camel_rp.sources.taskfile.values import column_name, parsed

MOST_NEEDS = 50


def needs_in(row: Task | Record, column: str) -> list[str]:
    """The needs in a row's cell, which is a list or has one a line."""
    cell = parsed(row.metadata.get(column_name(column), "")) if column else ""
    items = cell if isinstance(cell, list) else cell.splitlines() if isinstance(cell, str) else [cell]
    if len(items) > MOST_NEEDS or not all(isinstance(item, str | None) for item in items):
        task = row.text if isinstance(row, Task) else row.task
        raise UsageError(
            f"The task {task[:60]!r} has no list of needs in its column {column!r}."
            f" Give up to {MOST_NEEDS} texts, as a list or one a line."
        )
    return [item.strip() for item in items if item and item.strip()]
