"""How each conversation of a run stands with the checks, in brief enough a form to hold them all."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from camel_rp.core.marks import BY_HAND, Mark
from camel_rp.store.marks import NOT_BEST, STALE, SURPLUS, UNCHECKED
from camel_rp.store.reader import STATE, RunReader
from camel_rp.store.rows import IS_USABLE

_QUERY = f"""
    SELECT id, {STATE}, parent, {IS_USABLE}, name, rejects, score, reason
    FROM conversations LEFT JOIN records ON records.conversation = seq LEFT JOIN marks ON marks.conversation = seq
    WHERE row_id != '' ORDER BY seq"""


class Standing(NamedTuple):
    state: str
    """As in `RunReader.states`."""
    parent: str = ""
    rejection: str = UNCHECKED.name
    """The name of the mark that keeps it out of exports, if one does."""
    bad_turn: int | None = None
    needs_check: bool = False
    by_hand: bool | None = None
    """Whether a person kept it, if one has marked it."""
    is_in_doubt: bool = False
    """Another attempt would not help: it is still to be checked, or the task's own cell cannot be read."""

    @property
    def has_passed(self) -> bool:
        return self.rejection in ("", SURPLUS.name, NOT_BEST.name)

    def with_marks(self, marks: Sequence[Mark], *, completed: bool) -> "Standing":
        against = [mark for mark in marks if mark.rejects and mark.name != BY_HAND]
        turns = [mark.bad_turn or 0 for mark in against]
        rejection = against[0].name if against else "" if completed else "stop_reason"
        if self.by_hand is not None and completed:
            rejection, turns = "" if self.by_hand else BY_HAND, []
        open_marks = [mark for mark in against if mark.name in (UNCHECKED.name, STALE.name) or mark.is_unscored]
        return self._replace(
            rejection=rejection,
            bad_turn=min(turns, default=0) or None,
            needs_check=bool(open_marks),
            is_in_doubt=any(not (mark.bad_turn or mark.name.startswith(("keep_if", "judge"))) for mark in open_marks),
        )


def standings(run: RunReader) -> dict[str, Standing]:
    """Each conversation's standing by id, oldest first, without the forks that a person made."""
    found = {}
    for (conversation, state, parent, completed), rows in groupby(run.db.execute(_QUERY), lambda row: row[:4]):
        marks = [Mark(*row[4:]) for row in rows if row[4]]
        standing = Standing(state, parent, by_hand=next((not m.rejects for m in marks if m.name == BY_HAND), None))
        found[conversation] = standing if state == "open" else standing.with_marks(marks, completed=completed)
    return found
