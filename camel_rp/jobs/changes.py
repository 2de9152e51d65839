"""What may differ between a run folder and the command that continues it."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf
from pathlib import Path

from camel_rp.core.errors import UsageError
from camel_rp.jobs.job import UNGROUNDED, Job
from camel_rp.store.reader import RunReader, Setup
from camel_rp.store.schema import SIDE_RUNS

_TURN_LIMITS = ("max_turns", "extend")


def reconcile(job: Job, run: RunReader) -> tuple[Job, list[str]]:
    """The job as it continues this run, and the stop reasons to reopen: for a higher limit, or for --retry."""
    totals = run.totals()
    _check_retries(job, run)
    in_batches = {batch.model for batch in run.batches()}
    if not (totals["run", "steps"] or in_batches):
        return job, []
    stored = run.setup()
    if stored.flow == job.flow.name and (options := job.flow.upgraded(stored.options)):
        # The stored prompts belong to an older release's dialogue, so today's replace them.
        stored = replace(stored, options=options, prompts=job.prompts.texts, own_prompts=sorted(job.own))
    job = job.continuing(stored)
    # A role that has made no call may change: its model was perhaps mistyped.
    called = [
        role
        for role, model in stored.models.items()
        if totals["calls", role] or totals["cache_hits", role] or model["model"] in in_batches or role == "default"
    ]
    return job, list(dict.fromkeys([*_overtaken_limits(run.folder, stored, job, called), *job.settings["retry"]]))


def _check_retries(job: Job, run: RunReader) -> None:
    known = job.flow.failure_reasons()
    for reason in job.settings["retry"]:
        if reason not in known and not run.ended_in_failure(reason):
            hint = (
                "A higher --max-turns lets those go on" if reason == "max_turns" else f"Choose from: {', '.join(known)}"
            )
            raise UsageError(f"--retry takes the stop reason of a failed step, which {reason!r} is not. {hint}.")


def _overtaken_limits(folder: Path, stored: Setup, job: Job, called: list[str]) -> list[str]:
    wanted = replace(job.setup, options=UNGROUNDED | job.setup.options)
    # An option that the stored run lacks came with a later version, and counts as having had its default.
    stored = replace(stored, options=UNGROUNDED | job.flow.described_defaults() | stored.options)
    roles = [role for role in called if role in wanted.models]
    if differences := list(_differences(stored, wanted, roles)):
        raise UsageError(
            f"{folder} holds a run that was made with other settings:\n"
            + "".join(f"  {difference}\n" for difference in differences)
            + f"Use those settings to continue it{', or choose another --out' * (folder.parent.name != SIDE_RUNS)}."
        )
    reasons = ["max_turns"] * any(wanted.options.get(name, 0) > stored.options.get(name, inf) for name in _TURN_LIMITS)
    caps = [(stored.models[role]["max_tokens"] or inf, wanted.models[role]["max_tokens"] or inf) for role in roles]
    return reasons + ["truncated"] * any(now > before for before, now in caps)


def _differences(stored: Setup, wanted: Setup, roles: list[str]) -> Iterator[str]:
    if stored.flow != wanted.flow:
        yield f"flow: {stored.flow} there, {wanted.flow} now"
        return
    for name, before in stored.options.items():
        now = wanted.options.get(name, before)
        if now != before and not (name in _TURN_LIMITS and now > before):
            yield _difference(name, before, now)
    changed: dict[str, list[str]] = {}
    for role in roles:
        for name, before in ({"reasoning_effort": None} | stored.models[role]).items():
            now = wanted.models[role].get(name)
            if now != before and not (name == "max_tokens" and (not now or not before or now > before)):
                changed.setdefault(_difference(name, before, now), []).append(role)
    yield from (f"{difference} ({', '.join(whose)})" for difference, whose in changed.items())
    for name in sorted({*stored.own_prompts, *wanted.own_prompts}):
        if stored.prompts.get(name) != wanted.prompts.get(name):
            yield f"the prompt {name}.txt differs"


def _difference(name: str, before: object, now: object) -> str:
    if name == "documents":
        return "documents: none there, some now"
    if name == "tools" and "'is_served': True" in str(before) and "'is_served': True" not in str(now):
        return "tools: those of an MCP server there, and no --mcp now"
    if name == "extra_body" or len(f"{before}{now}") > 200:
        return f"{name} differs"
    shown = ["not set" if value in (None, "") else value for value in (before, now)]
    limit = "; a limit can only be raised" if name in (*_TURN_LIMITS, "max_tokens") else ""
    return f"{name}: {shown[0]} there, {shown[1]} now{limit}"
