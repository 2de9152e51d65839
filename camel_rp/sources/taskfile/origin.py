"""What every format shares: numbered rows, their limits, and how a fault names its place."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from camel_rp.core.errors import UsageError

MAX_ROW_CHARS = 16_000_000
MAX_DEPTH = 100
TOO_LONG = f"the row is over the limit of {MAX_ROW_CHARS:,} characters. Shorten or split it."
TOO_DEEP = f"the row is nested over the limit of {MAX_DEPTH} levels. Flatten it."

RawRows = Iterator[tuple[int, Any]]
"""Rows as their format gives them, each with the number under which a user finds it."""


ARRAY_END = object()


class Unreadable(ValueError):
    """Why one row cannot be read."""


@dataclass(frozen=True, slots=True)
class Origin:
    name: str
    say: Callable[[str], None]
    """Tells the user of a row that is left out."""
    unit: str = "line"
    reads_on: bool = False
    """Whether a row that cannot be read comes as `Unreadable`, and each top-level array is closed by `ARRAY_END`."""

    def unreadable(self, problem: str, number: int) -> "Unreadable":
        if not self.reads_on:
            raise self.fault(problem, number) from None
        return Unreadable(problem)

    def fault(self, problem: str, number: int | None = None) -> UsageError:
        return UsageError(f"{self.place(number)}: {problem}")

    def place(self, number: int | None) -> str:
        name = self.name if self.name.isprintable() else repr(self.name)
        return name if number is None else f"{name}, {self.unit} {number}"


def describe(error: Exception) -> str:
    """A library's complaint, cut to one line that is safe to print."""
    words = " ".join(str(error).split())[:400].rstrip(".")
    return "".join(filter(str.isprintable, words)) or type(error).__name__
