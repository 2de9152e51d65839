"""The check for conversations that copy an earlier one, of the same run or of another."""

from collections.abc import Callable, Iterable, Sequence

from camel_rp.checks.check import rejection
from camel_rp.checks.likeness import Row
from camel_rp.checks.plain import PlainRecord
from camel_rp.core.given import IMPORTED
from camel_rp.core.marks import Mark
from camel_rp.core.records import Record

EXACT, NEAR = NAMES = "duplicate", "near_duplicate"

Read = Callable[[str], Record | None]
FindCopies = Callable[[Sequence[PlainRecord]], list[Mark | None]]
"""The mark of each, if it copies one that came before it."""
Place = tuple[int, str]
"""The number of a run, and the id of a conversation."""


class Copies:
    """Finds copies among the records that it is shown. A fork is meant to resemble its parent, and is let through."""

    def __init__(self, similarity: float) -> None:
        from camel_rp.checks.similar import NearDuplicates  # It loads numpy.

        self._first: dict[int, Place] = {}
        self._seen = NearDuplicates(self._row_at, similarity) if similarity < 1 else None
        self._runs: list[tuple[str, Read]] = []

    def check_for(self, run: str, read: Read) -> FindCopies:
        """Runs may share ids, so each has a check of its own. `read` gives back a record that the check has seen."""
        number = len(self._runs)
        self._runs.append((run, read))

        def copy_of(other: Place | None, name: str, how: str) -> Mark | None:
            if not other:
                return None
            where = "" if other[0] == number else f" in {self._runs[other[0]][0]}"
            return rejection(name, f"It says {how} as {other[1]}{where}.")

        def check(conversations: Sequence[PlainRecord]) -> list[Mark | None]:
            places = [(number, each.whole.id) for each in conversations]
            exact: dict[Place, Place] = {}
            new: dict[Place, Row] = {}
            for own, conversation in zip(places, conversations, strict=True):
                if not conversation.whole.is_replay:
                    row = _row(conversation)
                    if (original := self._first.setdefault(hash((*row.texts, *row.is_answer)), own)) == own:
                        new[own] = row
                    else:
                        exact[own] = original
            near = dict(zip(new, self._seen.add(list(new.items())), strict=True)) if self._seen else {}
            return [
                copy_of(exact.get(own), EXACT, "the same") or copy_of(near.get(own), NEAR, "nearly the same")
                for own in places
            ]

        return check

    def _row_at(self, place: Place) -> Row:
        record = self._runs[place[0]][1](place[1])
        return _row(PlainRecord(record)) if record else Row([], [])


def names_a_run_outside(mark: Mark, runs: Iterable[str]) -> bool:
    """Whether it marks a copy whose original is in another run, and in none of these."""
    return mark.name in NAMES and mark.reason.partition(" in ")[2].removesuffix(".") not in ("", *runs)


def _row(said: PlainRecord) -> Row:
    """The conversation's requests and answers, as its training row would hold them."""
    record, messages = said.record, said.record.messages
    given = list(filter(None, record.system_prompts.values())) if record.flow == IMPORTED else []
    if not (messages and messages[0].role == "user"):
        given.append(said.task)
    return Row(given + said.texts, [False] * len(given) + [message.role == "assistant" for message in messages])
