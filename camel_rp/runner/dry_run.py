"""`--dry-run`: check everything, show the first prompts and estimate the cost, with no call and no write."""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import aclosing, closing, suppress
from dataclasses import dataclass, field
from math import ceil, inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from camel_rp.backends.prices import Price, batch_price, price_advice, price_of
from camel_rp.backends.router import Router
from camel_rp.core.agent import Model
from camel_rp.core.backend import BYTES_PER_TOKEN
from camel_rp.core.chat import Chat
from camel_rp.core.errors import UsageError
from camel_rp.core.halt import Halt, Halted
from camel_rp.core.journal import Step
from camel_rp.core.records import Task
from camel_rp.core.settings.credentials import addresses_of
from camel_rp.core.tape import Tape
from camel_rp.flows.stored import OWN_SYSTEM
from camel_rp.flows.traits import SYSTEM_TOKENS, Load
from camel_rp.jobs.changes import reconcile
from camel_rp.jobs.job import Job, cost_of_load
from camel_rp.jobs.served_tools import with_served_tools
from camel_rp.runner.checking.attempts import Attempts
from camel_rp.runner.checking.plan import CheckPlan
from camel_rp.runner.grounding.library import noted_documents, settled_documents
from camel_rp.runner.own_flows import match_rows
from camel_rp.runner.progress import money
from camel_rp.runner.queue import Work, WorkQueue
from camel_rp.sources.documents.shelf import Shelf
from camel_rp.store.marks import key_of_checks
from camel_rp.store.reader import RunReader
from camel_rp.store.schema import DATABASE, INDEXES
from camel_rp.store.standings import standings
from camel_rp.store.tally import read_tally
from camel_rp.store.totals import Tally, Totals
from camel_rp.text import notebook
from camel_rp.text.strings import labelled
from camel_rp.text.terminal import say

_USUAL_REPLY, _JUDGE_PROMPT, _JUDGE_REPLY = 400, 400, 150
_HOURS_A_BATCH = 24


@dataclass(frozen=True)
class Estimate:
    """Of what is left to do. Print it to read the first prompts, and what it is based on."""

    tasks: int
    conversations: int
    calls: int
    prompt_tokens: int
    completion_tokens: int
    cost: float | None
    """In US dollars. None if a model has no known price."""
    _in_words: str = field(repr=False)

    def __str__(self) -> str:
        return self._in_words

    def _repr_html_(self) -> str:
        return notebook.blocks([("Estimate", self._in_words)])


class _BlankTape(Tape):
    """Stops a flow at its first effect."""

    async def play(self, wanted: Step, perform: Callable[[Step], Awaitable[None]]) -> Step:
        self.steps.append(wanted)
        raise Halted


async def dry_run(job: Job, tasks: Iterable[Task], folder: Path | None, plan: CheckPlan | None) -> Estimate:
    async with with_served_tools(plan.told_to(job) if plan else job) as (job, _):
        pass  # Only the list of tools is needed, so the servers can close.
    with WorkQueue(job, plan.checks.with_their_columns(tasks) if plan else tasks) as queue:
        loads, basis, reopened, tally, noted = _assumed(job), _assumption(job), 0, None, ""
        anew = 0
        if folder and (folder / DATABASE).exists():
            with RunReader(folder) as run:
                job, overtaken = reconcile(job, run)
                await match_rows(job, run, queue)
                queue.compare(Attempts(run, standings(run), plan.attempts).states() if plan else run.states())
                totals, averages, key = run.totals(), run.averages(), key_of_checks(run)
                tally = read_tally(run) if key else None
                if plan and key != plan.key:
                    anew = totals.sum("stop_reason")
                noted = noted_documents(run)
                reopened = sum(totals["stop_reason", reason] for reason in overtaken)
                if averages.ended:
                    loads = _measured(job, totals, averages.tokens)
                    basis = f"the averages of the {averages.ended:,} conversations in {folder}."
        else:
            queue.compare([])
        count = queue.count_pending()
        lines = {"Tasks": f"{queue.count_rows():,}", "Conversations": f"{count:,} to go"}
        if plan and (plan.options["target"] or plan.attempts > 1):
            count, lines["Conversations"] = _with_attempts(plan, count, tally)
        if plan:
            loads += _judging(plan, loads)
        if job.grounding.has_documents:
            lines["Documents"] = await _documents(job, folder if noted else None, noted)
        if anew:
            lines["Stored"] = f"{anew:,} are checked anew first. What they save or cost is not in the estimate"
        if reopened:
            lines["Reopened"] = f"{reopened:,} more are reopened, and are not in the estimate"
        calls, read, written = (
            round(count * sum(getattr(load, name) for _, load in loads))
            for name in ("calls", "prompt_tokens", "completion_tokens")
        )
        cost, in_words = await _cost(job, loads, count)
        lines |= {"Calls": f"about {calls:,}", "Tokens": f"about {read:,} in, {written:,} out"}
        lines |= in_words | _rounds(job, loads) | {"Based on": basis}
        prompts, rows = await _first_prompts(job, queue.first()), queue.count_rows()
    shown = "".join(f"--- {title} ---\n{text}\n\n" for title, text in prompts.items())
    return Estimate(rows, count, calls, read, written, cost, shown + labelled(lines, 15))


