"""What a command is to make, settled and checked before the first call."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil, prod
from typing import NamedTuple, Self

from camel_rp.core.errors import UsageError
from camel_rp.core.requests import digest
from camel_rp.flows.traits import Axis, Grid
from camel_rp.jobs.job import Job
from camel_rp.sources.files import shipped
from camel_rp.taskmaker.lister import LISTER, ListRequest
from camel_rp.taskmaker.options import MOST_PER_PAIR, TaskOptions
from camel_rp.taskmaker.own_lists import read_values

_PER_PAIR = 10


class _Scale(NamedTuple):
    longest_list: int
    longest_axis: int
    whole_grid: int
    """Without `--count`, a grid of up to this many tasks is made in full."""
    sample: int
    """And this many of a larger one."""


_ENDPOINT, _EMBEDDED = _Scale(20, 100, 1000, 100), _Scale(3, 3, 10, 10)


@dataclass(frozen=True)
class Plan:
    flow: str
    """Its name, which is that of the prompt for its tasks."""
    grid: Grid
    subject: str
    values: dict[Axis, list[str]]
    """For the axes that the model need not write, shuffled under the seed."""
    lengths: dict[Axis, int]
    per_pair: int
    most_per_pair: int
    count: int
    longest_list: int

    @classmethod
    def make(cls, options: TaskOptions, grid: Grid, files: Mapping[str, str], job: Job) -> Self:
        """`files` are the user's lists, by the name of their axis."""
        scale = _EMBEDDED if job.models[LISTER.name].is_local else _ENDPOINT
        axes = grid.axes
        values = {axis: found for axis in axes if (found := _values(axis, options, files, job))}
        lengths = {a: len(values[a]) if a in values else min(a.length, scale.longest_axis) for a in axes}
        cells, per_pair = prod(lengths.values()), options["per_pair"] or _PER_PAIR
        most = options["per_pair"] or MOST_PER_PAIR
        count = options["count"] or (cells * per_pair if cells * per_pair <= scale.whole_grid else scale.sample)
        if count > cells * most:
            raise UsageError(
                f"--count {count:,} is more than the grid holds: {_shape(lengths)} x {most} tasks = {cells * most:,}."
                f" Lower it, {'raise --per-pair, ' if most < MOST_PER_PAIR else ''}or give longer lists."
            )
        per_pair = max(per_pair, ceil(count / cells))
        return cls(
            options["flow"], grid, options["topic"] or "", values, lengths, per_pair, most, count, scale.longest_list
        )

    @property
    def cells(self) -> int:
        return prod(self.lengths.values())

    @property
    def list_length(self) -> int:
        return min(self.per_pair, self.longest_list)

    @property
    def calls(self) -> int:
        """The calls that it takes in a new run folder, if no list needs topping up."""
        first = min(self.count, next(iter(self.lengths.values())))
        for_axes = sum(
            ceil(length / self.longest_list) * (first if axis.nested else 1)
            for axis, length in self.lengths.items()
            if axis not in self.values
        )
        share, with_one_more = divmod(self.count, self.cells)
        for_tasks = with_one_more * ceil((share + 1) / self.list_length)
        return for_axes + for_tasks + (self.cells - with_one_more) * ceil(share / self.list_length)

    @property
    def first_request(self) -> tuple[ListRequest, int]:
        """A list to show before any call, and its length."""
        cell = tuple((axis.column, self.values.get(axis, [f"<{axis.column}>"])[0]) for axis in self.lengths)
        return ListRequest(self.flow, self.subject, cell), self.list_length

    def __str__(self) -> str:
        size = self.cells * self.per_pair
        return (
            f"The grid is {_shape(self.lengths)} x {self.per_pair} tasks = {size:,}."
            f" Making {self.count:,} in about {self.calls:,} call(s)."
            + (" --count N makes more." if self.count < size else "")
        )


def _values(axis: Axis, options: TaskOptions, files: Mapping[str, str], job: Job) -> list[str]:
    if axis.name in files:
        values = read_values(files[axis.name], axis, job.settings["encoding"])
    elif axis.shipped and not (options["topic"] and axis.length):
        values = read_values(shipped("tasks") / f"{axis.name}.txt", axis)
    else:
        return []
    return sorted(values, key=lambda value: digest(job.settings["seed"] or 0, axis.name, value))


def _shape(lengths: Mapping[Axis, int]) -> str:
    return " x ".join(f"{length:,} {axis.name.replace('_', ' ')}" for axis, length in lengths.items())
