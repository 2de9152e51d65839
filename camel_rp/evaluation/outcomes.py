"""How each conversation of an evaluation came out, and whose fault it was if it did not pass."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from camel_rp.checks.answers import check as answers
from camel_rp.core.marks import AGENT_ERROR, BY_HAND, FLAWED, UNSCORED, Mark, at_turn
from camel_rp.core.records import Record, Rerun
from camel_rp.store.marks import STALE, SURPLUS, UNCHECKED
from camel_rp.store.reader import RunReader

UNFINISHED = "unfinished"


@dataclass(frozen=True, slots=True)
class Outcome:
    id: str
    task: str
    """The same for all the samples of a task, and in every run that met its people."""
    passed: bool | None
    """None if the assistant could not be measured."""
    cause: str = ""
    """The check or the flaw that failed it, or whose fault kept it from being measured."""
    reason: str = ""


def is_an_evaluation(run: RunReader) -> bool:
    return bool(run.setup().options.get("evaluation"))


def outcomes(run: RunReader) -> Iterator[tuple[Outcome, Record]]:
    """Each outcome, with its record and marks. Forks are no part of an evaluation."""
    rows = {conversation: row for conversation, row, _ in run.states()}
    first_rows = {row: task.row for row, task in run.task_rows() if isinstance(task, Rerun)}
    for record in run.records(briefed=False):
        if row := rows.get(record.id):
            yield Outcome(record.id, first_rows.get(row, row), *_verdict(run, run.with_marks(record))), record


def by_task(found: Iterable[Outcome]) -> dict[str, list[Outcome]]:
    """The outcomes that were measured, by task."""
    tasks = defaultdict[str, list[Outcome]](list)
    for outcome in found:
        if outcome.passed is not None:
            tasks[outcome.task].append(outcome)
    return tasks


def _verdict(run: RunReader, record: Record) -> tuple[bool | None, str, str]:
    """Whether it passed, the cause and the reason. A fault of the assistant outranks any other, and a check a flaw."""
    for mark in (mark for mark in record.marks if mark.name == BY_HAND):
        return (False, BY_HAND, mark.reason) if mark.rejects else (True, "", "")
    against = [mark for mark in record.marks if mark.rejects and mark.name not in (SURPLUS.name, FLAWED)]
    for mark in (mark for mark in against if record.completed and _blames_the_assistant(mark)):
        return False, mark.name, mark.reason.removeprefix(UNSCORED)
    if record.flaw:
        return False, record.flaw, _flawed_answer(run, record)
    if record.error:
        return None, "error", record.error
    if not record.completed:
        return None, _who_stopped(run, record), f"It ended in {record.stop_reason}."
    for mark in against:
        cause = UNFINISHED if mark.name in (UNCHECKED.name, STALE.name) else mark.name
        return None, cause, mark.reason.removeprefix(UNSCORED)
    return True, "", ""


def _blames_the_assistant(mark: Mark) -> bool:
    if mark.is_unscored:  # An answer that is not plainly right has failed, or hedging would raise the rate.
        return answers.is_for_the_judge([mark]) and answers.NO_VERDICT not in mark.reason
    return mark.name not in (UNCHECKED.name, STALE.name)


def _flawed_answer(run: RunReader, record: Record) -> str:
    bad = next(message for message in record.messages if message.flaw)
    words = bad.content
    if bad.flaw == AGENT_ERROR:
        words = next(step.result["error"] for step in run.steps(record.id) if step.number == bad.step - 1)
    return at_turn(record.flawed_turn, words or "It gave no answer.")


def _who_stopped(run: RunReader, record: Record) -> str:
    failed = run.reopen_from(record.id)
    return next((step.agent for step in run.steps(record.id) if step.number == failed), record.stop_reason)
