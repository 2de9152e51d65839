"""Running the conversations of one series in order, each with a memory of those before it."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing

from camel_rp.core.records import Record
from camel_rp.runner.checking.checker import Checker
from camel_rp.runner.grounding.memory import Memory
from camel_rp.runner.queue import Work
from camel_rp.store.reader import RunReader

RunTask = Callable[[Work, Memory], Awaitable[Record | bool]]
"""The record or, if there is none to tell of, whether to take more work."""


async def run_series(run_task: RunTask, run: RunReader, checker: Checker | None, works: Sequence[Work]) -> bool:
    """Returns whether to take more work. If a conversation does not end, the rest wait for the next start."""
    with closing(Memory()) as memory:
        for work in works:
            outcome = work.state == "ended" or await run_task(work, memory)
            if isinstance(outcome, Record) and outcome.error and work.state == "failed":
                continue  # It has failed before, and must not hold its series up for good.
            if not outcome or (isinstance(outcome, Record) and outcome.error):
                return bool(outcome)
            remembered = checker.passed_attempt(work.id) if checker else work.id
            if remembered is None or (outcome is True and not checker and work.state != "ended"):
                return True
            if remembered and (record := run.record(remembered)) and record.messages:
                memory.add(record)
    return True
