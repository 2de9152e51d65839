"""From a plan to the rows of a task file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import zip_longest
from math import ceil, lcm

from camel_rp.flows.traits import Axis, Grid
from camel_rp.taskmaker.filling import Demand, Row, fill
from camel_rp.taskmaker.lister import BoughtLists, Cell
from camel_rp.taskmaker.plan import Plan


async def make_rows(plan: Plan, bought_lists: BoughtLists) -> list[dict[str, str]]:
    """In the order of sampling: every start of the file is as even as the whole."""
    cells, size = await _grid(plan, bought_lists)
    if not size:
        return []
    share = min(ceil(plan.count / size), plan.most_per_pair)
    demand = Demand(plan.flow, plan.subject, cells, plan.count, share, plan.most_per_pair, plan.list_length)
    return [_columns(plan.grid, row) for row in await fill(demand, bought_lists)]


def _columns(grid: Grid, row: Row) -> dict[str, str]:
    cell, (task, difficulty, _) = row
    more = {grid.task_column: task, "difficulty": difficulty}
    return {"task": task} | dict(cell) | {column: value for column, value in more.items() if column and value}


async def _grid(plan: Plan, bought_lists: BoughtLists) -> tuple[Callable[[], Iterable[Cell]], int]:
    """The cells, and how many they are."""
    outer, *others = plan.lengths
    first = await _values(outer, [()], plan, bought_lists)
    if not (first and others):
        return partial(iter, first), len(first)
    inner = others[0]
    if not inner.nested:
        second = await _values(inner, [()], plan, bought_lists)
        return partial(_crossed, first, second), len(first) * len(second)
    groups: dict[Cell, list[Cell]] = {}
    for cell in await _values(inner, first[: plan.count], plan, bought_lists):
        groups.setdefault(cell[:1], []).append(cell)
    return partial(_interleaved, list(groups.values())), sum(map(len, groups.values()))


async def _values(axis: Axis, parents: list[Cell], plan: Plan, bought_lists: BoughtLists) -> list[Cell]:
    if axis in plan.values:
        return [((axis.column, value),) for value in plan.values[axis]]
    length = plan.lengths[axis]
    at_once = min(length, plan.longest_list)
    demand = Demand(
        axis.name, plan.subject, lambda: parents, len(parents) * length, length, length, at_once, axis.has_names
    )
    return [(*parent, (axis.column, item.text)) for parent, item in await fill(demand, bought_lists)]


def _crossed(first: Sequence[Cell], second: Sequence[Cell]) -> Iterator[Cell]:
    """Every pair once, diagonal by diagonal, so that wherever one stops, both axes have been used evenly."""
    diagonal = lcm(len(first), len(second))
    for place in range(len(first) * len(second)):
        yield first[place % len(first)] + second[(place + place // diagonal) % len(second)]


def _interleaved(groups: Sequence[Sequence[Cell]]) -> Iterator[Cell]:
    return (cell for rank in zip_longest(*groups) for cell in rank if cell)
