"""The lists that a command has ordered, whether bought now or found in the run folder."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from camel_rp.batch.job import Job
from camel_rp.batch.runner import Audience, run_job
from camel_rp.batch.taskmaker.lister import Order
from camel_rp.core.records import Record, Task
from camel_rp.store.reader import RunReader
from camel_rp.store.schema import DATABASE


class Stock:
    """A list shows only once it is ordered, so the same command takes the same course however often it is run."""

    def __init__(self, job: Job, folder: Path) -> None:
        self._job, self._folder = job, folder
        self.lists: dict[Order, list[str]] = {}
        """Empty for an order that the model did not fill."""
        self.failures: list[Record] = []
        self._ended: dict[Order, Task] = {}
        if (folder / DATABASE).exists():
            self._ended = {order: _task(record) for order, record in self._records() if not record.error}

    async def buy(self, tasks: Iterable[Task]) -> None:
        wanted = {Order.of(task): task for task in tasks}
        # Earlier lists go along, or the runner would report them as having left the tasks.
        await run_job(self._job, (self._ended | wanted).values(), self._folder, Audience(progress=True))
        self._ended |= wanted
        for order, record in self._records():
            if order in wanted:
                self.lists[order] = [item for message in record.messages for item in message.content.split("\n")]
                if not record.messages:
                    self.failures.append(record)
                if record.error:
                    del self._ended[order]

    def _records(self) -> Iterator[tuple[Order, Record]]:
        with RunReader(self._folder) as reader:
            # The folder of another flow's run is refused by the runner, which says why.
            yield from ((Order.of(_task(r)), r) for r in reader.records() if r.flow == self._job.flow.name)


def _task(record: Record) -> Task:
    return Task(record.task, record.assistant_role, record.user_role, record.metadata)
