"""Reading what a task's column holds for a check."""

from typing import Any

from camel_rp.core.records import Record, Task
from camel_rp.sources.taskfile.values import column_name, parsed


def cell(record: Record | Task, column: str) -> Any:
    if column in record.metadata:
        return record.metadata[column]
    wanted = column_name(column)
    return next((value for name, value in record.metadata.items() if column_name(name) == wanted), None)


def items(value: Any) -> list[Any]:
    """A cell's values. In a CSV a list of strings is text. `[1, 2]` stays whole, since it may be an interval."""
    if isinstance(listed := parsed(value), list) and all(isinstance(item, str) for item in listed):
        return listed
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]
