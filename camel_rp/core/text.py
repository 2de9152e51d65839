"""Telling a reply's own words from the code, quotations and reasoning inside it.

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
    r"^[ \t>]*+(?P<fence>`{3,}+|~{3,}+)(?=[ \t\r]*+$|[ \t]++[A-Z<])",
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
_THINK_TAG = re.compile(r"<(/?)(?:think|thinking)>", re.IGNORECASE)
_ENDS_THOUGHT = re.compile(r"[ \t]*+(?:[\r\n]|\Z)|[\s*#]*+\w{1,20}\**[:：]|\s*+<[A-Z_]{1,20}>")
_LABEL = re.compile(r"\*{0,2}\w{1,20}[:：]\*{0,2} ?")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SPACE = re.compile(r"\s*")


def mask_code(text: str) -> str:
    """Hide fenced and inline code. A fence that is never closed runs to the end."""
    if "`" not in text and "~" not in text:
        return text
    parts, position = [], 0
    while opening := _FENCE_OPENING.search(text, position):
        start, end = opening.start("fence"), _fence_end(text, opening)
        parts += [_INLINE_CODE.sub(_hide, text[position:start]), HIDDEN * (end - start)]
        position = end
    return "".join(parts) + _INLINE_CODE.sub(_hide, text[position:])


def mask_literals(text: str) -> str:
    """Hide all that the speaker shows without saying it: code, quotations and block quotes."""
    masked = mask_code(text)
    if any(mark in masked for mark in "\"'>“‘«「„"):
        return _QUOTATION.sub(_hide, masked)
    return masked


def trim(text: str) -> str:
    """Strip the ends, but keep the indent of a first line that is code."""
    stripped = text.lstrip()
    indent = text[: len(text) - len(stripped)].rpartition("\n")[2]
    if (len(indent) >= 2 and not indent.strip(" \t")) or indent == "\t":
        stripped = indent + stripped
    return stripped.rstrip()


def split_reasoning(text: str) -> tuple[str, str]:
    """Part a reply into (reasoning, answer). A reply with no reasoning comes back untouched."""
    if "<" not in text or not _THINK_TAG.search(text):
        return "", text
    thoughts, rest = _leading_thoughts(text)
    later, answer = _later_thoughts(rest, may_be_unopened=not thoughts)
    if not thoughts and not later:
        return "", text
    return "\n\n".join(filter(None, map(str.strip, thoughts + later))), trim(answer)


def _leading_thoughts(text: str) -> tuple[list[str], str]:
    # No mask here: reasoning often leaves a fence or a quotation open.
    thoughts, position = [], 0
    while (opening := _THINK_TAG.match(text, _skip_space(text, position))) and not opening[1]:
        closings = (tag for tag in _THINK_TAG.finditer(text, opening.end()) if tag[1])
        closing = next((tag for tag in closings if not _is_backticked(text, tag)), None)
        thoughts.append(text[opening.end() : closing.start() if closing else None])
        position = closing.end() if closing else len(text)
    return thoughts, text[position:]


def _later_thoughts(text: str, *, may_be_unopened: bool) -> tuple[list[str], str]:
    thoughts: list[str] = []
    answer, position, opening = [], 0, None
    for index, tag in enumerate(_THINK_TAG.finditer(mask_literals(text))):
        if not tag[1]:
            opening = opening or (tag if _opens_thought(text, tag) else None)
        elif opening:
            answer.append(text[position : opening.start()])
            thoughts.append(text[opening.end() : tag.start()])
            position, opening = tag.end(), None
        elif may_be_unopened and index == 0 and _closes_unopened(text, tag):
            # Some chat templates put the opening tag in the prompt.
            thoughts.append(text[: tag.start()])
            position = tag.end()
    return thoughts, "".join(answer) + text[position:]


def _opens_thought(text: str, tag: re.Match[str]) -> bool:
    if text[tag.start() - 1 : tag.start()] in ("", "\n"):
        return True
    return bool(_LABEL.fullmatch(text, 0, tag.start())) and not text.startswith(" ", tag.end())


def _closes_unopened(text: str, tag: re.Match[str]) -> bool:
    before = text[: tag.start()]
    if before[-1:] in ("", "\n") or before.rstrip(" ").endswith((".", "!", "?", "。")):
        return True
    return not before.endswith(" ") and bool(_ENDS_THOUGHT.match(text, tag.end()))


def _is_backticked(text: str, tag: re.Match[str]) -> bool:
    return text[tag.start() - 1] == "`" == text[tag.end() : tag.end() + 1]


def _fence_end(text: str, opening: re.Match[str]) -> int:
    for closing in _FENCE_CLOSING.finditer(text, opening.end()):
        if closing["fence"].startswith(opening["fence"]):
            return closing.end()
    return len(text)


def _skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _hide(match: re.Match[str]) -> str:
    return HIDDEN * len(match[0])


def printable(text: str) -> str:
    """Safe for a terminal: control characters and overrides of direction are shown, not obeyed."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def storable(text: str) -> str:
    """With `?` for each lone surrogate, which neither JSON nor SQLite takes."""
    return text.encode(errors="replace").decode()


def fenced(text: str, language: str = "") -> str:
    """As a code block that no fence within it can end."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"


def labelled(lines: Mapping[str, object], width: int) -> str:
    """A line for each value that is not empty, behind its name."""
    return "\n".join(f"{name + ':':<{width}}{value}" for name, value in lines.items() if value)
