"""Lines of `conversations.jsonl` that the database lacks, as in a folder that was copied without its log."""

import asyncio
import os
import re
from itertools import count
from pathlib import Path

from camel_rp.core.records import Record
from camel_rp.store import schema
from camel_rp.store.reader import RunReader

_OPENING = re.compile(rb'\{"schema_version":\d+,"id":"(\w+)"')
_TORN_BEFORE_ITS_ID = re.compile(rb'(\{("[\w":,]*)?)?')


async def count_strays(path: Path, reader: RunReader) -> int:
    """How many lines would be lost if the file were made again."""
    strays = 0
    if path.exists():
        with path.open("rb") as file:
            for line in file:
                strays += not _is_held(line.strip(b"\0\r\n\t "), reader)  # A power cut can leave zeros.
                await asyncio.sleep(0)  # So that Ctrl-C need not wait for a large run's file.
    return strays


def set_aside(path: Path, strays: int) -> str:
    """Keep the file under another name, and return what to tell the user. The caller holds the folder's lock."""
    names = (path.with_stem(f"{path.stem}.kept-{number}") for number in count(1))
    kept = path.rename(next(name for name in names if not os.path.lexists(name)))
    return (
        f"{path} had {strays:,} line(s) that {schema.DATABASE} lacks, so it is kept as {kept.name} and made again."
        " Exports leave those lines out, and their tasks may be paid for again. If this folder was copied without"
        f" {schema.LOG}, copy the whole original again, to a new folder, and continue there."
    )


def _is_held(line: bytes, reader: RunReader) -> bool:
    try:
        written = Record.model_validate_json(line)
    except ValueError:
        if opening := _OPENING.match(line):
            return reader.record(opening[1].decode()) is not None
        return bool(_TORN_BEFORE_ITS_ID.fullmatch(line))
    if not (stored := reader.record(written.id)):
        return False
    # Through JSON, since a line has its cost rounded.
    return written == Record.model_validate_json(stored.model_dump_json()) or _is_overtaken(written, stored, reader)


def _is_overtaken(written: Record, stored: Record, reader: RunReader) -> bool:
    """Whether the line is from before its conversation was reopened, and the journal has all that it says."""
    if _progress(written) == _progress(stored):
        has_moved_on = (written.stop_reason, written.error) != (stored.stop_reason, stored.error)
    else:
        has_moved_on = _progress(written) < _progress(stored)
    return has_moved_on and set(written.messages) <= {step.message for step in reader.steps(stored.id) if step.role}


def _progress(record: Record) -> tuple[int, int]:
    """How far a conversation has come. Usage counts superseded replies too, so this never falls."""
    return record.usage.calls + record.usage.cache_hits, len(record.messages)
