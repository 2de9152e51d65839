"""JSON Lines, a JSON array and indented objects: each is a series of values, read one at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any

from camel_rp.sources.taskfile.origin import ARRAY_END, MAX_ROW_CHARS, TOO_DEEP, TOO_LONG, Origin, RawRows, Unreadable
from camel_rp.text.fences import TAGGED

_REST_IS_LOST = " The rest of its array is lost."
_DEEPEST_INDENT = 64
_BETWEEN_VALUES = re.compile(rf"(?:[\s,]++|{TAGGED})*+")
# Unlike orjson, this keeps long integers exact and takes the NaN that Python programs write.
_decode_value = json.JSONDecoder().raw_decode


def json_rows(pieces: Iterator[str], origin: Origin) -> RawRows:
    cursor = _Cursor(pieces, "" if origin.reads_on else ' A row looks like {"task": "Write a poem"}.')
    in_array = cursor.take("[")
    array_line = cursor.line
    while cursor.skip_to_value():
        if in_array and cursor.take("]"):
            if origin.reads_on:
                yield array_line, ARRAY_END
            in_array, array_line = cursor.take("["), cursor.line
            continue
        line, indent = cursor.line, cursor.indent
        try:
            yield line, cursor.read_value()
        except Unreadable as fault:
            is_array_lost = in_array and line == array_line
            yield line, origin.unreadable(f"{fault}{_REST_IS_LOST * (is_array_lost and origin.reads_on)}", line)
            has_more = cursor.skip_to_next_row(indent)
            if is_array_lost or not has_more:
                yield line, ARRAY_END
                in_array = False
            if not in_array:
                in_array, array_line = cursor.take("["), cursor.line
    if in_array:
        yield cursor.line, origin.unreadable("the array has no closing ]. Check that the file is whole.", cursor.line)


class _Cursor:
    def __init__(self, pieces: Iterator[str], example: str) -> None:
        self._pieces, self._example = pieces, example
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

    @property
    def indent(self) -> str:
        before = self._text[max(self._position - _DEEPEST_INDENT, 0) : self._position].rpartition("\n")[2]
        return before if before.isspace() else ""

    def skip_to_next_row(self, indent: str) -> bool:
        """Past a broken value, to the next line that begins something at the same depth."""
        start = re.compile(rf"\n{indent}[^\s\]}}]")
        while not (found := start.search(self._text, self._position)):
            self._advance(max(len(self._text) - len(indent) - 1, self._position))
            if not self._read_more():
                self._advance(len(self._text))
                return False
        self._advance(found.end() - 1)
        return True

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
                raise Unreadable(TOO_DEEP) from None
            except ValueError:
                raise Unreadable("a number is too long. Put it in quotes.") from None
            else:
                if end - self._position > MAX_ROW_CHARS:
                    raise Unreadable(TOO_LONG)
                self._advance(end)
                return value

    def _read_on_after(self, error: json.JSONDecodeError) -> None:
        # No token spans lines, so reading more helps only if the error is on the last, unfinished line.
        if self._text.find("\n", error.pos) < 0:
            if len(self._text) - self._position > MAX_ROW_CHARS:
                raise Unreadable(TOO_LONG) from None
            if self._read_more():
                return
        line = self.line + self._text.count("\n", self._position, error.pos)
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        cause += f" on line {line}" if line > self.line else ""
        raise Unreadable(f"not valid JSON ({cause}).{self._example}") from None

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
