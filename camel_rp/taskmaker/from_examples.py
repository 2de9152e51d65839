"""Tasks that are like the conversations of a run, in the same proportions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import ceil
from typing import NamedTuple, Self

from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.requests import digest
from camel_rp.flows.traits import Grid
from camel_rp.sources.files import expanded
from camel_rp.taskmaker.describer import DESCRIBE, Description
from camel_rp.taskmaker.examples import Example, read_examples
from camel_rp.taskmaker.filling import Demand, fill
from camel_rp.taskmaker.lister import LIKE, BoughtLists, Cell, ListRequest
from camel_rp.taskmaker.options import MOST_PER_PAIR, TaskOptions
from camel_rp.taskmaker.originals import Originals, name_in
from camel_rp.taskmaker.rows import task_row, with_dealt
from camel_rp.text.terminal import say

COLUMNS = (
    *("example", "openings", "topics", "wanted", "written_in", "weakness", "words"),
    *("system", "tool_list", "passages"),
)
"""The columns of a cell, and those that `setting.txt` reads."""
_TOPICS = "example_topics"
"""The name of a prompt."""
_USUAL_COUNT, _LONGEST_LIST = 100, 10
_MOST_TOPICS, _OPENINGS_SHOWN, _LONGEST_OPENING = 10, 100, 150
_WEIGHT_OF_A_TOPIC = 2


class _Described(NamedTuple):
    example: Example
    description: Description


@dataclass(frozen=True)
class ExamplePlan:
    grid: Grid
    subject: str
    system: str
    language: str
    """If given, it takes the place of each example's own."""
    examples: list[Example]
    originals: Originals
    count: int
    most_per_example: int
    columns: dict[str, list[str]]
    """The user's own lists, such as of personas, whose values are dealt to the rows in turn."""

    @classmethod
    def make(cls, options: TaskOptions, grid: Grid, system: str, seed: int, columns: dict[str, list[str]]) -> Self:
        examples, originals = read_examples(expanded(options["like"]), seed, failed=options["failed"])
        each, most = options["per_pair"], options["per_pair"] or MOST_PER_PAIR
        count = options["count"] or (len(examples) * each if each else _USUAL_COUNT)
        if count > len(examples) * most:
            raise UsageError(
                f"--count {count:,} is more than the examples give: {len(examples):,} x {most} tasks ="
                f" {len(examples) * most:,}. Lower it, and use generate --samples for several conversations a task."
            )
        return cls(grid, options["topic"] or "", system, options["language"], examples, originals, count, most, columns)

    @property
    def list_length(self) -> int:
        # One to spare, since a task that is close to an example is dropped.
        return min(ceil(self.count / len(self.examples)) + 1, _LONGEST_LIST)

    @property
    def calls(self) -> int:
        share = ceil(self.count / len(self.examples))
        return 1 + len(self.examples) + min(self.count, len(self.examples)) * ceil(share / self.list_length)

    @property
    def first_request(self) -> tuple[ListRequest, int]:
        openings = (" ".join(each.opening.split())[:_LONGEST_OPENING] for each in self.examples[:_OPENINGS_SHOWN])
        cell = (("openings", "\n".join(f"- {opening}" for opening in openings)),)
        return ListRequest(_TOPICS, "", cell), min(_MOST_TOPICS, ceil(len(self.examples) / 2))

    def __str__(self) -> str:
        return f"Making {self.count:,} tasks like {len(self.examples):,} example(s), in about {self.calls:,} call(s)."

    async def make_rows(self, bought_lists: BoughtLists) -> list[Json]:
        if not (described := await self._describe(bought_lists)):
            return []
        topics = Counter(each.description.topic for each in described).most_common(_MOST_TOPICS)
        say(f"The examples are about: {', '.join(f'{topic} {n / len(described):.0%}' for topic, n in topics)}.")
        cells = {_cell(each, number, self.system): each for number, each in _in_even_order(described)}

        @cache
        def is_allowed(cell: Cell, task: str) -> bool:
            return not (name_in(task, cells[cell].description.names) or self.originals.has_one_like(task))

        share = ceil(self.count / len(cells))
        sizes = (self.count, share, self.most_per_example, self.list_length)
        filled = await fill(Demand(LIKE, self.subject, cells.keys, *sizes, is_allowed=is_allowed), bought_lists)
        return with_dealt(self.columns, (self._row(item.text, cells[cell]) for cell, item in filled))

    async def _describe(self, bought_lists: BoughtLists) -> list[_Described]:
        """The topics are named first, so that examples of one topic get one name for it."""
        naming, length = self.first_request
        await bought_lists.buy([naming.as_task(length, [])])
        if not (topics := "; ".join(item.text for item in bought_lists.lists.get(naming, ()))):
            return []
        requests = [
            ListRequest(DESCRIBE, "", (("example", _shown(each)), ("topics", topics))) for each in self.examples
        ]
        await bought_lists.buy(request.as_task(1, []) for request in requests)
        described, spellings = [], dict[str, str]()
        for example, request in zip(self.examples, requests, strict=True):
            for item in bought_lists.lists.get(request, ()):
                description = Description.model_validate_json(item.text)
                description.topic = spellings.setdefault(description.topic.strip().casefold(), description.topic)
                description.language = self.language or description.language
                described.append(_Described(example, description))
        if left_out := len(self.examples) - len(described):
            say(f"The model did not describe {left_out:,} of the examples, so no task is like those.")
        return described

    def _row(self, task: str, source: _Described) -> Json:
        example, description = source
        row = task_row(self.grid, task)
        # The `code` flow has a column of that name for the programming language.
        has_own_language = any(axis.column == "language" for axis in self.grid.axes)
        row |= description.model_dump(include={"topic", "persona", "manner"})
        row |= {} if has_own_language else {"language": description.language}
        row |= {"turns": len(example.message_words), "message_words": example.message_words}
        return row | ({"weakness": description.weakness} if example.failure else {})


