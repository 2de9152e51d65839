"""Excel workbooks."""

import datetime
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import Any, BinaryIO

from camel_rp.core.errors import UsageError
from camel_rp.sources.taskfile.origin import ARRAY_END, Origin, RawRows, describe
from camel_rp.sources.taskfile.tables import HEAD_ROWS, Cells, find_header, named_rows

_MAX_UNPACKED_BYTES = 1_000_000_000


def workbook_rows(stream: BinaryIO, keys: Sequence[str], origin: Origin) -> RawRows:
    """Read the first visible sheet that has one of the `keys`, or else the first with any cells.

    An import reads every such sheet.
    """
    try:
        with closing(_open(stream, origin)) as book:
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            headers = {sheet: find_header(list(islice(_cells(sheet), HEAD_ROWS)), keys) for sheet in sheets}
            first = max(sheets, key=lambda sheet: (headers[sheet].has_key, headers[sheet].width > 0))
            for sheet in (sheet for sheet in sheets if sheet is first or headers[sheet].has_key):
                if sheet is not first and not origin.reads_on:
                    origin.say(f"{origin.place(None)}: read the sheet {first.title!r}, and not {sheet.title!r}.")
                    continue
                yield from named_rows(islice(enumerate(_cells(sheet), 1), headers[sheet].position, None), keys, origin)
                if origin.reads_on:
                    yield 0, ARRAY_END
    except UsageError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        problem = f"cannot be read as a workbook ({describe(error)}). Save it again as .xlsx or CSV."
        raise origin.fault(problem) from None


def _open(stream: BinaryIO, origin: Origin) -> Any:
    import openpyxl

    with zipfile.ZipFile(stream) as archive:
        if sum(part.file_size for part in archive.infolist()) > _MAX_UNPACKED_BYTES:
            raise origin.fault(f"unpacks to over the limit of {_MAX_UNPACKED_BYTES:,} bytes. Save it as CSV.")
    with warnings.catch_warnings(action="ignore"):  # openpyxl warns about styles, which are not read.
        return openpyxl.load_workbook(stream, read_only=True, data_only=True)


def _cells(sheet: Any) -> Iterator[Cells]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some programs declare a smaller sheet than they write.
    for row in sheet.iter_rows(values_only=True):
        yield [unescape(cell) if isinstance(cell, str) else _without_midnight(cell) for cell in row]


def _without_midnight(cell: Any) -> Any:
    is_date = isinstance(cell, datetime.datetime) and cell.time() == datetime.time.min
    return cell.date() if is_date else cell
