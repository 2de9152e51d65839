"""Fenced blocks of code: finding, closing, adding and taking off their fences."""

import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

MARK = r"(?:`{3,}+|~{3,}+)"
TAGGED = rf"{MARK}[\w-]*+"
"""For other patterns: a fence, and one with the language that may follow it."""

_LINE = re.compile(rf"^(?P<lead>[^`~\n]*+)(?P<fence>{MARK})[ \t]*+(?P<info>[^`\n]*+)$", re.MULTILINE)
_TAG = re.compile(r"[\w+#-]*")
# Models also open a fence right after a label or a bullet, which Markdown does not provide for.
_OPENING = re.compile(
    r"(?:^[ \t]*+(?:(?:[-*+]|\d{1,3}[.)]) )?|[:：>][*_]{0,3}[ \t]*+)"
    r"(?P<fence>`{3,}+(?=[^`\n]*+$)|~{3,}+(?=[^~\n]*+$))",
    re.MULTILINE,
)
_CLOSING = re.compile(rf"^[ \t>]*+(?P<fence>{MARK})(?=[ \t\r]*+$|[ \t]++[A-Z]|[ \t]*+<)", re.MULTILINE)
_WHOLE = re.compile(rf"(?P<fence>{MARK})\w*\n(?P<code>.*)\n(?P=fence)\s*", re.DOTALL)


class Block(NamedTuple):
    heading: str
    """The words before its fence, or else the line above."""
    tag: str
    code: str


def fence_line(line: str) -> re.Match[str] | None:
    """With the `lead` before its `fence`, and the `info` behind it."""
    return _LINE.fullmatch(line)


def fence_lines(text: str) -> list[re.Match[str]]:
    """Those that Markdown takes for fences, whether they open a block or close one."""
    return [line for line in _LINE.finditer(text) if line["lead"] in ("", " ", "  ", "   ")]


def blocks(text: str) -> Iterator[Block]:
    """Unlike Markdown, it lets a fence open after other words."""
    lines, heading = iter(text.replace("\r\n", "\n").split("\n")), ""
    for line in lines:
        if not (opening := fence_line(line)):
            heading = line.strip() or heading
            continue
        body = []
        for inner in lines:
            is_in_line = len(inner) - len(inner.lstrip()) < len(opening["lead"]) + 4  # Not one in a docstring.
            if is_in_line and inner.lstrip().startswith(opening["fence"]):
                break
            body.append(inner)
        tag = next(_TAG.finditer(opening["info"]))[0].lower()
        yield Block(opening["lead"].strip() or heading, tag, textwrap.dedent("\n".join(body)))
        heading = ""


def spans(text: str) -> Iterator[tuple[int, int, str]]:
    """Where each block starts and ends, and its fence if it is never closed."""
    position = 0
    while opening := _OPENING.search(text, position):
        fence = opening["fence"]
        closings = (each for each in _CLOSING.finditer(text, opening.end()) if each["fence"].startswith(fence))
        if not (closing := next(closings, None)):
            yield opening.start("fence"), len(text), fence
            return
        position = closing.end()
        yield opening.start("fence"), position, ""


def open_fence(text: str) -> str:
    """The fence that would close a block which the text leaves open."""
    return next((fence for _, _, fence in spans(text) if fence), "") if "```" in text or "~~~" in text else ""


def count_fences(text: str) -> int:
    return len(_OPENING.findall(text))


def with_closed_fence(text: str) -> str:
    """It only adds. Where the fences pair up, as when one block shows another, none counts as open."""
    if not open_fence(text) or count_fences(text) % 2 == 0:
        return text
    *_, (start, _, fence) = spans(text)
    if "\n" not in text[start:].rstrip():
        return text
    lead = text[:start].rpartition("\n")[2]
    # Inside a list item, a fence at the margin would open another block.
    indent = "" if any(map(str.isalpha, lead)) else " " * len(lead)
    return f"{text.rstrip()}\n{indent}{fence}"


def fenced(text: str, language: str = "") -> str:
    """As a code block that no fence within it can end."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"


def unfenced(text: str) -> str:
    """The code, if the whole text is one block, and otherwise the text."""
    return whole["code"] if (whole := _WHOLE.fullmatch(text)) else text