async def _documents(job: Job, folder: Path | None, noted: str) -> str:
    with TemporaryDirectory() as scratch:
        place = folder / INDEXES if folder and (folder / INDEXES).is_dir() else Path(scratch)
        with closing(Shelf(place, job.settings["encoding"], say)) as shelf:
            index = shelf.stored(await settled_documents(shelf, noted, job.document_paths))
            assert index
            tokens = sum(length for *_, length in index.outline()) // BYTES_PER_TOKEN
            to_embed = f", about {tokens:,} tokens to embed once, which are not in the estimate" * bool(job.embedder)
            return f"{len(index):,} passages{to_embed}"


def _with_attempts(plan: CheckPlan, tasks: int, tally: Tally | None) -> tuple[int, str]:
    """How many conversations to expect, and on what grounds."""
    rate, most, target = tally.pass_rate if tally else None, tasks * plan.attempts, plan.options["target"]
    missing = max(target - (tally.kept + tally.surplus if tally else 0), 0) if target else tasks
    if rate is None:
        grounds = f"if all pass, and at most {most:,}. A pilot with a small --target shows the pass rate."
        return min(missing, tasks), f"{min(missing, tasks):,} to go {grounds}"
    every_task = tasks * sum((1 - rate) ** failures for failures in range(plan.attempts))
    needed = missing / rate if rate else inf
    count = ceil(min(needed, every_task) if target else every_task) * bool(missing)
    warning = "; the tasks will likely run out first" * bool(target and missing and needed > every_task)
    return count, f"about {count:,} to go, at the pass rate so far of {rate:.0%}{warning}"


def _judging(plan: CheckPlan, loads: list[tuple[Model, Load]]) -> list[tuple[Model, Load]]:
    """The judge's load: for each rubric, one call that reads about the whole conversation."""
    read = SYSTEM_TOKENS + _JUDGE_PROMPT + sum(load.completion_tokens for _, load in loads)
    return [(run.job.models["judge"], Load(1, read, _JUDGE_REPLY)) for run in plan.judges.values()]


async def _first_prompts(job: Job, work: Work) -> dict[str, str]:
    nobody = cast(Any, None)
    tape = _BlankTape(work.id, nobody)
    chat = Chat(job.engine(nobody, nobody), tape, job.variables_of(work.task))
    with suppress(Halted):
        await job.flow(chat, work.task)
    ready = [n for n in job.models if n in job.prompts.texts and job.prompts.variables(n) <= chat.variables.keys()]
    prompts = {f"{name}.txt": chat.prompt(name) for name in ready}
    if system := chat.variables.get(OWN_SYSTEM):
        prompts = {name: text for name, text in prompts.items() if name != "assistant.txt"} | {"--system": system}
    if not prompts and tape.steps and tape.steps[0].kind == "call":
        return {f"{tape.steps[0].agent} ({role})": text for role, text, *_ in tape.steps[0].request["add"]}
    return prompts


