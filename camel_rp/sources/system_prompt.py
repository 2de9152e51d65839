"""The user's own system prompt, from a file or as given. It is no template, and nothing in it is changed."""

import os

from camel_rp.core.errors import UsageError
from camel_rp.core.records import Record, Task
from camel_rp.core.settings.options import StrPath
from camel_rp.sources.files import expanded, names_a_file, read_text
from camel_rp.sources.taskfile.values import column_name


class SystemPrompt(str):
    """The text itself. It is never again taken for a path, so that a run folder cannot have a file read."""

    __slots__ = ()


def read_system_prompt(given: StrPath) -> SystemPrompt:
    if isinstance(given, SystemPrompt) or given == "" or not names_a_file(given):
        return SystemPrompt(given)
    if not os.path.exists(path := expanded(given)):  # noqa: PTH110 - Path.exists raises for a long name.
        raise UsageError(f"--system: there is no file {given}. Check its path, or give the text as a whole sentence.")
    if not (text := read_text(path, "system prompt", newline="")).strip():
        raise UsageError(f"{given} is empty. Write the system prompt there, or leave --system out.")
    return SystemPrompt(text)


def system_prompt_of(row: Task | Record, column: str, otherwise: str) -> str:
    """The system prompt in the row's `column`, or else `otherwise`."""
    if not column:
        return str(otherwise)
    if isinstance(text := row.metadata.get(column_name(column)) or otherwise, str) and text:
        return str(text)
    task = row.text if isinstance(row, Task) else row.task
    raise UsageError(
        f"--system-column names {column!r}, where the task {task[:60]!r} has no text. Fill it in, or add --system for"
        f" such rows. Its columns are: {', '.join(row.metadata) or 'none'}."
    )
