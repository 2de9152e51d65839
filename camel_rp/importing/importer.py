"""`camel-rp import`: from files to a run folder."""

import asyncio
import re
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from camel_rp.core.backend import Json, Reply
from camel_rp.core.errors import UsageError
from camel_rp.core.given import IMPORTED, LONGEST_TASK, given_steps
from camel_rp.core.journal import Step
from camel_rp.core.records import Record, Task
from camel_rp.core.replies.reading import Reading
from camel_rp.core.requests import digest
from camel_rp.core.settings.validation import checked
from camel_rp.importing.flaws import with_empty_answers_flawed
from camel_rp.importing.incoming import Incoming
from camel_rp.importing.message_table import MessageTable
from camel_rp.importing.options import ImportOptions
from camel_rp.importing.rows import rows_of, sources_in
from camel_rp.importing.shapes import read_row
from camel_rp.importing.spans import is_otlp
from camel_rp.importing.traces import Traces, read_trace
from camel_rp.sources.taskfile.opening import Source
from camel_rp.sources.taskfile.origin import Unreadable
from camel_rp.store.reader import Setup
from camel_rp.store.writer import RunWriter, open_run
from camel_rp.text.strings import labelled
from camel_rp.text.terminal import say

_BYTES_A_COMMIT = 1_200_000
_NAMED_FOR_A_REASON = 20
_FLAWS_NAMED = 5
_RECORD_FIELDS = frozenset(Record.model_fields)
_BETWEEN_PAUSES = 64
# A file of any origin may have any type in any place.
_FAULTS = (ValueError, TypeError, AttributeError, LookupError, ArithmeticError, RecursionError)
_WRONG_TYPE = "a value is not of the type that its shape has. Compare the row with one that was read."
_DETAILS = re.compile(r" \(.*\)")
_COUNT_AGAIN = "UPDATE seen SET times = times + 1 WHERE content = ? RETURNING times"


@dataclass
class ImportReport:
    added: Counter[str] = field(default_factory=Counter)
    """By shape."""
    known: int = 0
    unread: Counter[str] = field(default_factory=Counter)
    """By reason."""
    flawed: Counter[str] = field(default_factory=Counter)
    """Those added that have an answer which is no training target, by the first one's flaw."""

    def __str__(self) -> str:
        shapes = ", ".join(f"{shape} {count:,}" for shape, count in self.added.most_common())
        flaws = "; ".join(f"{count:,} {flaw!r}" for flaw, count in self.flawed.most_common(_FLAWS_NAMED))
        lines = {
            "Imported": f"{self.added.total():,}" + f" ({shapes})" * bool(shapes),
            "With a flaw": f"{self.flawed.total():,} ({flaws}). That answer is no training target." if flaws else "",
            "Already there": f"{self.known:,}" if self.known else "",
            "Not read": f"{self.unread.total():,}" if self.unread else "",
        }
        reasons = (f"\n  {count:,}: {reason}" for reason, count in self.unread.most_common())
        return labelled(lines, 15) + "".join(reasons)


async def import_into(folder: Path, given: Any, **keywords: Any) -> ImportReport:
    """Add the conversations that the folder lacks."""
    options, sources = checked(ImportOptions, keywords), sources_in(given)
    async with open_run(folder, say) as store:
        if store.totals["run", "steps"] and (flow := store.reader.setup().flow) != IMPORTED:
            raise UsageError(f"{folder} holds a run of the {flow} flow. Choose another --out; export can join the two.")
        await store.start(Setup(IMPORTED, {}, {}, {}, []), ())
        await store.mend_transcripts()
        with closing(sqlite3.connect("")) as scratch:
            importer = _Importer(store, scratch, options["encoding"])
            await importer.run(sources, options["limit"])
        report = importer.report
        if not (report.added or report.known):
            empty = "There are no rows to import. Check that the files are whole."
            raise UsageError(f"No conversation could be read.\n{report}" if report.unread else empty)
    return report


