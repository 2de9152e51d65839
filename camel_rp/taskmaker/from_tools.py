"""Tasks that are written from the schemas of a user's tools, each with the calls that solve it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import Self

import orjson

from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.requests import digest
from camel_rp.flows.traits import Grid
from camel_rp.taskmaker.filling import Demand, fill
from camel_rp.taskmaker.lister import FROM_TOOLS, BoughtLists, Cell, ListRequest
from camel_rp.taskmaker.options import MOST_PER_PAIR, TaskOptions
from camel_rp.taskmaker.rows import task_row, with_dealt
from camel_rp.taskmaker.tool_goals import AT_ONCE, CHAIN, MUST_ASK, NO_TOOL, ONE_CALL

COLUMNS = ("tools", "kind")
"""The columns of a cell, which its prompt can use."""
_USUAL_COUNT, _LONGEST_LIST, _MOST_SHOWN = 100, 5, 12


@dataclass(frozen=True)
class ToolPlan:
    grid: Grid
    subject: str
    tools: Sequence[Json]
    """As bare functions, shuffled under the seed."""
    count: int
    most_per_cell: int
    columns: dict[str, list[str]]
    """The user's own lists, such as of personas, whose values are dealt to the rows in turn."""

    @classmethod
    def make(
        cls, options: TaskOptions, grid: Grid, tools: Sequence[Json], seed: int, columns: dict[str, list[str]]
    ) -> Self:
        tools = sorted(tools, key=lambda tool: digest(seed, tool["name"]))
        count, most = options["count"] or _USUAL_COUNT, options["per_pair"] or MOST_PER_PAIR
        plan = cls(grid, options["topic"] or "", tools, count, most, columns)
        if count > plan.size * most:
            raise UsageError(
                f"--count {count:,} is more than {len(tools):,} tool(s) hold: {plan.size * most:,}."
                " Lower it, and use generate --samples for several conversations a task."
            )
        return plan

    @property
    def kinds(self) -> list[str]:
        return [ONE_CALL, *[CHAIN] * (len(self.tools) > 1), MUST_ASK, AT_ONCE]

    @property
    def size(self) -> int:
        return len(self.tools) * (len(self.kinds) + 1)

    @property
    def demand(self) -> Demand:
        share = ceil(self.count / self.size)
        length = min(share, _LONGEST_LIST)
        return Demand(FROM_TOOLS, self.subject, self._cells, self.count, share, self.most_per_cell, length)

    @property
    def calls(self) -> int:
        return min(self.count, self.size) * ceil(self.demand.share / self.demand.list_length)

    @property
    def first_request(self) -> tuple[ListRequest, int]:
        return ListRequest(FROM_TOOLS, self.subject, next(self._cells())), self.demand.list_length

    def __str__(self) -> str:
        too_few = " That is too few to use every tool." * (self.count < len(self.tools))
        return f"Making {self.count:,} tasks for {len(self.tools):,} tool(s), in about {self.calls:,} call(s).{too_few}"

    async def make_rows(self, bought_lists: BoughtLists) -> list[Json]:
        filled = await fill(self.demand, bought_lists)
        rows = (task_row(self.grid, item.text) | orjson.loads(item.columns) for _, item in filled)
        return with_dealt(self.columns, rows)

    def unused(self, rows: Sequence[Json]) -> list[str]:
        used = {call["name"] for row in rows for call in row["expected"]}
        return [tool["name"] for tool in self.tools if tool["name"] not in used]

    def _cells(self) -> Iterator[Cell]:
        """Every tool comes once before any comes again, and the kinds take turns."""
        kinds, count, gaps = self.kinds, len(self.tools), iter(range(len(self.tools)))
        for place in range(count * len(kinds)):
            yield self._cell(place % count, kinds[(place % count + place // count) % len(kinds)])
            if (
                place >= count - 1
                and (place - count + 1) % (len(kinds) - 1) == 0
                and (gap := next(gaps, None)) is not None
            ):
                yield self._cell(gap, NO_TOOL)
        yield from map(partial(self._cell, kind=NO_TOOL), gaps)

    def _cell(self, first: int, kind: str) -> Cell:
        """The tool to use comes first. Others are shown where the goal may need them, or must avoid them."""
        shown = [*self.tools[first:], *self.tools[:first]]
        most = {CHAIN: _MOST_SHOWN, NO_TOOL: len(shown)}.get(kind, 1)
        if kind == NO_TOOL:
            shown = [{name: tool[name] for name in ("name", "description")} for tool in shown]
        return ("tools", "\n".join(orjson.dumps(tool).decode() for tool in shown[:most])), ("kind", kind)
