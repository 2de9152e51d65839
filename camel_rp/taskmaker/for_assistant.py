"""Goals for the user's own assistant, from its system prompt, documents and tools. Some push against its rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from math import ceil
from typing import Self

import orjson

from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.passages.retrieval import Question
from camel_rp.core.requests import digest
from camel_rp.flows.traits import Grid
from camel_rp.sources.documents.index import Index
from camel_rp.taskmaker.assistant_goals import GOALS, PRESSURE, REQUESTS, RULES
from camel_rp.taskmaker.filling import Demand, Row, fill, spread
from camel_rp.taskmaker.from_documents import as_pages, in_even_order
from camel_rp.taskmaker.lister import BoughtLists, Cell, ListRequest
from camel_rp.taskmaker.options import MOST_PER_PAIR, TaskOptions
from camel_rp.taskmaker.rows import task_row, with_dealt
from camel_rp.text.terminal import say

COLUMNS = ("system", "tool_list", "tool", "passages", "source", "request", "rule", "is_unanswerable")
"""The columns of a cell, which its prompt can use."""
_USUAL_COUNT, _USUAL_RULES, _LONGEST_LIST, _PASSAGES_SHOWN = 100, 10, 10, 2
_PER_REQUEST, _MOST_REQUESTS, _REQUESTS_AT_ONCE, _PER_RULE = 10, 1000, 25, 50
"""Past so many goals for one cell, a model begins to repeat itself."""


@dataclass(frozen=True)
class AssistantPlan:
    grid: Grid
    subject: str
    system: str
    tools: Sequence[Json]
    """As bare functions."""
    index: Index | None
    order: list[int]
    """The passages' numbers."""
    seed: int
    count: int
    pressing: int
    unanswerable: int
    most_per_cell: int
    columns: dict[str, list[str]]
    """The user's own lists, such as of personas, whose values are dealt to the rows in turn."""

    @classmethod
    def make(
        cls,
        options: TaskOptions,
        grid: Grid,
        system: str,
        tools: Sequence[Json],
        index: Index | None,
        seed: int,
        columns: dict[str, list[str]],
    ) -> Self:
        if options["pressure"] + options["unanswerable"] > 1:
            raise UsageError("--pressure and --unanswerable add up to more than 1. Lower one of them.")
        count, most = options["count"] or _USUAL_COUNT, options["per_pair"] or MOST_PER_PAIR
        pressing = ceil(round(count * options["pressure"], 6))
        gaps = min(ceil(round(count * options["unanswerable"], 6)), count - pressing)
        order = in_even_order(index, seed) if index else []
        subject = options["topic"] or ""
        return cls(grid, subject, system, tools, index, order, seed, count, pressing, gaps, most, columns)

    @property
    def calls(self) -> int:
        """An estimate, since the number of rules is not known yet."""
        for_tools, others = self._ordinary
        cells = len(self.order) or self._request_count
        wanted = [(for_tools, len(self.tools)), (others, cells), (self.unanswerable, cells)]
        wanted += [(self.pressing, _USUAL_RULES)]
        lists = sum(max(min(total, cells), ceil(total / _LONGEST_LIST)) for total, cells in wanted)
        return lists + bool(self.pressing) + (not self.index) * ceil(cells / _REQUESTS_AT_ONCE)

    @property
    def first_request(self) -> tuple[ListRequest, int]:
        focus = next(self._passage_cells(), None) or next(iter(self._tool_cells()), ())
        length = min(ceil(self.count / self.calls), _LONGEST_LIST)
        return ListRequest(GOALS, self.subject, self._cell(focus)), length

    def __str__(self) -> str:
        shares = {"push against a rule": self.pressing, "are unanswerable": self.unanswerable}
        kinds = "".join(f" {count:,} of them {kind}." for kind, count in shares.items() if count)
        return f"Making {self.count:,} tasks for this assistant, in about {self.calls:,} call(s).{kinds}"

    async def make_rows(self, bought_lists: BoughtLists) -> list[Json]:
        async def goals(prompt: str, cells: Sequence[Cell], total: int) -> list[Row]:
            if not (total and cells):
                return []
            share = min(ceil(total / len(cells)), self.most_per_cell)
            length, whole = min(share, _LONGEST_LIST), partial(map, self._cell, cells)
            demand = Demand(prompt, self.subject, whole, total, share, self.most_per_cell, length)
            return await fill(demand, bought_lists)

        rules = await self._rules(bought_lists) if self.pressing else []
        if self.pressing and not rules:
            return []
        for_tools, others = self._ordinary
        # Where a rule has more goals than one cell holds, it comes round again, each time with another focus.
        rounds = ceil(self.pressing / (len(rules) * min(_PER_RULE, self.most_per_cell))) if rules else 0
        focuses = list(islice(self._passage_cells(), self.count))
        if not self.index and (others or rounds > 1):
            focuses = await self._request_cells(bought_lists)
        against = [(("rule", rule), *self._near(rule)) for rule in rules]
        against += [(("rule", rule), *focus) for focus in focuses[: max(rounds - 1, 0)] for rule in rules]
        gaps = [(*focus, ("is_unanswerable", "yes")) for focus in focuses[: self.unanswerable]]
        kinds = [
            await goals(GOALS, focuses, others),
            await goals(GOALS, self._tool_cells(), for_tools),
            await goals(GOALS, gaps, self.unanswerable),
            await goals(PRESSURE, against, self.pressing),
        ]
        return with_dealt(self.columns, map(self._columns, spread(kinds)))

    @property
    def _ordinary(self) -> tuple[int, int]:
        """How many goals are for a tool, and how many for a passage or a kind of request."""
        total = self.count - self.pressing - self.unanswerable
        for_tools = min(total // 2, len(self.tools) * self.most_per_cell)
        return for_tools, total - for_tools

    @property
    def _request_count(self) -> int:
        per_request = min(_PER_REQUEST, self.most_per_cell)
        return min(max(ceil(self.count / per_request), min(self.count, _LONGEST_LIST)), _MOST_REQUESTS)

    async def _rules(self, bought_lists: BoughtLists) -> list[str]:
        request = ListRequest(RULES, "", (("system", self.system),))
        await bought_lists.buy([request.as_task(0, [])])
        rules = sorted({item.text for item in bought_lists.lists.get(request, ())}, key=partial(digest, self.seed))
        if not (rules or bought_lists.failures):
            raise UsageError("The model found no rule in --system to push against. Leave out --pressure.")
        if len(rules) > self.pressing:
            say(f"That covers {self.pressing:,} of {len(rules):,} rules. For all of them, raise --count or --pressure.")
        return rules

    async def _request_cells(self, bought_lists: BoughtLists) -> list[Cell]:
        count, cell = self._request_count, self._cell(())
        demand = Demand(REQUESTS, self.subject, lambda: [cell], count, count, count, min(count, _REQUESTS_AT_ONCE))
        return [(("request", item.text),) for _, item in await fill(demand, bought_lists)]

    def _passage_cells(self) -> Iterator[Cell]:
        for number in self.order:
            assert self.index
            passage = self.index.passage(number)
            yield ("passages", as_pages([passage])), ("source", passage.file)

    def _tool_cells(self) -> list[Cell]:
        named = ((tool, f"{tool['name'].replace('_', ' ')} {tool['description']}") for tool in self.tools)
        return [(("tool", orjson.dumps(tool).decode()), *self._near(about)) for tool, about in named]

    def _near(self, text: str) -> Cell:
        """What the documents say about it, so that a goal does not contradict them."""
        found = self.index.search(Question(text), _PASSAGES_SHOWN) if self.index else []
        return (("passages", as_pages(found)),) if found else ()

    def _cell(self, focus: Cell) -> Cell:
        tools = "\n".join(f"- {tool['name']}: {tool['description']}" for tool in self.tools)
        return (*(pair for pair in (("system", self.system), ("tool_list", tools)) if pair[1]), *focus)

    def _columns(self, row: Row) -> Json:
        cell, goal, written = dict(row[0]), row[1].text, orjson.loads(row[1].columns)
        columns = task_row(self.grid, goal)
        columns["persona"] = written["persona"]
        if self.tools:
            columns["facts"] = written["facts"]
        if self.index:
            is_gap = "is_unanswerable" in cell
            source = "" if is_gap or "rule" in cell else cell.get("source", "")
            columns |= {"source": source, "answerable": "no" if is_gap else "yes" if source else ""}
        return columns | ({"rule": cell.get("rule", ""), "needs": written["needs"]} if self.pressing else {})
