"""Making a task file: a grid of roles or topics, and a model's list of tasks for each cell."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from camel_rp.batch.job import Job
from camel_rp.batch.progress import money, say, tokens
from camel_rp.batch.settings import checked
from camel_rp.batch.taskmaker.grids import GRIDS
from camel_rp.batch.taskmaker.lister import Lister
from camel_rp.batch.taskmaker.maker import make_rows
from camel_rp.batch.taskmaker.output import Output
from camel_rp.batch.taskmaker.plan import Plan, Wishes
from camel_rp.batch.taskmaker.preview import preview
from camel_rp.batch.taskmaker.stock import Stock
from camel_rp.core.errors import Error
from camel_rp.flows.registry import BUILT_IN
from camel_rp.store.reader import RunReader

__all__ = ["make_tasks", "prepare", "preview"]

# One config file can serve both verbs.
_FOR_GENERATE = {"limit", "samples", "columns", "roles", "user_model", "assistant_model", "out"}.union(
    *(flow.model_fields for flow in BUILT_IN.values())
)


def prepare(options: Mapping[str, Any]) -> tuple[Plan, Job]:
    """Options are the flags of `camel-rp tasks`, with underscores."""
    rest = {name: value for name, value in options.items() if name not in _FOR_GENERATE}
    wishes = checked(Wishes, {name: rest.pop(name) for name in Wishes.model_fields if name in rest})
    listed = [axis.name for axes in GRIDS.values() for axis in axes if axis.name in rest and not axis.nested]
    files = {name: str(rest.pop(name)) for name in listed}
    job = Job.prepare(Lister(), rest)
    return Plan.make(wishes, files, job), job


async def make_tasks(plan: Plan, job: Job, out: Path) -> None:
    """Write the file, and say how it went. Raises `Error` if calls failed that are worth another try."""
    output = Output(out)
    say(str(plan))
    stock = Stock(job, output.run_folder)
    rows = await make_rows(plan, stock)
    if rows:
        output.write(rows)
        say(f"Wrote {len(rows):,} tasks to {out}.")
    say(_spending(output.run_folder))
    if error := next((record.error for record in stock.failures if record.error), ""):
        raise Error(f"Some calls failed, and the same command tries them again. One of them said: {error}")
    if not rows:
        raise Error(f"The model gave no usable list{_reasons(stock)}. {_remedy(stock)}")
    if len(rows) < plan.count:
        say(
            f"That is {plan.count - len(rows):,} short of {plan.count:,}: the model repeated itself"
            f" or gave too few{_reasons(stock)}. {_remedy(stock)}"
        )


def _spending(folder: Path) -> str:
    with RunReader(folder) as reader:
        status = reader.status()
    return f"{folder} holds {status.usage.calls:,} call(s). Tokens: {tokens(status.usage)}. Cost: {money(status.cost)}."


def _reasons(stock: Stock) -> str:
    counts = Counter(record.stop_reason for record in stock.failures)
    return f" ({', '.join(f'{reason} {count:,}' for reason, count in counts.items())})" if counts else ""


def _remedy(stock: Stock) -> str:
    if any(record.stop_reason == "truncated" for record in stock.failures):
        return "Raise --max-tokens."
    return "Try other lists or another --topic, or another --model with a new --out."
