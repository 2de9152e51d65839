"""Writing an export, or making its rows in memory."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from camel_rp.core.errors import UsageError
from camel_rp.core.settings.validation import checked
from camel_rp.export.destination import Destination, is_jsonl
from camel_rp.export.formats import LLAMA_FACTORY, MEDIA_TAGS, PER_TURN
from camel_rp.export.options import ExportOptions
from camel_rp.export.report import ExportReport
from camel_rp.export.row_buffer import RowBuffer
from camel_rp.export.selection import select
from camel_rp.export.staging import Staging
from camel_rp.sources.files import expanded
from camel_rp.text.strings import storable

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict


def export(folders: Sequence[Path], out: Path, **options: Any) -> ExportReport:
    """Write the conversations of some runs to a folder or a `.jsonl` file."""
    try:
        out = expanded(out)
        chosen = _options_for(out, options)
        report = _write(folders, Destination(out), chosen)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UsageError(f"Cannot export to {out}: {cause}. Mend that, or choose another --out.") from None
    if not chosen["push"]:
        return report
    from camel_rp.export.hub import upload

    names = [file.relative_to(out).as_posix() for file in report.files]
    return replace(report, url=upload(out, names, chosen["push"], public=chosen["public"]))


def to_dataset(folders: Sequence[Path], **options: Any) -> "Dataset | DatasetDict":
    """The rows of an export, in memory. With `test_size`, a dataset for each of `train` and `test`."""
    import pyarrow as pa
    from datasets import Dataset, DatasetDict

    from camel_rp.export.tables import features_of, tables

    chosen = _checked(options)
    if chosen["push"] or chosen["license"]:
        raise UsageError("to_dataset writes no card and uploads nothing. Use export for license and push.")
    with TemporaryDirectory() as workspace, closing(_buffer_in(Path(workspace), chosen)) as buffer:
        select(folders, chosen, buffer)
        features = features_of(buffer.fullest)
        splits = {split: Dataset(pa.concat_tables(tables(buffer.rows(split), features))) for split in buffer.split()}
    return DatasetDict(splits) if chosen["test_size"] else splits["train"]


def _buffer_in(workspace: Path, options: ExportOptions) -> RowBuffer:
    return RowBuffer(workspace / "rows", options["test_size"], options["seed"])


def _checked(given: dict[str, Any]) -> ExportOptions:
    options = checked(ExportOptions, given)
    if options["public"] and not options["push"]:
        raise UsageError("--public applies to an upload. Add --push REPO.")
    if options["per_turn"] and options["format"] not in PER_TURN:
        raise UsageError(f"The {options['format']} format has no --per-turn. Choose one of: {', '.join(PER_TURN)}.")
    if storable(text := str(options["system"] or "") + options["speaker"]) != text:
        raise UsageError("The system message or the speaker is not valid UTF-8. Check the terminal's encoding.")
    return options


def _options_for(out: Path, given: dict[str, Any]) -> ExportOptions:
    options = _checked({"format": "messages" if is_jsonl(out) else "hf"} | given)
    if is_jsonl(out) and options["format"] == "hf":
        raise UsageError("The hf format is a folder. Give --out a folder, or use --format messages.")
    if is_jsonl(out) and (options["push"] or options["license"]):
        raise UsageError("--push and --license need a card, which only a folder has. Give --out a folder.")
    if options["push"]:
        from camel_rp.export.hub import check_upload

        check_upload(options["push"])
    return options


def _write(folders: Sequence[Path], destination: Destination, options: ExportOptions) -> ExportReport:
    with destination.workspace() as workspace, closing(_buffer_in(workspace, options)) as buffer:
        selection = select(folders, options, buffer)
        rows = buffer.split()
        with_media_tags = buffer.count_holding(MEDIA_TAGS) if options["format"] in LLAMA_FACTORY else 0
        staging = Staging(workspace / "export", destination, options)
        staging.write(buffer, rows, selection)
        destination.install(staging.folder, staging.checksums())
    return ExportReport(
        files=[destination.folder / name for name in staging.names],
        rows=rows,
        conversations=selection.kept.total(),
        left_out=dict(selection.left_out),
        unregistered=staging.unregistered,
        uncurated=selection.uncurated,
        with_media_tags=with_media_tags,
        cut_short=selection.cut_short,
        unchecked_rest=selection.unchecked_rest,
        with_parallel_calls=buffer.with_parallel_calls,
        replaced=dict(selection.cleaning.replaced.most_common()) if options["redact"] else None,
        has_plain_config=staging.has_plain_config,
    )
