"""Which conversations go into an export, and why the others do not."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.records import Record
from camel_rp.dataset.export.dialogue import Dialogue
from camel_rp.dataset.export.formats import FORMATS
from camel_rp.dataset.export.options import ExportOptions
from camel_rp.dataset.export.spool import Spool
from camel_rp.store.reader import RunReader, Setup
from camel_rp.store.totals import Status

_WHOLE = ("task_done", "max_turns")


@dataclass(frozen=True)
class Source:
    setup: Setup
    status: Status
    filters: Json | None


@dataclass
class Selection:
    sources: list[Source] = field(default_factory=list)
    kept: Counter[str] = field(default_factory=Counter)
    """By stop reason."""
    left_out: Counter[str] = field(default_factory=Counter)


def select(folders: Sequence[Path], options: ExportOptions, spool: Spool) -> Selection:
    """Put the rows of the runs into the spool."""
    if not folders:
        raise UsageError("Name at least one run folder to export.")
    selection = Selection()
    for folder in {Path(folder).resolve(): Path(folder) for folder in folders}.values():
        with RunReader(folder) as reader:
            _read(reader, options, spool, selection)
    if not selection.kept:
        raise UsageError(_nothing_to_export(selection.left_out))
    return selection


def tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in Counter(counts).most_common())


def _read(reader: RunReader, options: ExportOptions, spool: Spool, selection: Selection) -> None:
    source = Source(reader.setup(), reader.status(), reader.meta("curation"))
    selection.sources.append(source)
    if (unfinished := source.status.total - source.status.done - source.status.failed) > 0:
        selection.left_out["unfinished"] += unfinished
    for record, steps in reader.traces():
        if reason := _objection(record, reader, options):
            selection.left_out[reason] += 1
        elif not (dialogue := Dialogue(record, steps, options)).turns:
            selection.left_out["no_answer"] += 1
        elif not (rows := list(FORMATS[options.format](dialogue))):
            selection.left_out["no_pair"] += 1
        else:
            selection.kept[record.stop_reason] += 1
            for row in rows:
                spool.add(record.task, row)


def _objection(record: Record, reader: RunReader, options: ExportOptions) -> str:
    if record.parent and not options.include_forks:
        return "fork"
    if record.stop_reason == "error" or not (record.stop_reason in _WHOLE or options.include_stopped):
        return record.stop_reason
    reasons = reader.rejections(record.id)
    return f"curated: {reasons[0]}" if reasons else ""


def _nothing_to_export(left_out: Counter[str]) -> str:
    remedies = {
        "unfinished": "Run the generate command again to finish the run.",
        "error": "Run the generate command again to retry the errors.",
        "fork": "--include-forks adds forks.",
        "curated": "Curate again with looser filters.",
        "no_answer": "See what went wrong with camel-rp show.",
        "no_pair": "Pairs come from a critic's picks and from repaired turns: generate with a critic.",
    }
    stopped = "--include-stopped adds the good turns of conversations that were stopped."
    advice = dict.fromkeys(remedies.get(reason.partition(":")[0], stopped) for reason in left_out)
    return " ".join([f"Nothing to export. Left out: {tally(left_out) or 'none; the run is empty'}.", *advice])