def _shown(example: Example) -> str:
    return example.transcript + (f"\n<failed>{example.failure}</failed>" if example.failure else "")


def _cell(source: _Described, number: int, system: str) -> Cell:
    """An example's cell. `number` keeps equal examples apart, so that each counts."""
    example, description = source
    columns = description.model_dump(include={"topic", "wanted", "persona"}) | {
        "example": digest(example.transcript, number),
        "system": system,
        "written_in": description.language,
        "weakness": description.weakness if example.failure else "",
        "words": str(example.message_words[0]),
    }
    return tuple((column, value) for column, value in columns.items() if value)


def _in_even_order(described: Sequence[_Described]) -> list[tuple[int, _Described]]:
    """The examples, ordered so that every prefix has about the topics, languages and lengths of the whole."""
    import numpy as np

    def same_as(values: list[str]) -> list[list[bool]]:
        return [[value == each for each in dict.fromkeys(values)] for value in values]

    def above_quartiles(groups: list[list[int]]) -> list[list[float]]:
        """How many more of each group's values are above each quartile than is usual."""
        values = np.array([value for group in groups for value in group] or [0])
        usual = {quartile: (values > quartile).mean() for quartile in np.quantile(values, [0.25, 0.5, 0.75])}
        return [[sum((value > each) - share for value in group) for each, share in usual.items()] for group in groups]

    lengths = [each.example.message_words for each in described]
    traits = np.hstack(
        [
            np.array(same_as([each.description.topic for each in described])) * _WEIGHT_OF_A_TOPIC,
            same_as([each.description.language for each in described]),
            above_quartiles([each[:1] for each in lengths]),
            np.array(above_quartiles([each[1:] for each in lengths])) / 2,
            above_quartiles([[len(each)] for each in lengths]),
        ]
    )
    traits -= traits.mean(axis=0)
    left, order, excess = list(range(len(described))), [], np.zeros(traits.shape[1])
    while left:
        order.append(left.pop(int((traits[left] @ excess).argmin())))
        excess += traits[order[-1]]
    return [(number, described[number]) for number in order]