class _Importer:
    def __init__(self, store: RunWriter, scratch: sqlite3.Connection, encoding: str) -> None:
        self.report = ImportReport()
        self._store, self._scratch, self._encoding = store, scratch, encoding
        self._traces, self._table = Traces(scratch), MessageTable(scratch)
        self._uncommitted: set[str] = set()
        self._may_know = False
        scratch.execute("PRAGMA journal_mode = OFF")
        scratch.execute("CREATE TABLE seen (content INTEGER PRIMARY KEY, times INTEGER)")

    async def run(self, sources: Iterable[Source], limit: int | None) -> None:
        for count, (place, shape, incoming) in enumerate(self._conversations(sources), 1):
            try:
                self._add(shape, incoming)
            except _FAULTS as fault:
                self._count_fault(place, fault)
            if self._store.uncommitted_bytes >= _BYTES_A_COMMIT:
                await self._store.commit()
                self._uncommitted.clear()
            elif not count % _BETWEEN_PAUSES:
                await asyncio.sleep(0)  # So that Ctrl-C need not wait.
            if limit and self.report.added.total() + self.report.known == limit:
                break
        await self._store.commit()

    def _conversations(self, sources: Iterable[Source]) -> Iterator[tuple[str, str, Incoming]]:
        for source in sources:
            self._begin_source()
            for place, row in rows_of(source, self._encoding, say, self._table):
                try:
                    if isinstance(row, Unreadable):
                        raise row
                    if is_otlp(row):
                        self._traces.add(row, place)
                    else:
                        yield place, *read_row(row)
                except _FAULTS as fault:
                    self._count_fault(place, fault)
        self._begin_source()
        for place, spans in self._traces:
            try:
                yield from ((place, "OpenTelemetry", each) for each in read_trace(spans))
            except _FAULTS as fault:
                self._count_fault(place, fault)

    def _begin_source(self) -> None:
        # Equal rows are numbered within their file, so that a file gets the same ids alone as beside others.
        self._scratch.execute("DELETE FROM seen")
        self._may_know = bool(self.report.added or self._store.totals["run", "conversations"])

    def _count_fault(self, place: str, fault: Exception) -> None:
        problem = str(fault) if isinstance(fault, Unreadable) else _WRONG_TYPE
        reason = _DETAILS.sub("", problem)
        self.report.unread[reason] += 1
        if (count := self.report.unread[reason]) <= _NAMED_FOR_A_REASON:
            say(f"{place}: {problem}" + " More of these are only counted." * (count == _NAMED_FOR_A_REASON))

    def _add(self, shape: str, incoming: Incoming) -> None:
        incoming.said = with_empty_answers_flawed(incoming.said)
        said, origin = incoming.said, _origin(incoming)
        if not any(each.role == "assistant" and (each.content.strip() or each.calls) for each in said):
            raise Unreadable("no assistant says anything. Give bare prompts to generate, as tasks.")
        task = _task(incoming)
        words = [(each.role, each.speaker, each.content, each.calls, each.reasoning) for each in said]
        flaws = [(place, each.flaw) for place, each in enumerate(said) if each.flaw]
        content = digest(words, incoming.closing, origin, task, *flaws)
        name = digest(content, self._occurrence(content))
        if self._may_know and (name in self._uncommitted or self._store.reader.has(name)):
            self.report.known += 1
            return
        steps = _steps(incoming, origin)
        self._store.add_whole(_record(name, task, steps, origin, incoming.fields.get("stop_reason")), task, steps)
        self._uncommitted.add(name)
        self.report.added[shape] += 1
        if flaws:
            self.report.flawed[flaws[0][1]] += 1

    def _occurrence(self, content: str) -> int:
        key = [int.from_bytes(bytes.fromhex(content), signed=True)]
        if self._scratch.execute("INSERT OR IGNORE INTO seen VALUES (?, 1)", key).rowcount:
            return 1
        return int(self._scratch.execute(_COUNT_AGAIN, key).fetchone()[0])


def _origin(incoming: Incoming) -> Json:
    speakers = dict.fromkeys(each.speaker or each.role for each in incoming.said if each.role == "assistant")
    tools = {speaker: incoming.own_tools.get(speaker, incoming.tools) for speaker in speakers}
    return {
        "flow": IMPORTED,
        "system_prompts": {speaker: incoming.own_systems.get(speaker, incoming.system) for speaker in speakers},
        "tools": {speaker: offered for speaker, offered in tools.items() if offered},
    } | {
        name: incoming.fields[name]
        for name in ("specified_task", "instructions_from", "input")
        if incoming.fields.get(name)
    }


def _task(incoming: Incoming) -> Task:
    fields, said = incoming.fields, incoming.said
    first = next((each.content for each in said if each.role == "user" and each.content.strip()), said[0].content)
    text = fields.get("task", "").strip() or first.strip()[:LONGEST_TASK] or "(no words)"
    return Task(text, fields.get("assistant_role", ""), fields.get("user_role", ""), incoming.columns)


def _steps(incoming: Incoming, origin: Json) -> list[Step]:
    *before, last = incoming.said
    if (lost := incoming.rejected) and before:
        # Stored as a rejected reply, so that an export pairs it with the chosen one.
        steps = given_steps([*before, lost, last], origin)
        steps[-2].role, steps[-2].reading = "", Reading(lost.content, "rejected")
        steps[-2].reply = Reply(lost.content, reasoning=lost.reasoning, cost=0)  # So that --decontaminate sees it.
    else:
        steps = given_steps(incoming.said, origin)
    clock = next((step.started for step in steps if step.started), time.time())
    for step in steps:
        step.started = step.started or clock
        clock = step.started + step.seconds
    if incoming.closing:
        steps.append(
            Step(len(steps) + 1, "say", "user", "", {}, started=clock, reading=Reading(incoming.closing, done=True))
        )
    return steps


def _record(name: str, task: Task, steps: list[Step], origin: Json, stop_reason: str | None) -> Record:
    return Record(
        id=name,
        task=task.text,
        assistant_role=task.assistant_role,
        user_role=task.user_role,
        stop_reason=stop_reason or IMPORTED,
        messages=[step.message for step in steps if step.role],
        cost=0,
        models={step.agent: step.model for step in steps if step.model},
        metadata=task.metadata,
        **{field: value for field, value in origin.items() if field in _RECORD_FIELDS},
    )
