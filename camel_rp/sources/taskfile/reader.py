"""From a source's rows to tasks."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any
from warnings import warn

from camel_rp.core.records import Task
from camel_rp.sources.taskfile.opening import Source, open_rows
from camel_rp.sources.taskfile.origin import Origin, RawRows
from camel_rp.sources.taskfile.values import clean_row, column_name

Row = dict[str, Any]


def read_tasks(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str = "utf-8",
    say: Callable[[str], None] = warn,
) -> Iterator[Task]:
    """Stream tasks from a path, `-`, `hf:NAME[:CONFIG[:SPLIT]]` or an iterable.

    `columns` maps our names to the source's: `{"task": "question"}`. A fault raises `UsageError`
    when the reading reaches it.
    """
    renames = {column_name(ours): column_name(theirs) for ours, theirs in (columns or {}).items()}
    key = renames.get("task", "task")
    unseen = dict(renames)
    with open_rows(source, encoding, [key], say) as (origin, raw_rows):
        for number, row in _clean_rows(raw_rows, key, origin):
            if key not in row:
                raise origin.fault(_no_column("task", key, row), number)
            if unseen:
                unseen = {ours: theirs for ours, theirs in unseen.items() if theirs not in row}
            try:
                task = _task(_renamed(row, renames) if renames else row)
            except ValueError as error:
                raise origin.fault(str(error), number) from None
            yield task
        if unseen:  # Known only now: a JSON row may leave out a column that later ones have.
            raise origin.fault(_no_column(*unseen.popitem(), row))


def read_rows(
    source: Source, *, key: str = "task", encoding: str = "utf-8", say: Callable[[str], None] = warn
) -> Iterator[tuple[int, Row]]:
    """Stream (line or row number, filled cells). A line of plain text is `{key: line}`."""
    with open_rows(source, encoding, [key], say) as (origin, raw_rows):
        for number, row in _clean_rows(raw_rows, key, origin):
            yield number, _filled(row)


def _clean_rows(raw_rows: RawRows, key: str, origin: Origin) -> Iterator[tuple[int, Row]]:
    empty = True
    for number, raw in raw_rows:
        try:
            row = clean_row(_as_mapping(raw, key))
        except ValueError as error:
            raise origin.fault(str(error), number) from None
        if any(cell is not None for cell in row.values()):
            empty = False
            yield number, row
    if empty:
        raise origin.fault(f"empty: there are no {key}s. Give one a line, or rows under a `{key}` header.")


def _as_mapping(raw: Any, key: str) -> Mapping[str, Any]:
    if isinstance(raw, dict | Mapping):
        return raw
    if isinstance(raw, str) or raw is None:
        return {key: raw}
    if isinstance(raw, Task):
        roles = {"assistant_role": raw.assistant_role, "user_role": raw.user_role}
        return {**raw.metadata, key: raw.text, **roles}
    kind = type(raw).__name__
    raise ValueError(f'a row is text or an object like {{"task": "Write a poem"}}; this is of type {kind}.')


def _renamed(row: Row, renames: Mapping[str, str]) -> Row:
    kept = {
        f"source_{name}" if name in renames else name: cell
        for name, cell in row.items()
        if name not in renames.values()
    }
    return kept | {ours: row.get(theirs) for ours, theirs in renames.items()}


def _task(row: Row) -> Task:
    cells = _filled(row)
    text = _take_text(cells, "task")
    if not text:
        raise ValueError("the task is empty. Fill it in or remove the row.")
    return Task(text, _take_text(cells, "assistant_role"), _take_text(cells, "user_role"), cells)


def _take_text(cells: Row, name: str) -> str:
    cell = cells.pop(name, "")
    if isinstance(cell, list | dict | bool):
        kind = type(cell).__name__
        raise ValueError(f"{name} is a {kind}, not text. Correct it, or use --column {name}=NAME.")
    return str(cell).strip()


def _filled(row: Row) -> Row:
    return {name: cell for name, cell in row.items() if cell is not None}


def _no_column(ours: str, theirs: str, row: Row) -> str:
    found = ", ".join(repr(name[:60]) for name in list(row)[:30])
    return f"there is no column {theirs!r}; found {found}. Add it, or name another with --column {ours}=NAME."
