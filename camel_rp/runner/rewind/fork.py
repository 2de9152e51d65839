"""Going on from a step of a stored conversation, as a new one."""

from collections.abc import Callable, Mapping
from contextlib import aclosing, closing
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from camel_rp.backends.router import Router
from camel_rp.core.errors import UsageError
from camel_rp.core.halt import Halt
from camel_rp.core.records import Record
from camel_rp.core.requests import digest
from camel_rp.flows.choosing import FlowLike
from camel_rp.flows.registry import BUILT_IN, built_in
from camel_rp.jobs.job import REACHED, Job
from camel_rp.jobs.not_stored import check_addresses
from camel_rp.jobs.served_tools import with_served_tools
from camel_rp.jobs.stored_job import stored_job
from camel_rp.runner.grounding.library import open_library
from camel_rp.runner.grounding.memory import Memory
from camel_rp.runner.queue import Work
from camel_rp.runner.rewind.inheritance import edited, inheritance, live_steps
from camel_rp.runner.runner import Interaction, Runner
from camel_rp.store.reader import RunReader, Setup
from camel_rp.store.writer import open_run
from camel_rp.text.terminal import say


async def fork(
    folder: Path,
    prefix: str,
    at: int | None,
    edit: str | None,
    flow: FlowLike,
    options: Mapping[str, Any],
    interaction: Interaction,
) -> Record:
    with RunReader(folder) as run, run.snapshot():
        parent = run.find(prefix)
        stored, task = run.setup(parent), run.task(parent)
        live, at = live_steps(run.steps(parent), at)
        steps = inheritance(live, at, run.record(parent), run.reopen_from(parent))
    anew = built_in(stored.flow).given_anew if stored.flow in BUILT_IN else ()
    stored = replace(stored, options={name: value for name, value in stored.options.items() if name not in anew})
    job = stored_job(stored, flow, options)
    check_addresses(stored, job)
    task = job.flow.accept(task.with_roles(options.get("assistant"), options.get("user")))
    if edit is not None:
        steps[-1:] = [edited(live, at, edit, job.flow)]
    async with aclosing(Router(job.policy, Halt(), say)) as router, with_served_tools(job) as (job, servers):
        await job.check_models(router)
        async with open_run(folder, say) as store, open_library(job, store, router, fork_of=parent) as library:
            await store.mend_transcripts()
            asked = _as_the_run_knew_it(job, stored)
            conversation = _unfinished(store.reader, lambda n: digest(parent, at, ascii(edit), task, asked, n))
            if conversation not in store.reader.forks_of(parent):
                await store.fork(conversation, parent, task, job.setup, steps)
            library.note_for_fork(conversation)
            work = Work(conversation, "", task, "open", conversation, (parent, at))
            try:
                with (
                    closing(Memory.as_it_was_for(parent, store.reader)) as memory,
                    library.remembering(conversation, memory),
                ):
                    await Runner(job, store, router, library, servers, interaction).run(iter([work]), 1, 1)
            except UsageError:
                store.drop_if_untouched(conversation)
                raise
            record = store.reader.record(conversation)
            assert record
            return store.reader.with_marks(record)


def _as_the_run_knew_it(job: Job, stored: Setup) -> Setup:
    """The job's setup, without options and prompts that a later version added, so that upgrades change no fork's id."""
    casting = {name: value for name, value in job.setup.casting.items() if name != REACHED}
    setup, defaults = replace(job.setup, casting=casting), job.flow.described_defaults()
    if setup.flow != stored.flow:
        return setup
    known = {*stored.options, *job.flow.given_anew}
    options = {name: value for name, value in setup.options.items() if name in known or value != defaults.get(name)}
    prompts = {name: text for name, text in setup.prompts.items() if name in stored.prompts or name in job.own}
    return replace(setup, options=options, prompts=prompts)


def _unfinished(run: RunReader, nth_id: Callable[[int], str]) -> str:
    """The fork's id: that of an interrupted or failed fork of the same command, or else the next unused one."""
    return next(found for found in map(nth_id, count()) if not (record := run.record(found)) or record.error)
