"""From a plan to the rows of a task file."""

from collections.abc import Callable, Iterable
from functools import partial
from math import ceil

from camel_rp.batch.taskmaker.filling import Demand, Row, fill
from camel_rp.batch.taskmaker.grids import Axis, crossed, interleaved
from camel_rp.batch.taskmaker.lister import Cell
from camel_rp.batch.taskmaker.plan import Plan
from camel_rp.batch.taskmaker.stock import Stock


async def make_rows(plan: Plan, stock: Stock) -> list[dict[str, str]]:
    """In the order of sampling: every start of the file is as even as the whole."""
    cells, size = await _grid(plan, stock)
    if not size:
        return []
    share = min(ceil(plan.count / size), plan.most_per_pair)
    demand = Demand(plan.flow, plan.subject, cells, plan.count, share, plan.most_per_pair, plan.list_length)
    return [_columns(plan.flow, row) for row in await fill(demand, stock)]


def _columns(flow: str, row: Row) -> dict[str, str]:
    cell, task = row
    return {"task": task} | dict(cell) | ({"goal": task} if flow == "natural" else {})


async def _grid(plan: Plan, stock: Stock) -> tuple[Callable[[], Iterable[Cell]], int]:
    """The cells, and how many they are."""
    outer, *others = plan.lengths
    first = await _values(outer, [()], plan, stock)
    if not (first and others):
        return partial(iter, first), len(first)
    inner = others[0]
    if not inner.nested:
        second = await _values(inner, [()], plan, stock)
        return partial(crossed, first, second), len(first) * len(second)
    groups: dict[Cell, list[Cell]] = {}
    for cell in await _values(inner, first[: plan.count], plan, stock):
        groups.setdefault(cell[:1], []).append(cell)
    return partial(interleaved, list(groups.values())), sum(map(len, groups.values()))


async def _values(axis: Axis, parents: list[Cell], plan: Plan, stock: Stock) -> list[Cell]:
    if axis in plan.values:
        return [((axis.column, value),) for value in plan.values[axis]]
    length = plan.lengths[axis]
    at_once = min(length, plan.longest_list)
    demand = Demand(axis.name, plan.subject, lambda: parents, len(parents) * length, length, length, at_once)
    return [(*parent, (axis.column, value)) for parent, value in await fill(demand, stock)]
