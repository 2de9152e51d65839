"""Reading what a task's column holds for a check."""

import ast
import json
from contextlib import suppress
from typing import Any

from camel_rp.core.records import Record


def cell(record: Record, column: str) -> Any:
    if column in record.metadata:
        return record.metadata[column]
    wanted = column.strip().casefold()
    return next((value for name, value in record.metadata.items() if name.strip().casefold() == wanted), None)


def items(value: Any) -> list[Any]:
    """In a CSV a list of strings is text, in JSON or Python. `[1, 2]` stays whole: it may be an interval."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                listed = read(value.strip())
                if isinstance(listed, list) and all(isinstance(item, str) for item in listed):
                    return listed
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]
