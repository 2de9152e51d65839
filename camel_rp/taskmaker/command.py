"""`camel-rp tasks`, from its options to its file."""

from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from functools import partial
from os import fspath
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from camel_rp.backends.prices import Tokens, price_of
from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.errors import Error, UsageError
from camel_rp.core.settings.options import as_list, declared
from camel_rp.core.settings.validation import checked
from camel_rp.flows.choosing import named
from camel_rp.flows.registry import BUILT_IN, DEFAULT, FlowOptions, built_in
from camel_rp.flows.toolset import names_code
from camel_rp.flows.traits import Grid
from camel_rp.jobs.config import with_config
from camel_rp.jobs.job import Job
from camel_rp.jobs.options import DocumentOptions, GroundingOptions
from camel_rp.jobs.served_tools import with_served_tools
from camel_rp.runner.progress import about_failures, money, tokens
from camel_rp.sources.documents.listing import list_files
from camel_rp.sources.documents.shelf import Shelf
from camel_rp.sources.system_prompt import read_system_prompt
from camel_rp.store.reader import RunReader
from camel_rp.store.schema import INDEXES
from camel_rp.taskmaker import for_assistant, from_documents, from_examples, from_tools
from camel_rp.taskmaker.describer import Describer
from camel_rp.taskmaker.for_assistant import AssistantPlan
from camel_rp.taskmaker.from_documents import DocumentPlan
from camel_rp.taskmaker.from_examples import ExamplePlan
from camel_rp.taskmaker.from_tools import ToolPlan
from camel_rp.taskmaker.lister import LISTER, BoughtLists, Lister, prompt_for
from camel_rp.taskmaker.maker import make_rows
from camel_rp.taskmaker.options import TaskOptions
from camel_rp.taskmaker.output import Output
from camel_rp.taskmaker.own_lists import read_values
from camel_rp.taskmaker.plan import Plan
from camel_rp.text.terminal import say

AnyPlan = Plan | DocumentPlan | ToolPlan | ExamplePlan | AssistantPlan

# One config file can serve both verbs.
_FOR_GENERATE = {
    *("limit", "samples", "columns", "roles", "user_model", "assistant_model", "out"),
    *(declared(FlowOptions).keys() - declared(TaskOptions).keys()),
    *(declared(GroundingOptions).keys() - {"documents"}),
}
_NOT_WITH_EXAMPLES = ("documents", "tools", "mcp", "pressure")


def with_its_config(given: Mapping[str, Any]) -> Json:
    options = with_config(given)
    if not given.get("tools") and all(map(names_code, as_list(options.get("tools", ())))):
        options.pop("tools", None)  # A config file's functions are for `generate`.
    if options.get("like"):  # With --like, the file's other sources are for `generate` too.
        return {name: value for name, value in options.items() if name in given or name not in _NOT_WITH_EXAMPLES}
    return options


async def make_tasks(given: Mapping[str, Any], out: Path) -> None:
    """Write the file, and say how it went. Raises `Error` if calls failed that are worth another try."""
    output = Output(out)
    async with _prepared(given, output.run_folder / INDEXES) as (plan, job):
        say(str(plan))
        bought_lists = BoughtLists(job, output.run_folder)
        rows = await (make_rows(plan, bought_lists) if isinstance(plan, Plan) else plan.make_rows(bought_lists))
    if rows:
        output.write(rows)
        say(f"Wrote {len(rows):,} tasks to {out}.")
    if rows and isinstance(plan, ToolPlan) and (unused := plan.unused(rows)):
        say(f"No task calls {', '.join(unused)}. Raise --count, or try another --model with a new --out.")
    _report(bought_lists, output.run_folder, len(rows), plan.count)


@asynccontextmanager
async def _prepared(given: Mapping[str, Any], indexes: Path) -> AsyncIterator[tuple[AnyPlan, Job]]:
    """`given` has the flags, with underscores."""
    rest = {name: value for name, value in given.items() if name not in _FOR_GENERATE}
    options = checked(TaskOptions, {name: rest.pop(name) for name in declared(TaskOptions) if name in rest})
    paths = [fspath(path) for path in checked(DocumentOptions, {"documents": rest.pop("documents", ())})["documents"]]
    grid = _grid_of(options["flow"])
    rest = {name: value for name, value in rest.items() if name not in declared(named(options["flow"]).option_type)}
    files = {axis.name: str(rest.pop(axis.name)) for axis in grid.axes if axis.name in rest and not axis.nested}
    for owner, other in _built_in_grids().items():
        for flag in (axis.name.replace("_", "-") for axis in other.axes if axis.name in rest and not axis.nested):
            raise UsageError(
                f"--{flag} is for the {owner} flow, not {options['flow']}. Add --flow {owner}, or leave it out."
            )
    has_tools = bool(given.get("tools") or given.get("mcp"))
    system = str(read_system_prompt(options["system"]))
    _check_together(options, has_documents=bool(paths), has_tools=has_tools)
    is_for_an_assistant = system or (paths and has_tools)
    of_one_source = from_documents.COLUMNS if paths else from_tools.COLUMNS if has_tools else ()
    lister = Lister(grid.axes, for_assistant.COLUMNS if is_for_an_assistant else of_one_source, options["language"])
    if options["like"]:
        lister = Describer(grid.axes, from_examples.COLUMNS, options["language"])
    job = Job.prepare(lister, rest)
    prompts = {axis.name: axis.prompt for axis in grid.axes} | {options["flow"]: grid.prompt}
    job = replace(job, shipped=job.shipped | {name: text for name, text in prompts.items() if text})
    if not (paths or has_tools or system or options["like"]):
        yield Plan.make(options, grid, files, job), job
        return
    encoding, seed = job.settings["encoding"], job.settings["seed"] or 0
    columns = {axis.column: read_values(files[axis.name], axis, encoding) for axis in grid.axes if axis.name in files}
    if options["like"]:
        yield ExamplePlan.make(options, grid, system, seed, columns), job
        return
    schemas = await _schemas(given.get("tools", ()), job) if has_tools else []
    job = replace(job, settings=job.settings | {"mcp": ()})
    with closing(Shelf(indexes, encoding, say)) as shelf:
        index = await shelf.index_of(list_files(paths, encoding, say)) if paths else None
        if is_for_an_assistant:
            yield AssistantPlan.make(options, grid, system, schemas, index, seed, columns), job
        elif index:
            yield DocumentPlan.make(options, grid, index, seed, columns), job
        else:
            yield ToolPlan.make(options, grid, schemas, seed, columns), job


