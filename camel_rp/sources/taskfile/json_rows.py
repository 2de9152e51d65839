"""JSON Lines, a JSON array and indented objects: each is a series of values, read one at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any

from camel_rp.sources.taskfile.origin import MAX_ROW_CHARS, TOO_DEEP, TOO_LONG, Origin, RawRows

_BETWEEN_VALUES = re.compile(r"(?:[\s,]++|```\w*+)*+")
# Unlike orjson, this keeps long integers exact and takes the NaN that Python programs write.
_decode_value = json.JSONDecoder().raw_decode


def json_rows(pieces: Iterator[str], origin: Origin) -> RawRows:
    cursor = _Cursor(pieces, origin)
    in_array = cursor.take("[")
    while cursor.skip_to_value():
        if in_array and cursor.take("]"):
            in_array = cursor.take("[")
        else:
            yield cursor.line, cursor.read_value()
    if in_array:
        raise origin.fault("the array has no closing ]. Check that the file is whole.", cursor.line)


class _Cursor:
    def __init__(self, pieces: Iterator[str], origin: Origin) -> None:
        self._pieces, self._origin = pieces, origin
        self._text, self._position = "", 0
        self.line = 1

    def skip_to_value(self) -> bool:
        while gap := _BETWEEN_VALUES.match(self._text, self._position):
            self._advance(gap.end())
            if self._position < len(self._text):
                return True
            if not self._read_more():
                break
        return False

    def take(self, bracket: str) -> bool:
        found = self.skip_to_value() and self._text[self._position] == bracket
        self._position += found
        return found

    def read_value(self) -> Any:
        while True:
            try:
                value, end = _decode_value(self._text, self._position)
            except json.JSONDecodeError as error:
                self._read_on_after(error)
            except RecursionError:
                raise self._origin.fault(TOO_DEEP, self.line) from None
            except ValueError:
                raise self._origin.fault("a number is too long. Put it in quotes.", self.line) from None
            else:
                if end - self._position > MAX_ROW_CHARS:
                    raise self._origin.fault(TOO_LONG, self.line)
                self._advance(end)
                return value

    def _read_on_after(self, error: json.JSONDecodeError) -> None:
        # No token spans lines, so reading more helps only if the error is on the last, unfinished line.
        if self._text.find("\n", error.pos) < 0:
            if len(self._text) - self._position > MAX_ROW_CHARS:
                raise self._origin.fault(TOO_LONG, self.line) from None
            if self._read_more():
                return
        line = self.line + self._text.count("\n", self._position, error.pos)
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        cause += f" on line {line}" if line > self.line else ""
        problem = f'not valid JSON ({cause}). A row looks like {{"task": "Write a poem"}}.'
        raise self._origin.fault(problem, self.line) from None

    def _advance(self, position: int) -> None:
        self.line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        """Double what is held, so that parsing a long value again and again stays linear."""
        parts = [self._text[self._position :]]
        wanted = max(len(parts[0]), 4096)
        while wanted > 0 and (piece := next(self._pieces, None)) is not None:
            parts.append(piece)
            wanted -= len(piece)
        if len(parts) == 1:
            return False
        self._text, self._position = "".join(parts), 0
        return True
