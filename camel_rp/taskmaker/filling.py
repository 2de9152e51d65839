"""Dealing items to the cells of a grid in turn, without repeats, and buying lists only for cells that need more."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from math import ceil
from operator import itemgetter

from camel_rp.checks import likeness
from camel_rp.core.records import Task
from camel_rp.taskmaker.lister import BoughtLists, Cell, Item, ListRequest

_TOP_UPS = 10
_BARREN_LISTS = 2
"""A cell is given up after this many lists in a row with nothing new."""
_LISTS_PER_GAIN = 10
"""Topping up ends when a round takes this many lists for each new item."""
_TAKEN_SHOWN = 60

Row = tuple[Cell, Item]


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
    has_names: bool = False
    is_allowed: Callable[[Cell, str], bool] = lambda cell, text: True


class _Supply:
    """A cell's items, in the order in which the model gave them."""

    def __init__(self, demand: Demand, cell: Cell, bought_lists: BoughtLists) -> None:
        self.cell = cell
        self._requests = (ListRequest(demand.prompt, demand.subject, cell, number) for number in count(1))
        self._bought_lists = bought_lists
        self._left: list[Item] = []
        self._offered: list[str] = []
        self._barren = 0
        self._has_failed = False
        self._lacking: ListRequest | None = None

    def take(self, is_new: Callable[[Cell, str], bool]) -> Item | None:
        while self._left or self._open_next_list():
            item = self._left.pop(0)
            if is_new(self.cell, item.text):
                self._barren = 0
                return item
        return None

    def next_request(self, length: int) -> Task | None:
        """The request for the cell's next list. None once the cell is given up."""
        if not self._lacking:
            return None
        return self._lacking.as_task(length, list(dict.fromkeys(self._offered))[-_TAKEN_SHOWN:])

    def _open_next_list(self) -> bool:
        if self._lacking or self._has_failed or self._barren >= _BARREN_LISTS:
            return False
        request = next(self._requests)
        if request not in self._bought_lists.lists:
            self._lacking = request
            return False
        self._left = list(self._bought_lists.lists[request])
        self._offered += [item.text for item in self._left]
        self._barren += 1
        self._has_failed = not self._left
        return bool(self._left)


async def fill(demand: Demand, bought_lists: BoughtLists) -> list[Row]:
    """As many rows as the demand asks for, unless the model runs dry."""
    rows, requests = _deal(demand, demand.cells(), bought_lists)
    for _ in range(ceil(demand.share / demand.list_length) + _TOP_UPS):
        await bought_lists.buy(requests)
        before, bought = len(rows), len(requests)
        rows, requests = _deal(demand, demand.cells(), bought_lists)
        if not requests:
            return rows
        if len(rows) - before < bought // _LISTS_PER_GAIN:
            break
    # Nothing more is bought, so cells that have items to spare make up for the others.
    served = takewhile(
        lambda cell: ListRequest(demand.prompt, demand.subject, cell) in bought_lists.lists, demand.cells()
    )
    return _deal(demand, served, bought_lists, may_request=False)[0]


def spread(kinds: Iterable[Sequence[Row]]) -> list[Row]:
    """The rows of several kinds, mixed so that every start of the file is like the whole."""
    placed = [((place + 0.5) / len(rows), row) for rows in kinds for place, row in enumerate(rows)]
    return [row for _, row in sorted(placed, key=itemgetter(0))]


def _deal(
    demand: Demand, cells: Iterable[Cell], bought_lists: BoughtLists, *, may_request: bool = True
) -> tuple[list[Row], list[Task]]:
    """Go round the cells, an item at a time. A cell that awaits a list keeps its place; one given up loses it."""
    is_new = _novelty(demand)
    rows: list[Row] = []
    requests: dict[Cell, Task] = {}
    supplies: Iterable[_Supply] = (_Supply(demand, cell, bought_lists) for cell in cells)
    places = demand.total
    for _ in range(demand.most_per_cell):
        live = []
        for supply in supplies:
            if item := supply.take(is_new):
                rows.append((supply.cell, item))
            elif may_request and (request := requests.get(supply.cell) or supply.next_request(demand.list_length)):
                requests[supply.cell] = request
            else:
                continue
            live.append(supply)
            places -= 1
            if not places:
                return rows, list(requests.values())
        supplies = live
    return rows, list(requests.values())


def _novelty(demand: Demand) -> Callable[[Cell, str], bool]:
    """Tasks must differ across the whole file. Names need only differ within their list, as C and C++ do."""
    from camel_rp.checks.similar import NearDuplicates  # It loads numpy.

    similar: NearDuplicates[str] = NearDuplicates(likeness.Row.of_text)
    texts: set[str] = set()
    names: set[tuple[Cell, str]] = set()

    def is_new_name(cell: Cell, name: str) -> bool:
        known = len(names)
        names.add((cell, name.casefold()))
        return len(names) > known

    def is_new_task(cell: Cell, text: str) -> bool:
        if not demand.is_allowed(cell, text):
            return False
        is_new = text not in texts and similar.add([(text, likeness.Row.of_text(text))]) == [None]
        texts.add(text)
        return is_new

    return is_new_name if demand.has_names else is_new_task
