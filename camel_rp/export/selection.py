"""Which conversations go into an export, and why the others do not."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.given import IMPORTED
from camel_rp.core.marks import FLAWED
from camel_rp.export.candidates import NEEDS_SPEAKER, Candidates
from camel_rp.export.cleaning import DROPPED, Cleaning
from camel_rp.export.dialogue import Dialogue, needs_every_step, speakers_of
from camel_rp.export.formats import rows_in
from camel_rp.export.options import ExportOptions
from camel_rp.export.row_buffer import RowBuffer
from camel_rp.export.sample_pairs import SamplePairs
from camel_rp.export.system_message import SystemMessage
from camel_rp.export.turn_rows import kto_of_failure
from camel_rp.flows.registry import GOES_ON
from camel_rp.store import samples
from camel_rp.store.reader import RunReader, Setup
from camel_rp.store.totals import Status


@dataclass(frozen=True)
class Source:
    setup: Setup
    status: Status
    filters: Json | None

    @property
    def is_imported(self) -> bool:
        """Whether real people may have said some of it."""
        return self.setup.flow in (IMPORTED, GOES_ON)


@dataclass
class Selection:
    cleaning: Cleaning
    sources: list[Source] = field(default_factory=list)
    kept: Counter[str] = field(default_factory=Counter)
    """By stop reason."""
    left_out: Counter[str] = field(default_factory=Counter)
    speakers: set[str] = field(default_factory=set)
    uncurated: int = 0
    """Conversations that ended after their run was last curated."""
    cut_short: int = 0
    """Exported conversations that end before a flawed answer."""
    unchecked_rest: bool = False
    """A flaw cut something from a run whose checks stop there, so another format would not keep it."""

    def keep(self, dialogue: Dialogue) -> None:
        self.kept[dialogue.record.stop_reason] += 1
        self.cut_short += dialogue.is_cut


def select(folders: Sequence[Path], options: ExportOptions, buffer: RowBuffer) -> Selection:
    """Put the rows of the runs into the buffer."""
    if not folders:
        raise UsageError("Name at least one run folder to export.")
    selection, system, sample_pairs = Selection(Cleaning(options)), SystemMessage(options), SamplePairs()
    for folder in {Path(folder).resolve(): Path(folder) for folder in folders}.values():
        with RunReader(folder) as reader:
            candidates = Candidates(reader, _add_source(reader, selection).setup, options, system)
            _add_rows(reader, candidates, options, sample_pairs, buffer, selection)
    _check_speaker(options["speaker"], selection)
    if not selection.kept:
        raise UsageError(_nothing_to_export(selection.left_out))
    system.check_columns()
    return selection


def tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in Counter(counts).most_common())


def _add_source(reader: RunReader, selection: Selection) -> Source:
    source = Source(reader.setup(), reader.status(), reader.meta("curation"))
    selection.sources.append(source)
    if (unfinished := source.status.total - source.status.done - source.status.failed) > 0:
        selection.left_out["unfinished"] += unfinished
    if source.filters:
        ended = source.status.done + source.status.failed
        selection.uncurated += max(ended - source.filters.get("conversations_curated", ended), 0)
    return source


def _add_rows(
    reader: RunReader,
    candidates: Candidates,
    options: ExportOptions,
    sample_pairs: SamplePairs,
    buffer: RowBuffer,
    selection: Selection,
) -> None:
    rows_of, is_paired = rows_in(options), options["format"] == "preference"
    failed = samples.failures(reader) if is_paired or options["format"] == "kto" else {}
    series = samples.series_columns(reader)
    clean = partial(selection.cleaning.rows, is_imported=selection.sources[-1].is_imported)
    has_rows: dict[str, bool] = {}  # Of those that passed, and only if there are failures to pair them with.
    for record, steps in reader.marked_traces(in_full=needs_every_step(options)):
        selection.speakers.update(speakers_of(record))
        selection.unchecked_rest |= candidates.reach.is_checked and bool(record.flaw)
        found, rows = candidates.admit(record, steps), []
        if isinstance(found, Dialogue):
            rows = list(rows_of(found))
            if failed and is_paired:
                has_rows[record.id] = bool(rows)
        elif record.id in failed and not is_paired and (failure := candidates.as_a_failure(record, steps)):
            rows = list(kto_of_failure(failure, failed[record.id]))
            found = failure if rows else found
        if rows and not (rows := clean(rows, record)):
            found = DROPPED
        if isinstance(found, str):
            selection.left_out[found] += 1
        elif rows:
            selection.keep(found)
        else:
            selection.left_out["no_pair" if is_paired else FLAWED if found.record.flaw else "no_answer"] += 1
        for row in rows:
            buffer.add(row, record, series)
    for parents in samples.tasks_with_failures(reader) if has_rows else ():
        for good, row in sample_pairs.of_task(parents, has_rows, failed, candidates.read):
            record = good.record
            if not (cleaned := clean([row], record)):
                continue
            buffer.add(cleaned[0], record, series)
            if not has_rows[record.id]:
                has_rows[record.id] = True
                selection.keep(good)
                selection.left_out -= Counter(no_pair=1)


def _check_speaker(speaker: str, selection: Selection) -> None:
    names = ", ".join(sorted(selection.speakers))
    if NEEDS_SPEAKER in selection.left_out:
        raise UsageError(f"Several agents speak, and a row takes one's side. Add --speaker with one of: {names}.")
    if speaker and selection.speakers and speaker not in selection.speakers:
        raise UsageError(f"No agent named {speaker!r} answers in these conversations. Give --speaker one of: {names}.")


def _nothing_to_export(left_out: Counter[str]) -> str:
    remedies = {
        "unfinished": "Run the generate command again to finish the run.",
        "error": "Run the generate command again to retry the errors.",
        "fork": "--include-forks adds forks.",
        "curated": "Curate again with looser filters.",
        "curated: tests": "To take projects whose tests failed, run: camel-rp curate DIR --tests passed,failed",
        "no_answer": "See what went wrong with camel-rp show.",
        FLAWED: (
            "An answer that is marked as bad is no training target, and these have no turn before it."
            " --format openai, --format kto and --per-turn keep the turns after it, unless the run has checks."
        ),
        "other_speakers": "Choose another --speaker.",
        "tool_calls": "This format has no place for tool calls: choose hf, messages, openai or sharegpt.",
        "no_pair": (
            "Pairs come from a critic's picks, from repaired turns, and from samples of one task of which one passed"
            " a check and one failed. Generate with a critic, or with --samples and a check:"
            " generate --first-message task gives the samples one prompt."
        ),
        DROPPED: "The function of --map returned None for every row. Have it return the rows to keep.",
        "not_best": "Leave out --best-of-samples.",
    }
    stopped = "--include-stopped adds the good turns of conversations that were stopped."
    advice = dict.fromkeys(
        remedies.get(reason) or remedies.get(reason.partition(":")[0], stopped) for reason in left_out
    )
    return " ".join([f"Nothing to export. Left out: {tally(left_out) or 'none; the run is empty'}.", *advice])
