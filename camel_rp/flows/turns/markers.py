"""Finding the protocol's markers and its done token, however a model formats them.

Every `masked` argument comes from `mask_literals`, so nothing is found in code or quotations.
"""

import re
from typing import NamedTuple

_LABEL = (
    r"(?P<heading>#{1,6} ?)?(?P<outer>[*_]{1,3})?(?P<bullet>(?:\d{1,3}[.)]|[-*•]) {1,3})?"
    r"(?P<inner>[*_]{1,3})?(?:(?:next|new|first|final) (?=instruction))?"
    r"(?P<name>instruction|input|solution)(?P<number> ?#?\d{1,3})?(?P<shut>[*_]{1,3})?"
    r"(?:(?P<colon> ?[:：])|(?=[ \t]*+(?:\r?\n|\Z)))"
)
_MARKER = re.compile(_LABEL, re.IGNORECASE)
_MARKER_LINE = re.compile(r"\n {0,3}" + _LABEL, re.IGNORECASE)
_MARKER_AFTER_SENTENCE = re.compile(r"[.!?:。！？][ \t]{0,3}(?=\*{0,2}(?:Instruction|Input|Solution)\**[:：])")

DONE_TOKEN = re.compile(
    r"\*{0,2}(?:(?i:\\?</?[ ]?(?:CAMEL\\?_)?TASK(?:\\?_| )DONE[ ]?/?\\?>)"
    r"|\[(?:CAMEL_)?TASK_DONE\]|(?<![\w<\[{$.])(?:CAMEL\\?_)?TASK\\?_DONE(?![\w>]))\*{0,2}"
)
_CLOSING = re.compile(
    r"(?:^|\n|(?<=[.!?。！？)`\ufffc])|(?= (?-i:Next request\.)))"
    r"[ \t]*+[*_\[]{0,3}next request(?:,? please)?[*_\]]{0,3}[.!?。:]?[*_\]]{0,3}\Z",
    re.IGNORECASE,
)
_NOTHING = (
    r"[*_(\[<]{0,2}(?:none|n/?a|null|nil|nothing|empty|not (?:applicable|needed|required)|no(?= input)"
    r"|[-–—]{1,3}|无|無|没有|なし|없음|нет|ningun[oa]|aucune?|keine?r?|nenhuma?|nessun[oa])"
    r"(?: input)?(?: (?:is )?(?:needed|required|provided))?[.。]?[*_)\]>]{0,2}[.。]?"
)
NOTHING = re.compile(rf"\s*+(?:{_NOTHING}[ \t\r]*+(?:\n|\Z)|\Z)", re.IGNORECASE)
"""Matches the start of an input that only says that there is none."""
_BEFORE_SIGNAL = re.compile(
    r"(?:\A|\n|[.!?。！？\ufffc][*_)]{0,3}|(?i:next request|input\W{1,6}(?:none|n/a|无)))[ \t]*\Z"
)
_AFTER_SIGNAL = re.compile(r"[.!。]?[ \t]*+(?:(?=[\r\n]|\Z)|(?<=[ \t])(?=[A-Z<]))")
_LOOK_BACK = 40


class Marker(NamedTuple):
    name: str
    start: int
    end: int
    counted: bool
    """Numbered or bulleted, so that it may be one item of several."""
    unshut: str
    """Emphasis that the marker opens and the end of its line closes."""


def find_markers(masked: str) -> list[Marker]:
    """The markers that start a line."""
    return [marker for match in _MARKER_LINE.finditer("\n" + masked) if (marker := _marker(match, shift=1))]


def marker_at(text: str, position: int = 0) -> Marker | None:
    match = _MARKER.match(text, position)
    return _marker(match) if match else None


def find_inline_marker(masked: str, name: str) -> Marker | None:
    """The first marker of this name that follows a sentence on the same line."""
    if name.title() not in masked:
        return None
    markers = (marker_at(masked, gap.end()) for gap in _MARKER_AFTER_SENTENCE.finditer(masked))
    return next((marker for marker in markers if marker and marker.name == name), None)


def text_after(text: str, marker: Marker) -> str:
    rest = text[marker.end :]
    line, newline, others = rest.partition("\n")
    if marker.unshut and line.count(marker.unshut) % 2:
        rest = "".join(line.rsplit(marker.unshut, 1)) + newline + others
    return rest.lstrip(" \t")


def closing_start(text: str) -> int:
    """Where a closing `Next request.` starts, or the length of a text that has none."""
    start = max(len(text) - _LOOK_BACK, 0)
    closing = _CLOSING.search(text, start) if "next request" in text[start:].lower() else None
    return closing.start() if closing else len(text)


def may_hold_done_token(text: str) -> bool:
    """A quick look, which rules out nearly every message."""
    return "DONE" in text or ("<" in text and "done" in text.lower())


def drop_done_signals(text: str, masked: str) -> str:
    """Remove the done tokens that stand alone. One that a sentence speaks of stays."""
    parts, position = [], 0
    for token in DONE_TOKEN.finditer(masked) if may_hold_done_token(masked) else ():
        before = masked[max(token.start() - _LOOK_BACK, position) : token.start()]
        after = _AFTER_SIGNAL.match(masked, token.end())
        if after and _BEFORE_SIGNAL.search(before) and not before.rstrip().endswith((":", "：")):
            kept = text[position : token.start()]
            ends_line = text[after.end() : after.end() + 1] in "\r\n"
            parts.append(kept.rstrip() if ends_line else kept)
            position = after.end()
    return "".join(parts) + text[position:]


def _marker(match: re.Match[str], shift: int = 0) -> Marker | None:
    emphasis = match["inner"] or match["outer"] or ""
    if not (match["colon"] or match["heading"] or (emphasis and match["shut"])):
        return None
    end, unshut = match.end(), "" if match["shut"] else emphasis
    if unshut and match.string.startswith(unshut, end):
        end, unshut = end + len(unshut), ""
    counted = bool(match["bullet"] or match["number"])
    return Marker(match["name"].casefold(), match.start(), end - shift, counted, unshut)
