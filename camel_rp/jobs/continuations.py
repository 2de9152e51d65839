"""The kept conversations of a run, as the tasks of another."""

import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from camel_rp.core.errors import UsageError
from camel_rp.core.given import Said
from camel_rp.core.journal import ORIGIN, Step
from camel_rp.core.records import Continuation, Record
from camel_rp.sources.files import expanded
from camel_rp.store.reader import RunReader
from camel_rp.store.samples import series_columns
from camel_rp.store.schema import DATABASE
from camel_rp.text.terminal import say

_INHERITED = (
    *("flow", "system_prompts", "own_system", "tools"),
    *("specified_task", "protocol", "instructions_from", "manner"),
)
_UNSAID = asdict(Said("")) | {"role": None}


def is_a_run(source: Any) -> bool:
    # Path.exists raises for a name that is too long.
    return isinstance(source, str | os.PathLike) and os.path.exists(expanded(source) / DATABASE)  # noqa: PTH110


def continuations(source: Any, out: Path | None) -> Iterator[Continuation]:
    if not is_a_run(source):
        raise UsageError("--extend takes a run folder as its tasks. To make one of a file, use camel-rp import.")
    folder, kept, others = expanded(source), 0, 0
    if out and out.resolve() == folder.resolve():
        raise UsageError(f"The longer conversations need a folder of their own. Choose another --out than {out}.")
    with RunReader(folder) as run:
        series = series_columns(run)
        for record, steps in run.traces():
            if record.messages and run.with_marks(record).kept:
                kept += 1
                # Turns that followed a flaw would be paid for, and never exported.
                yield _continuation(record.before_flaw(), {s.number: s for s in steps if not s.superseded}, series)
            else:
                others += 1
    if not kept:
        raise UsageError(f"{folder} has no kept conversation to extend. Finish it, or curate it with looser filters.")
    if others:
        say(f"{others:,} conversation(s) of {folder} are not kept, and so are not extended.")


def _continuation(record: Record, steps: dict[int, Step], series: list[str]) -> Continuation:
    said = [asdict(Said.of(steps[message.step])) for message in record.messages]
    # Leave out defaults and times, since the id is a hash of this.
    said = [{n: v for n, v in each.items() if v != _UNSAID[n] and n not in ("started", "seconds")} for each in said]
    origin = steps[1].request.get(ORIGIN, {}) | {name: value for name in _INHERITED if (value := getattr(record, name))}
    return Continuation(record.task, record.assistant_role, record.user_role, record.metadata, said, origin, series)