def _assumed(job: Job) -> list[tuple[Model, Load]]:
    return [(job.models[role], load) for role, load in job.loads(_USUAL_REPLY).items()]


def _assumption(job: Job) -> str:
    return (
        f"{job.flow.assumption}, with replies of up to {_USUAL_REPLY} tokens,"
        " no repairs and no cached tokens. For a better estimate, run with --limit 20, then --dry-run again."
    )


def _measured(job: Job, totals: Totals, usual_tokens: float) -> list[tuple[Model, Load]]:
    # The totals include unfinished conversations, so take only the mix of models from them, scaled to the average.
    share = usual_tokens / (totals.sum("prompt_tokens") + totals.sum("completion_tokens") or 1)
    loads = []
    for name, prompt_tokens in totals.of("prompt_tokens").items():
        calls = totals.sum("calls") * prompt_tokens / totals.sum("prompt_tokens")
        used = (calls, prompt_tokens, totals["completion_tokens", name], totals["cached_tokens", name])
        loads.append((job.model_named(name), Load(*(amount * share for amount in used))))
    return loads


async def _cost(job: Job, loads: list[tuple[Model, Load]], count: int) -> tuple[float | None, dict[str, str]]:
    prices = await _prices(job, [model for model, _ in loads])
    costs = [cost_of_load(load, price) if price else None for price, (_, load) in zip(prices, loads, strict=True)]
    named = {model.model: price for price, (model, _) in zip(prices, loads, strict=True) if not model.is_local}
    total = count * sum(filter(None, costs))
    paid = count * sum(_discounted(*each, price) for each, price in zip(loads, prices, strict=True) if price)
    cost = f"about {money(paid)}"
    if any(cost and (model.batch or model.flex) for cost, (model, _) in zip(costs, loads, strict=True)):
        kind = "in batches" if any(model.batch for model, _ in loads) else "at the flex tier"
        cost += f" {kind}, against {money(total)} at the standard price"
    if None in costs:
        unpriced = loads[costs.index(None)][0]
        cost = f"unknown, since {unpriced.model!r} has no price. {price_advice(unpriced)}"
    return None if None in costs else paid, {
        "Cost": cost,
        "Prices": "; ".join(f"{name}: {price}" for name, price in named.items() if price),
    }


def _discounted(model: Model, load: Load, standard: Price) -> float:
    if model.batch:
        return cost_of_load(load, batch_price(model, standard, min(addresses_of(model.base_url))))
    return cost_of_load(load, standard) / (2 if model.flex else 1)


def _rounds(job: Job, loads: list[tuple[Model, Load]]) -> dict[str, str]:
    """The estimate's lines on batches. Each batched call of a conversation takes one round."""
    rounds = ceil(sum(load.calls for model, load in loads if model.batch and not model.is_local))
    if not rounds:
        return {}
    hours = rounds * min(inf if job.policy.batch_wait is None else job.policy.batch_wait / 3600, _HOURS_A_BATCH)
    longest = f"{hours / 24:,.0f} days" if hours > 48 else f"{hours:.2g} hours"
    return {
        "Rounds": f"about {rounds:,}. Repairs, attempts, expired batches, a full queue or a tight budget add some",
        "Time": f"up to {longest}, if every round takes as long as it may",
    }


async def _prices(job: Job, models: list[Model]) -> list[Price | None]:
    if unnamed := [role for role, model in job.models.items() if not model.model and role != "default"]:
        raise UsageError(f"No model is named for the {unnamed[0]}. Give one with --model.")
    async with aclosing(Router(job.policy, Halt(), say)) as router:
        try:
            prices = [router.price(model) for model in models]
        except UsageError as problem:
            # People ask what a run would cost before they have a key.
            say(f"Before a real run: {problem}")
            return [price_of(model) for model in models]
        await job.check_models(router)
        return prices
