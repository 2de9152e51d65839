"""Which conversations go into an export, and why the others do not."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.records import Record
from camel_rp.export.dialogue import Dialogue, JoiningPrompts, speakers_of
from camel_rp.export.formats import FORMATS, WORDS_ONLY
from camel_rp.export.options import ExportOptions
from camel_rp.export.row_buffer import RowBuffer
from camel_rp.flows.registry import BUILT_IN, maker_of
from camel_rp.flows.traits import ExportStyle
from camel_rp.store.reader import RunReader, Setup
from camel_rp.store.totals import Status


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
    speakers: set[str] = field(default_factory=set)
    needs_speaker: bool = False
    uncurated: int = 0
    """Conversations that ended after their run was last curated."""


def select(folders: Sequence[Path], options: ExportOptions, buffer: RowBuffer) -> Selection:
    """Put the rows of the runs into the buffer."""
    if not folders:
        raise UsageError("Name at least one run folder to export.")
    selection = Selection()
    for folder in {Path(folder).resolve(): Path(folder) for folder in folders}.values():
        with RunReader(folder) as reader:
            _read(reader, options, buffer, selection)
    _check_speaker(options["speaker"], selection)
    if not selection.kept:
        raise UsageError(_nothing_to_export(selection.left_out))
    return selection


def tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in Counter(counts).most_common())


def _read(reader: RunReader, options: ExportOptions, buffer: RowBuffer, selection: Selection) -> None:
    source = Source(reader.setup(), reader.status(), reader.meta("curation"))
    selection.sources.append(source)
    if (unfinished := source.status.total - source.status.done - source.status.failed) > 0:
        selection.left_out["unfinished"] += unfinished
    if source.filters:
        ended = source.status.done + source.status.failed
        selection.uncurated += max(ended - source.filters.get("conversations_curated", ended), 0)
    joining = JoiningPrompts(source.setup.prompts)
    own_style = ExportStyle(**reader.meta("export_style") or {})
    for record, steps in reader.traces():
        is_own_flow = record.flow == source.setup.flow and record.flow not in BUILT_IN
        style = own_style if is_own_flow else maker_of(record).export_style
        selection.speakers.update(speakers := speakers_of(record))
        if reason := _objection(record, reader, options):
            selection.left_out[reason] += 1
        elif len(speakers) > 1 and (style.sides == "team" or record.tools) and not options["speaker"]:
            selection.needs_speaker = True
        elif options["speaker"] and options["speaker"] not in speakers:
            selection.left_out["other_speakers"] += 1
        elif not (dialogue := Dialogue(record, steps, options, style, joining)).turns:
            selection.left_out["no_answer"] += 1
        elif options["format"] in WORDS_ONLY and any(turn.calls for turn in dialogue.turns):
            selection.left_out["tool_calls"] += 1
        elif not (rows := list(FORMATS[options["format"]](dialogue))):
            selection.left_out["no_pair"] += 1
        else:
            selection.kept[record.stop_reason] += 1
            for row in rows:
                buffer.add(record.task, row)


def _check_speaker(speaker: str, selection: Selection) -> None:
    names = ", ".join(sorted(selection.speakers))
    if selection.needs_speaker:
        raise UsageError(f"Several agents speak, and a row takes one's side. Add --speaker with one of: {names}.")
    if speaker and selection.speakers and speaker not in selection.speakers:
        raise UsageError(f"No agent named {speaker!r} answers in these conversations. Give --speaker one of: {names}.")


def _objection(record: Record, reader: RunReader, options: ExportOptions) -> str:
    if record.is_replay and not options["include_forks"]:
        return "fork"
    if record.stop_reason == "error" or not (record.completed or options["include_stopped"]):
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
        "other_speakers": "Choose another --speaker.",
        "tool_calls": "This format has no place for tool calls: choose hf, messages or sharegpt.",
        "no_pair": "Pairs come from a critic's picks and from repaired turns: generate with a critic.",
    }
    stopped = "--include-stopped adds the good turns of conversations that were stopped."
    advice = dict.fromkeys(remedies.get(reason.partition(":")[0], stopped) for reason in left_out)
    return " ".join([f"Nothing to export. Left out: {tally(left_out) or 'none; the run is empty'}.", *advice])