def _check_together(options: TaskOptions, *, has_documents: bool, has_tools: bool) -> None:
    if options["like"] and (has_documents or has_tools):
        raise UsageError("--like takes the subjects from its examples. Give --documents and tools to generate.")
    if options["like"] and options["pressure"]:
        raise UsageError("--like keeps the proportions of its examples. Write the --pressure tasks to another file.")
    if options["failed"] and not options["like"]:
        raise UsageError("--failed is for tasks that are like a run's conversations. Add --like RUN.")
    if options["unanswerable"] and not has_documents:
        raise UsageError("--unanswerable is for tasks that are written from documents. Add --documents PATH.")
    if options["pressure"] and not options["system"]:
        raise UsageError("--pressure is for tasks that push against a system prompt's rules. Add --system FILE.")


async def _schemas(tools: Any, job: Job) -> list[Json]:
    async with with_served_tools(replace(job, flow=built_in(DEFAULT)(tools=tools))) as (served, _):
        toolbox = Agent("assistant", tools=served.flow.options["tools"]).toolbox
        job.flow.notices |= served.flow.notices
    return [tool.schema()["function"] for tool in toolbox.values()]


def _grid_of(flow: str) -> Grid:
    grid: Grid | None = getattr(named(flow), "grid", None) if flow in BUILT_IN or ":" in flow else None
    if not grid:
        raise UsageError(f"Tasks cannot be made for the flow {flow!r}. Choose from: {', '.join(_built_in_grids())}.")
    return grid


def _built_in_grids() -> dict[str, Grid]:
    return {name: grid for name in BUILT_IN if (grid := built_in(name).grid)}


def _report(bought_lists: BoughtLists, folder: Path, rows: int, wanted: int) -> None:
    say(_spending(folder))
    if failures := about_failures(record.error for record in bought_lists.failures):
        raise Error(f"Some calls failed. {failures}")
    if not rows:
        raise Error(f"The model gave no usable list{_reasons(bought_lists)}. {_remedy(bought_lists)}")
    if rows < wanted:
        say(
            f"That is {wanted - rows:,} short of {wanted:,}: the model repeated itself"
            f" or gave too few{_reasons(bought_lists)}. {_remedy(bought_lists)}"
        )


def _spending(folder: Path) -> str:
    with RunReader(folder) as reader:
        status = reader.status()
    return f"{folder} holds {status.usage.calls:,} call(s). Tokens: {tokens(status.usage)}. Cost: {money(status.cost)}."


def _reasons(bought_lists: BoughtLists) -> str:
    counts = Counter(record.stop_reason for record in bought_lists.failures)
    return f" ({', '.join(f'{reason} {count:,}' for reason, count in counts.items())})" if counts else ""


def _remedy(bought_lists: BoughtLists) -> str:
    if any(record.stop_reason == "truncated" for record in bought_lists.failures):
        return "Raise --max-tokens."
    return "Try other lists or another --topic, or another --model with a new --out."


_ITEM_TOKENS = 35
_CHARACTERS_PER_TOKEN = 4


async def preview(given: Mapping[str, Any]) -> str:
    with TemporaryDirectory() as scratch:
        async with _prepared(given, Path(scratch)) as (plan, job):
            return _preview(plan, job)


def _preview(plan: AnyPlan, job: Job) -> str:
    request, length = plan.first_request
    task = request.as_task(length, [])
    render = partial(job.prompts.render_with, job.variables_of(task))
    prompt = prompt_for(task, render, job.flow.options["language"])
    price = price_of(job.models[LISTER.name])
    cost = "unknown (--price IN,OUT sets a price)"
    if price:
        per_call = price.of(Tokens(len(prompt) / _CHARACTERS_PER_TOKEN, length * _ITEM_TOKENS))
        cost = f"about {money(plan.calls * per_call)}, without reasoning tokens or lists that are already bought"
    return f"--- {request.prompt}.txt ---\n{prompt}\n\n{plan}\nCost: {cost}"
