"""Text out of bytes, a bounded amount at a time."""

import io
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from camel_rp.sources.taskfile.origin import MAX_ROW_CHARS, TOO_LONG, Origin

_PIECE_CHARS = 65_536
_NAME_THE_ENCODING = "name its encoding, as in --encoding cp1252 or --encoding utf-16."


def decode(stream: BinaryIO, encoding: str, origin: Origin) -> Iterator[str]:
    """Yield lines that end in LF. A long line comes in pieces: a JSON array may be all on one."""
    try:
        text = io.TextIOWrapper(stream, encoding)
    except (LookupError, ValueError):
        raise origin.fault(f"there is no encoding {encoding!r}; {_NAME_THE_ENCODING}") from None
    number, starts_line = 1, True
    try:
        while piece := text.readline(_PIECE_CHARS):
            if "\0" in piece:
                problem = f"this is binary data, not {encoding.upper()} text. If it is text, "
                raise origin.fault(problem + _NAME_THE_ENCODING, number)
            # Files that were joined have a byte-order mark at the start of each part.
            yield piece.lstrip("\ufeff") if starts_line else piece
            starts_line = piece[-1] == "\n"
            number += starts_line
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            number += error.object.count(b"\n", 0, error.start)
        problem = f"this is not {encoding.upper()} text. Save it as UTF-8, or "
        raise origin.fault(problem + _NAME_THE_ENCODING, number) from None
    finally:
        if not stream.closed:
            text.detach()  # The stream is the caller's to close.


def whole_lines(pieces: Iterable[str], origin: Origin) -> Iterator[str]:
    number, line = 1, ""
    for piece in pieces:
        line += piece
        if len(line) > MAX_ROW_CHARS:
            raise origin.fault(TOO_LONG, number)
        if line.endswith("\n"):
            yield line
            number, line = number + 1, ""
    if line:
        yield line
