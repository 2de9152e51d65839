"""The lists that a command has ordered, whether bought now or found in the run folder."""

from collections.abc import Iterable
from pathlib import Path

from camel_rp.batch.job import Job
from camel_rp.batch.runner import Audience, run_job
from camel_rp.batch.taskmaker.lister import Order
from camel_rp.core.records import Record, Task
from camel_rp.store.reader import RunReader


class Stock:
    """A list shows only once it is ordered, so the same command takes the same course however often it is run."""

    def __init__(self, job: Job, folder: Path) -> None:
        self._job, self._folder = job, folder
        self.lists: dict[Order, list[str]] = {}
        """Empty for an order that the model did not fill."""
        self.failures: list[Record] = []

    async def buy(self, tasks: Iterable[Task]) -> None:
        wanted = {Order.of(task): task for task in tasks}
        await run_job(self._job, wanted.values(), self._folder, Audience(progress=True))
        with RunReader(self._folder) as reader:
            for record in reader.records():
                if (order := Order.of(_task(record))) in wanted:
                    self.lists[order] = [item for message in record.messages for item in message.content.split("\n")]
                    if not record.messages:
                        self.failures.append(record)


def _task(record: Record) -> Task:
    return Task(record.task, record.assistant_role, record.user_role, record.metadata)
