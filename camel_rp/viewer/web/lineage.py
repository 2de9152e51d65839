"""Where a conversation came from."""

from collections.abc import Sequence

from camel_rp.core.backend import Json
from camel_rp.core.journal import EDITED, Step
from camel_rp.core.records import Record
from camel_rp.runner.checking.attempts import attempt_id
from camel_rp.store import browse
from camel_rp.store.reader import RunReader


def last_shared(reader: RunReader, parent: str, steps: Sequence[Step]) -> int:
    """The number of the last step that a fork has in common with its parent."""
    if not (taken := [step for step in steps if step.came_with_fork]):
        return 0
    last = taken[-1]
    # The edit may be the parent's own, if that is a fork too.
    is_new = EDITED in last.request and (not parent or _edit(last) not in map(_edit, reader.steps(parent)))
    return last.number - is_new


def _edit(step: Step) -> tuple[object, ...]:
    return step.number, EDITED in step.request, step.reply.text if step.reply else step.text or step.result


def other_attempts(reader: RunReader, record: Record | None) -> Json:
    """The attempts at its task that it replaced, and that replaced it. Each is an id, or empty."""
    if not record or record.is_replay:
        return {"replaces": "", "replaced_by": ""}
    number = record.attempt
    of_its_task = browse.of_same_row(reader, record.id) if number > 1 else []
    first = next((each for each in of_its_task if attempt_id(each, number) == record.id), record.id)
    following = attempt_id(first, number + 1)
    return {
        "replaces": attempt_id(first, number - 1) if first != record.id else "",
        "replaced_by": following if reader.has(following) else "",
    }
