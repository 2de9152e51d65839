"""Telling the text formats apart, and reading delimited and plain text."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from camel_rp.sources.taskfile.json_rows import json_rows
from camel_rp.sources.taskfile.lines import whole_lines
from camel_rp.sources.taskfile.origin import MAX_ROW_CHARS, TOO_LONG, Origin, RawRows
from camel_rp.sources.taskfile.tables import HEAD_ROWS, Header, find_header, named_rows
from camel_rp.text.fences import TAGGED

_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_TABLE_SUFFIXES = {".csv", ".tsv", ".tab"}
_ONE_COLUMN = "\0"  # No text holds it, so a lone column may have commas without quotes.
_SEPARATORS = (_ONE_COLUMN, ",", "\t", ";", "|")
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\n])"?[,;\s]*', re.IGNORECASE)
_FENCE = re.compile(rf"{TAGGED}\s*")  # Left around a list that was copied from a chat.
_OPENS_JSON = re.compile(rf"\s*+(?:{TAGGED}\s*+)?" + r'(?:(?:\[\s*+)?\{\s*+["}]|\[\s*+(?:"|\]\s*+\Z))')
_BARE_HEADER = re.compile(r'\s*+[,;\t]?"?\w++"?(?:[,;\t]"?\w++"?)++\n', re.ASCII)


def text_rows(pieces: Iterator[str], suffix: str, keys: Sequence[str], origin: Origin) -> RawRows:
    """Where the suffix does not settle the format, as on standard input, the first lines do."""
    head = list(islice(pieces, HEAD_ROWS))
    pieces, opening = chain(head, pieces), "".join(head)
    if suffix in _JSON_SUFFIXES or (suffix not in _TABLE_SUFFIXES and _OPENS_JSON.match(opening)):
        return json_rows(pieces, origin)
    lines = whole_lines(pieces, origin)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARS))
    declared = _SEPARATOR_LINE.fullmatch(head[0]) if head else None
    skipped = 1 if declared else 0
    separator, header = _best_reading(head[skipped:], [declared[1]] if declared else _SEPARATORS, keys)
    names_key = header.has_key and (header.width > 1 or not "".join(head[: header.position]).strip())
    if suffix in _TABLE_SUFFIXES or declared or names_key or _BARE_HEADER.match(opening):
        skipped += header.position
        # An imported cell may begin with a space of its own, unless the header shows that spaces are padding.
        is_padded = not origin.reads_on or f"{separator} " in "".join(head[skipped : skipped + 1])
        records = _records(islice(lines, skipped, None), separator, skipped, origin, is_padded=is_padded)
        return named_rows(records, keys, origin)
    return ((number, line) for number, line in enumerate(lines, 1) if not _FENCE.fullmatch(line))


def _best_reading(head: list[str], separators: Iterable[str], keys: Sequence[str]) -> tuple[str, Header]:
    best = max(separators, key=lambda separator: _fit(_head_cells(head, separator), keys))
    return best, find_header(_head_cells(head, best), keys)


def _fit(rows: list[list[str]], keys: Sequence[str]) -> tuple[bool, int, int]:
    header = find_header(rows, keys)
    table = rows[header.position :] if header.width > 1 else []
    return header.has_key, sum(len(row) == len(table[0]) for row in table), header.width


def _head_cells(head: list[str], separator: str) -> list[list[str]]:
    """One entry a line, so that a position counts lines even where a record spans several."""
    rows: list[list[str]] = []
    reader = csv.reader(head, delimiter=separator, skipinitialspace=separator != " ")
    with suppress(csv.Error):  # The full reading reports it, with its line.
        for cells in reader:
            rows += [cells] + [[]] * (reader.line_num - len(rows) - 1)
    return rows


def _records(lines: Iterable[str], separator: str, skipped: int, origin: Origin, *, is_padded: bool) -> RawRows:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=is_padded and separator != " ", strict=True)
    number = skipped + 1
    try:
        for cells in reader:
            if len(cells) != 1 or not _FENCE.fullmatch(cells[0]):
                yield number, cells
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        unpaired = 'a quote is not closed at the end of its cell. Quote the whole cell, with "" for each ".'
        raise origin.fault(TOO_LONG if "limit" in str(error) else unpaired, number) from None
