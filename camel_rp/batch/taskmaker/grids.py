"""The grid of each flow: its axes, where their values come from, and the order of its cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from math import lcm

from camel_rp.batch.taskmaker.lister import Cell


@dataclass(frozen=True)
class Axis:
    name: str
    """Of its flag, its shipped list and its prompt."""
    column: str
    shipped: bool = True
    """We have a list for it."""
    length: int = 20
    """Of the list, if the model writes it. 0 if ours serves every subject."""
    nested: bool = False
    """Each value of the first axis has a list of its own."""


GRIDS = {
    "roleplay": (Axis("assistant_roles", "assistant_role"), Axis("user_roles", "user_role")),
    "code": (Axis("languages", "language", length=0), Axis("domains", "domain")),
    "qa": (Axis("topics", "topic", length=10), Axis("subtopics", "subtopic", shipped=False, length=10, nested=True)),
    "natural": (Axis("personas", "persona", shipped=False, length=40),),
}


def crossed(first: Sequence[Cell], second: Sequence[Cell]) -> Iterator[Cell]:
    """Every pair once, diagonal by diagonal, so that wherever one stops, both axes have been used evenly."""
    diagonal = lcm(len(first), len(second))
    for place in range(len(first) * len(second)):
        yield first[place % len(first)] + second[(place + place // diagonal) % len(second)]


def interleaved(groups: Sequence[Sequence[Cell]]) -> Iterator[Cell]:
    return (cell for rank in zip_longest(*groups) for cell in rank if cell)
