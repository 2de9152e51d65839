"""Telling a reply's own words from the code and quotations inside it.

A mask has the length of its text, so a position found in one holds in the other.
"""

import re
from collections.abc import Mapping

HIDDEN = "\ufffc"
"""What a mask has in place of each character of code or quotation."""

# Models also open a fence right after a label or a bullet, which Markdown does not provide for.
_FENCE_OPENING = re.compile(
    r"(?:^[ \t]*+(?:(?:[-*+]|\d{1,3}[.)]) )?|[:：>][*_]{0,3}[ \t]*+)"
    r"(?P<fence>`{3,}+(?=[^`\n]*+$)|~{3,}+(?=[^~\n]*+$))",
    re.MULTILINE,
)
_FENCE_CLOSING = re.compile(
    r"^[ \t>]*+(?P<fence>`{3,}+|~{3,}+)(?=[ \t\r]*+$|[ \t]++[A-Z]|[ \t]*+<)",
    re.MULTILINE,
)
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
    while opening := _FENCE_OPENING.search(text, position):
        start, end = opening.start("fence"), _fence_end(text, opening) or len(text)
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


def open_fence(text: str) -> str:
    """The fence that would close a block of code which the text leaves open."""
    if "`" not in text and "~" not in text:
        return ""
    position = 0
    while opening := _FENCE_OPENING.search(text, position):
        if not (position := _fence_end(text, opening)):
            return opening["fence"]
    return ""


def count_fences(text: str) -> int:
    return len(_FENCE_OPENING.findall(text))


def _fence_end(text: str, opening: re.Match[str]) -> int:
    """0 if it is never closed."""
    for closing in _FENCE_CLOSING.finditer(text, opening.end()):
        if closing["fence"].startswith(opening["fence"]):
            return closing.end()
    return 0


def _hide(match: re.Match[str]) -> str:
    return HIDDEN * len(match[0])


def printable(text: str) -> str:
    """Safe for a terminal: control characters and overrides of direction are shown, not obeyed."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def storable(text: str) -> str:
    """With surrogate pairs joined, and U+FFFD for each lone surrogate, which neither JSON nor SQLite takes."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def fenced(text: str, language: str = "") -> str:
    """As a code block that no fence within it can end."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"


def labelled(lines: Mapping[str, object], width: int) -> str:
    """A line for each value that is not empty, behind its name."""
    return "\n".join(f"{name + ':':<{width}}{value}" for name, value in lines.items() if value)
