"""Finding the header of a grid of cells, and naming the cells below it."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

from camel_rp.sources.taskfile.origin import Origin, RawRows
from camel_rp.sources.taskfile.total_rows import total_label
from camel_rp.sources.taskfile.values import column_name

HEAD_ROWS = 50
"""How far down a header is looked for."""

Cells = Sequence[Any]


class Header(NamedTuple):
    has_key: bool
    width: int
    position: int


def find_header(head: Sequence[Cells], keys: Sequence[str]) -> Header:
    """Prefer the row that names one of the `keys`, then the first that spans the table."""
    rows = [_filled(cells) for cells in head]
    keyed = [
        Header(True, len(row), position)
        for position, row in enumerate(rows)
        if any(column_name(cell) in keys for cell in row) and _only_titles(rows[:position], len(row))
    ]
    if keyed:
        return next((header for header in keyed if header.width > 1), keyed[0])
    for position, row in enumerate(rows):
        # One column may go unnamed: an index, as pandas writes it.
        spans = all(len(below) <= min(len(row) + 1, len(head[position])) for below in rows[position:])
        if len(row) > 1 and spans and all(map(_is_name, row)):
            return Header(False, len(row), position)
    first = next((position for position, row in enumerate(rows) if row), 0)
    return Header(False, int(any(rows)), first)


def named_rows(grid: Iterable[tuple[int, Cells]], keys: Sequence[str], origin: Origin) -> RawRows:
    """`grid` starts at its header."""
    rows = iter(grid)
    _, header = next(rows, (0, ()))
    names = _column_names(header)
    key_at = next((names.index(key) for key in keys if key in names), None)
    for number, cells in _without_totals(rows, header, key_at, origin):
        if len(cells) > len(names) and _filled(cells[len(names) :]):
            problem = f"the row has more cells than the header's {len(names)}. Name every column, "
            yield number, origin.unreadable(problem + "and put quotes around text that holds the separator.", number)
            continue
        yield number, dict(zip(names, [*cells, *[None] * (len(names) - len(cells))], strict=False))


def _without_totals(rows: RawRows, header: Cells, task_at: int | None, origin: Origin) -> RawRows:
    """The filled rows. Those that read as totals are held back until it is known whether they close the table."""
    held: list[tuple[int, Cells]] = []
    has_rows = False
    for number, cells in chain(rows, [(0, header)]):
        if cells == header:  # The end of the table, or of one of several that were joined.
            for place, total in held:
                label = total_label(total, task_at)
                advice = "which reads as a total. If it is a task, reword it."
                origin.say(f"{origin.place(place)}: left out {label!r}, {advice}")
            held, has_rows = [], False
        elif has_rows and total_label(cells, task_at):
            held.append((number, cells))
        elif _filled(cells):
            yield from held
            yield number, cells
            held, has_rows = [], True


def _column_names(header: Cells) -> list[str]:
    names: dict[str, None] = {}
    for place, cell in enumerate(header, 1):
        name = (cell is not None and column_name(cell)) or f"column_{place}"
        while name in names:
            name += " "  # A key of its own, so that `clean_row` sees both cells and can compare them.
        names[name] = None
    return list(names)


def _filled(cells: Cells) -> list[Any]:
    return [cell for cell in cells if cell is not None and str(cell).strip()]


def _only_titles(above: Sequence[Cells], width: int) -> bool:
    return not above or not above[-1] or all(len(row) < max(width, 2) for row in above)


def _is_name(cell: Any) -> bool:
    return len(str(cell).split()) <= 4 and not str(cell).endswith((".", "?", "!", "。", "？"))
