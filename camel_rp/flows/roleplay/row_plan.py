"""What a task's own columns say of its conversation. They outrank what the seed draws."""

import re
from dataclasses import dataclass, field
from typing import Self

from camel_rp.core.errors import UsageError
from camel_rp.core.records import Task

_COUNT = re.compile(r"([1-9][0-9]{0,4})(?:\.0)?")
"""A spreadsheet writes 3 as 3.0."""


@dataclass(frozen=True, slots=True)
class RowPlan:
    turns: int = 0
    """0 if the row does not say."""
    words: list[int] = field(default_factory=list)
    """The length of each of the user's messages, in words."""
    language: str = ""

    @classmethod
    def of(cls, task: Task) -> Self:
        turns, lengths, language = (
            str(task.metadata.get(column) or "").strip() for column in ("turns", "message_words", "language")
        )
        counts = [_COUNT.fullmatch(each) for each in re.findall(r"[^\s,;\[\]]+", lengths)]
        if not all(counts):
            raise UsageError(
                f"The column message_words has {lengths[:40]!r}. Give each message's number of words, as in 12 8 30."
            )
        # Some public files have the messages themselves under `turns`.
        number = _COUNT.fullmatch(turns)
        return cls(int(number[1]) if number else 0, [int(count[1]) for count in counts if count], language)

    def words_of(self, message: int) -> int:
        """The length of message N, counted from 0, or 0 if the row gives none. The last length repeats."""
        return self.words[min(message, len(self.words) - 1)] if self.words else 0
