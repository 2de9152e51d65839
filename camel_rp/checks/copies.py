"""The check for conversations that copy an earlier one, of the same run or of another."""

from collections.abc import Callable, Iterable

from camel_rp.checks.check import Check, rejection
from camel_rp.checks.likeness import Row
from camel_rp.checks.plain import plain
from camel_rp.core.given import IMPORTED
from camel_rp.core.marks import Mark
from camel_rp.core.records import Record

EXACT, NEAR = NAMES = "duplicate", "near_duplicate"

Read = Callable[[str], Record | None]
Place = tuple[int, str]
"""The number of a run, and the id of a conversation."""


class Copies:
    """It remembers each record that it passes. A fork is meant to resemble its parent, and is let through."""

    def __init__(self, similarity: float) -> None:
        from camel_rp.checks.similar import NearDuplicates  # It loads numpy.

        self._first: dict[int, Place] = {}
        self._seen = NearDuplicates(self._row_at, similarity) if similarity < 1 else None
        self._runs: list[tuple[str, Read]] = []

    def check_for(self, run: str, read: Read) -> Check:
        """Runs may share ids, so each has a check of its own. `read` gives back a record that the check has seen."""
        number = len(self._runs)
        self._runs.append((run, read))

        def named(other: Place) -> str:
            return other[1] if other[0] == number else f"{other[1]} in {self._runs[other[0]][0]}"

        async def check(record: Record) -> Mark | None:
            if record.is_replay:
                return None
            own, row = (number, record.id), _row(record)
            if (original := self._first.setdefault(hash((*row.texts, *row.is_answer)), own)) != own:
                return rejection(EXACT, f"It says the same as {named(original)}.")
            near = self._seen and self._seen.add(own, row)
            return rejection(NEAR, f"It says nearly the same as {named(near)}.") if near else None

        return check

    def _row_at(self, place: Place) -> Row:
        record = self._runs[place[0]][1](place[1])
        return _row(record) if record else Row([], [])


def names_a_run_outside(mark: Mark, runs: Iterable[str]) -> bool:
    """Whether it marks a copy whose original is in another run, and in none of these."""
    return mark.name in NAMES and mark.reason.partition(" in ")[2].removesuffix(".") not in ("", *runs)


def _row(record: Record) -> Row:
    """What its training row is asked and answers."""
    said = plain(record)
    messages = said.record.messages
    given = list(filter(None, record.system_prompts.values())) if record.flow == IMPORTED else []
    if not (messages and messages[0].role == "user"):
        given.append(said.task)
    return Row(given + said.texts, [False] * len(given) + [message.role == "assistant" for message in messages])
