"""Tasks that are written from the passages of a user's documents."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from math import ceil
from typing import Self

from camel_rp.core.errors import UsageError
from camel_rp.core.passages.retrieval import Passage, Question
from camel_rp.core.requests import digest
from camel_rp.flows.traits import Grid
from camel_rp.sources.documents.index import Index
from camel_rp.taskmaker.filling import Demand, fill, spread
from camel_rp.taskmaker.lister import ANSWERABLE, UNANSWERABLE, BoughtLists, Cell, ListRequest
from camel_rp.taskmaker.options import TaskOptions
from camel_rp.taskmaker.rows import task_row, with_dealt

COLUMNS = ("passages", "source", "flow_name")
"""The columns of a cell, which its prompt can use."""
_USUAL_COUNT, _MOST_PER_PASSAGE, _LONGEST_LIST = 100, 50, 10
_TOO_SHORT = 80
"""A passage of fewer characters seldom holds an answer, and is used only where its document has no other."""
_ONE_IN = 5
"""One goal in this many needs two passages."""
_NEIGHBOURS = 2
"""The writer of an unanswerable goal sees what else the documents say on its subject."""


@dataclass(frozen=True)
class DocumentPlan:
    flow: str
    grid: Grid
    subject: str
    index: Index
    order: list[int]
    """The passages' numbers. Each document has its turn before any has a second."""
    most_per_passage: int
    answerable: int
    unanswerable: int
    columns: dict[str, list[str]]
    """The user's own lists, such as of personas, whose values are dealt to the rows in turn."""

    @classmethod
    def make(cls, options: TaskOptions, grid: Grid, index: Index, seed: int, columns: dict[str, list[str]]) -> Self:
        order, per_passage = in_even_order(index, seed), options["per_pair"]
        count = options["count"] or (len(order) * per_passage if per_passage else min(_USUAL_COUNT, 2 * len(order)))
        gaps, most = ceil(round(count * options["unanswerable"], 6)), per_passage or _MOST_PER_PASSAGE
        if max(gaps, count - gaps) > len(order) * most:
            raise UsageError(
                f"--count {count:,} is more than the documents hold: {len(order):,} passages x {most} tasks ="
                f" {len(order) * most:,}. Lower it, or raise --per-pair."
            )
        return cls(options["flow"], grid, options["topic"] or "", index, order, most, count - gaps, gaps, columns)

    @property
    def count(self) -> int:
        return self.answerable + self.unanswerable

    @property
    def demands(self) -> list[Demand]:
        wanted = {ANSWERABLE: (self.answerable, self._cells), UNANSWERABLE: (self.unanswerable, self._gap_cells)}
        demands = []
        for prompt, (total, cells) in wanted.items():
            if total:
                share = ceil(total / len(self.order))
                length = min(share, _LONGEST_LIST)
                demands.append(Demand(prompt, self.subject, cells, total, share, self.most_per_passage, length))
        return demands

    @property
    def calls(self) -> int:
        return sum(min(each.total, len(self.order)) * ceil(each.share / each.list_length) for each in self.demands)

    @property
    def first_request(self) -> tuple[ListRequest, int]:
        demand = self.demands[0]
        return ListRequest(demand.prompt, self.subject, next(iter(demand.cells()))), demand.list_length

    def __str__(self) -> str:
        gaps = f", {self.unanswerable:,} of them unanswerable," * bool(self.unanswerable)
        return f"Making {self.count:,} tasks{gaps} from {len(self.order):,} passages, in about {self.calls:,} call(s)."

    async def make_rows(self, bought_lists: BoughtLists) -> list[dict[str, str]]:
        rows = []
        for cell, item in spread([await fill(demand, bought_lists) for demand in self.demands]):
            source = dict(cell).get("source", "")
            rows.append(task_row(self.grid, item.text) | {"source": source, "answerable": "yes" if source else "no"})
        return with_dealt(self.columns, rows)

    def _cells(self) -> Iterator[Cell]:
        for place, number in enumerate(self.order, 1):
            passages = self._with_neighbours(number, int(place % _ONE_IN == 0))
            yield (*self._shown(passages), ("source", "; ".join(dict.fromkeys(each.file for each in passages))))

    def _gap_cells(self) -> Iterator[Cell]:
        return (self._shown(self._with_neighbours(number, _NEIGHBOURS)) for number in self.order)

    def _with_neighbours(self, number: int, count: int) -> list[Passage]:
        first = self.index.passage(number)
        near = self.index.search(Question(f"{first.heading}\n{first.text}"), count + 1) if count else []
        return [first, *islice((other for other in near if other.text != first.text), count)]

    def _shown(self, passages: Sequence[Passage]) -> Cell:
        return ("passages", as_pages(passages)), ("flow_name", self.flow)


def as_pages(passages: Sequence[Passage]) -> str:
    return "\n\n".join(f"<page title={each.heading or each.file!r}>\n{each.text}\n</page>" for each in passages)


def in_even_order(index: Index, seed: int) -> list[int]:
    by_file = defaultdict[str, list[tuple[int, int]]](list)
    for number, file, length in index.outline():
        by_file[file].append((number, length))
    shuffled = []
    for file in sorted(by_file, key=partial(digest, seed)):
        numbers = [number for number, length in by_file[file] if length >= _TOO_SHORT] or list(dict(by_file[file]))
        shuffled.append(sorted(numbers, key=partial(digest, seed)))
    order = []
    while shuffled:
        order += [numbers.pop() for numbers in shuffled]
        shuffled = list(filter(None, shuffled))
    return order
