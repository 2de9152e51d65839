"""Dealing items to the cells of a grid in turn, without repeats, and buying lists only where they lack."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count, takewhile
from math import ceil

from camel_rp.batch.similar import NearDuplicates
from camel_rp.batch.taskmaker.lister import LISTS_OF_NAMES, Cell, Order
from camel_rp.batch.taskmaker.stock import Stock
from camel_rp.core.records import Task

_TOP_UPS = 10
_BARREN_LISTS = 2
"""A cell is given up after this many lists in a row with nothing new."""
_LISTS_PER_GAIN = 10
"""Topping up ends when a round takes this many lists for each new item."""
_TAKEN_SHOWN = 60

Row = tuple[Cell, str]


@dataclass(frozen=True)
class Demand:
    prompt: str
    subject: str
    cells: Callable[[], Iterable[Cell]]
    """In the order in which they are served. Lazy, since a grid may be far larger than the demand."""
    total: int
    share: int
    """What a cell gets if all goes well."""
    most_per_cell: int
    list_length: int


class _Supply:
    """A cell's items, in the order in which the model gave them."""

    def __init__(self, demand: Demand, cell: Cell, stock: Stock) -> None:
        self.cell = cell
        self._orders = (Order(demand.prompt, demand.subject, cell, number) for number in count(1))
        self._stock = stock
        self._left: list[str] = []
        self._offered: list[str] = []
        self._barren = 0
        self._has_failed = False
        self._lacking: Order | None = None

    def take(self, is_new: Callable[[Cell, str], bool]) -> str | None:
        while self._left or self._open_next_list():
            item = self._left.pop(0)
            if is_new(self.cell, item):
                self._barren = 0
                return item
        return None

    def next_order(self, length: int) -> Task | None:
        """None once the cell is given up."""
        if not self._lacking:
            return None
        return self._lacking.as_task(length, list(dict.fromkeys(self._offered))[-_TAKEN_SHOWN:])

    def _open_next_list(self) -> bool:
        if self._lacking or self._has_failed or self._barren >= _BARREN_LISTS:
            return False
        order = next(self._orders)
        if order not in self._stock.lists:
            self._lacking = order
            return False
        self._left = list(self._stock.lists[order])
        self._offered += self._left
        self._barren += 1
        self._has_failed = not self._left
        return bool(self._left)


async def fill(demand: Demand, stock: Stock) -> list[Row]:
    """As many rows as the demand asks for, unless the model runs dry."""
    rows, orders = _deal(demand, demand.cells(), stock)
    for _ in range(ceil(demand.share / demand.list_length) + _TOP_UPS):
        await stock.buy(orders)
        before, bought = len(rows), len(orders)
        rows, orders = _deal(demand, demand.cells(), stock)
        if not orders:
            return rows
        if len(rows) - before < bought // _LISTS_PER_GAIN:
            break
    # Nothing more is bought, so cells that have items to spare make up for the others.
    served = takewhile(lambda cell: Order(demand.prompt, demand.subject, cell) in stock.lists, demand.cells())
    return _deal(demand, served, stock, may_order=False)[0]


def _deal(
    demand: Demand, cells: Iterable[Cell], stock: Stock, *, may_order: bool = True
) -> tuple[list[Row], list[Task]]:
    """Go round the cells, an item at a time. A cell that awaits a list keeps its place; one given up loses it."""
    is_new = _novelty(demand.prompt)
    rows: list[Row] = []
    orders: dict[Cell, Task] = {}
    supplies: Iterable[_Supply] = (_Supply(demand, cell, stock) for cell in cells)
    places = demand.total
    for _ in range(demand.most_per_cell):
        live = []
        for supply in supplies:
            if item := supply.take(is_new):
                rows.append((supply.cell, item))
            elif may_order and (order := orders.get(supply.cell) or supply.next_order(demand.list_length)):
                orders[supply.cell] = order
            else:
                continue
            live.append(supply)
            places -= 1
            if not places:
                return rows, list(orders.values())
        supplies = live
    return rows, list(orders.values())


def _novelty(prompt: str) -> Callable[[Cell, str], bool]:
    """Tasks must differ across the whole file. Names need only differ within their list, as C and C++ do."""
    texts: NearDuplicates[bool] = NearDuplicates()
    names: set[tuple[Cell, str]] = set()

    def is_new_name(cell: Cell, name: str) -> bool:
        known = len(names)
        names.add((cell, name.casefold()))
        return len(names) > known

    return is_new_name if prompt in LISTS_OF_NAMES else lambda _, text: texts.add(True, text) is None
