"""Telling a reply's own words from the code and quotations inside it, and making text safe to store and show.

A mask has the length of its text, so a position found in one holds in the other.
"""

import re
from collections.abc import Mapping, Sequence

from camel_rp.text.fences import spans

HIDDEN = "\ufffc"
"""What a mask has in place of each character of code or quotation."""

_INLINE_CODE = re.compile(r"(?<!`)(`{1,3})(?!`)(?:[^`\n]++|(?!\1)`){1,40}+\1(?!`)")
_QUOTATION = re.compile(
    r'"""(?s:.*?)"""'
    r'|"(?<![A-Za-z0-9]")(?=\S)[^"]*+(?<=\S)"'
    r"|'(?<!\w')(?=\S)[^'\n]*+'(?!\w)"
    r"|“[^“”]*+”|‘[^‘’\n]*+’|«[^«»]*+»|「[^「」]*+」|„[^„“”]*+[“”]"
    r"|>(?<![^\n]>)[^\n]*+"
)
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def mask_code(text: str) -> str:
    """Hide fenced and inline code. A fence that is never closed runs to the end."""
    if "`" not in text and "~" not in text:
        return text
    parts, position = [], 0
    for start, end, _ in spans(text):
        parts += [_INLINE_CODE.sub(_hide, text[position:start]), HIDDEN * (end - start)]
        position = end
    return "".join(parts) + _INLINE_CODE.sub(_hide, text[position:])


def mask_literals(text: str) -> str:
    """Hide all that the speaker shows without saying it: code, quotations and block quotes."""
    masked = mask_code(text)
    if any(map(masked.__contains__, "\"'>“‘«「„")):
        return _QUOTATION.sub(_hide, masked)
    return masked


def trim(text: str) -> str:
    """Strip the ends, but keep the indent of a first line that is code."""
    stripped = text.lstrip()
    indent = text[: len(text) - len(stripped)].rpartition("\n")[2]
    if (len(indent) >= 2 and not indent.strip(" \t")) or indent == "\t":
        stripped = indent + stripped
    return stripped.rstrip()


def _hide(match: re.Match[str]) -> str:
    return HIDDEN * len(match[0])


def printable(text: str) -> str:
    """Safe for a terminal: control characters and overrides of direction are shown, not obeyed."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def storable(text: str) -> str:
    """With surrogate pairs joined, and U+FFFD for each lone surrogate, which neither JSON nor SQLite takes."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def labelled(lines: Mapping[str, object], width: int) -> str:
    """A line for each value that is not empty, behind its name."""
    return "\n".join(f"{name + ':':<{width}}{value}" for name, value in lines.items() if value)


def in_columns(rows: Sequence[tuple[str, ...]]) -> list[str]:
    """A line for each row: a name, and its value on each of two sides."""
    widths = [max(len(row[column]) for row in rows) + 2 for column in (0, 1)]
    return [f"{name:<{widths[0]}}{first:<{widths[1]}}{second}" for name, first, second in rows]


def short_line(text: str, longest: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= longest else text[: longest - 3] + "..."
