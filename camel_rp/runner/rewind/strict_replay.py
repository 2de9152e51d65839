"""Running a flow against a stored conversation, with no call, no tool and no write: a regression test."""

import json
from collections.abc import Mapping
from difflib import unified_diff
from pathlib import Path
from typing import Any, NoReturn

from camel_rp.core.errors import Diverged
from camel_rp.core.journal import Step
from camel_rp.core.records import Record, Task
from camel_rp.core.requests import rules_of, unpack
from camel_rp.core.tape import Perform, Tape
from camel_rp.flows.choosing import FlowLike
from camel_rp.jobs.job import Job
from camel_rp.jobs.stored_job import stored_job
from camel_rp.runner.conversation import run_flow
from camel_rp.runner.rewind.inheritance import live_steps
from camel_rp.store.reader import RunReader
from camel_rp.text.strings import printable

_MOST_LINES = 60


class _ReadOnlyTape(Tape):
    async def play(self, wanted: Step, perform: Perform) -> Step:
        async def refuse(step: Step) -> NoReturn:
            raise Diverged(f"step {step.number} ({step.agent or step.kind}) was never recorded", step)

        return await super().play(wanted, refuse)

    def amend(self, step: Step) -> None:
        pass


async def replay_strictly(folder: Path, prefix: str, flow: FlowLike, options: Mapping[str, Any]) -> Record:
    with RunReader(folder) as run, run.snapshot():
        conversation = run.find(prefix)
        job, recorded = stored_job(run.setup(conversation), flow, options), run.record(conversation)
        if difference := await difference_from(run, conversation, job, run.task(conversation)):
            raise Diverged(difference)
        assert recorded
        return run.with_marks(recorded)


async def difference_from(run: RunReader, conversation: str, job: Job, task: Task) -> str:
    """How the job and the task now depart from a stored conversation. Empty if they do not."""
    (steps, _), recorded = live_steps(run.steps(conversation), None), run.record(conversation)
    nobody: Any = None
    tape = _ReadOnlyTape(conversation, nobody, steps)
    try:
        replayed, _ = await run_flow(job, job.engine(nobody, nobody), tape, task)
    except Diverged as error:
        if recorded and tape.was_all_older:
            return ""  # An older release's dialogue ended it, so there is nothing to compare.
        assert isinstance(error.wanted, Step)
        return printable(f"In {conversation}, {error}:\n{_difference(error.wanted, steps)}")
    is_alike = recorded and len(tape.played) == len(steps) and replayed.stop_reason == recorded.stop_reason
    if is_alike or (recorded and tape.was_all_older):
        return ""
    now = f"{replayed.stop_reason} after step {len(tape.played)}" + f" ({replayed.error})" * bool(replayed.error)
    was = f"ended as {recorded.stop_reason}" if recorded else "is still open"
    return printable(f"{conversation} now ends as {now}. The recorded one {was} after step {len(steps)}.")


def _difference(wanted: Step, steps: list[Step]) -> str:
    by_number = {step.number: step for step in steps}
    before = _lines(by_number[wanted.number], by_number) if wanted.number in by_number else []
    lines = list(unified_diff(before, _lines(wanted, by_number), "recorded", "now", lineterm="", n=2))
    if not lines:
        return "The messages are the same, so temperature, top_p, reasoning_effort or extra_body differs."
    return "\n".join(lines[:_MOST_LINES] + ["..."] * (len(lines) > _MOST_LINES))


def _lines(step: Step, steps: Mapping[int, Step]) -> list[str]:
    lines = [f"{step.kind}: {step.agent}"]
    if step.kind != "call":
        return [*lines, *_as_json(step.request)]
    lines.append(f"model: {step.model}")
    for message in unpack(step, steps):
        lines += [f"[{message.pop('role')}]", *(message.pop("content") or "").splitlines(), *_as_json(message)]
    return lines + _as_json(rules_of(step, steps))


def _as_json(value: Any) -> list[str]:
    return json.dumps(value, indent=1, ensure_ascii=False).splitlines() if value else []
