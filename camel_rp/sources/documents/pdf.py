"""Reading a PDF's pages, with their superscripts and subscripts, and with words that a line's end broke."""

import logging
import re
from itertools import groupby, pairwise
from math import hypot
from pathlib import Path
from typing import Any, NamedTuple

from pypdf import PageObject, PdfReader
from pypdf.errors import DependencyError, FileNotDecryptedError
from pypdf.generic import ContentStream, NameObject

from camel_rp.sources.documents.formulas import lowered, raised
from camel_rp.sources.documents.unreadable import Unreadable
from camel_rp.sources.documents.words import BROKEN_WORD
from camel_rp.text.fences import MARK

_MARKDOWN_AT_LINE_START = re.compile(rf"^(?=[ \t]*(?:#|{MARK}|[-=]+[ \t]*$))", re.MULTILINE)
_SOFT_HYPHEN = re.compile(r"\xad(?:[ \t]*\n[ \t]*)?")
_WORD = re.compile(r"\w+(?:-\w+)*")
_PAGE_NUMBER = re.compile(r"\n\d+\Z")
_SHOWS_TEXT = (b"Tj", b"TJ", b"'", b'"')
_NO_MOVE = ([1, 0, 0, 1, 0, 0], b"cm")
_SMALLER, _LEAST_SHIFT, _MOST_SHIFT = 0.9, 0.08, 0.7
"""As shares of the size of the line's text."""


class _Run(NamedTuple):
    text: str
    size: float = 0
    """Nought where its place is not known."""
    baseline: float = 0
    rise: float = 0


def read_pdf(path: Path) -> str:
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # It logs each flaw that it works around.
    try:
        pages = [_text_of(_Runs(page).found).strip() for page in PdfReader(path).pages]
    except (FileNotDecryptedError, DependencyError):
        raise Unreadable("it is encrypted. Save a copy without the password") from None
    if not any(pages):
        raise Unreadable("it has no text, as with a scan. Run OCR on it first")
    return "\n\n".join(
        f"# Page {number}\n\n{_MARKDOWN_AT_LINE_START.sub('    ', text)}"
        for number, text in enumerate(_with_whole_words(pages), 1)
        if text
    )


class _Runs:
    """A page's text in pieces, each of one size and on one baseline."""

    def __init__(self, page: PageObject) -> None:
        self.found: list[_Run] = []
        self._rises = [0.0]
        self._place: tuple[float, float, float] | None = None
        if contents := page.get("/Contents"):
            page[NameObject("/Contents")] = _parted(ContentStream(contents.get_object(), page.pdf, "bytes"))
        page.extract_text(visitor_operand_after=self._note_place, visitor_text=self._note_text)

    def _note_place(self, operator: bytes, operands: list[Any], cm: list[float], tm: list[float]) -> None:
        if operator == b"Ts" and operands:
            self._rises[-1] = float(operands[0])
        elif operator == b"q":
            self._rises.append(self._rises[-1])
        elif operator == b"Q" and len(self._rises) > 1:
            self._rises.pop()
        elif operator in _SHOWS_TEXT and not self._place:
            up_x, up_y = tm[2] * cm[0] + tm[3] * cm[2], tm[2] * cm[1] + tm[3] * cm[3]
            x, y = tm[4] * cm[0] + tm[5] * cm[2] + cm[4], tm[4] * cm[1] + tm[5] * cm[3] + cm[5]
            along_x, along_y = tm[0] * cm[0] + tm[1] * cm[2], tm[0] * cm[1] + tm[1] * cm[3]
            if (length := hypot(along_x, along_y)) and (height := (along_x * up_y - along_y * up_x) / length):
                baseline = (along_x * y - along_y * x) / length
                self._place = abs(height), baseline if height > 0 else -baseline, self._rises[-1] * abs(height)

    def _note_text(self, text: str, _cm: object, _tm: object, _font: object, font_size: float) -> None:
        scale, baseline, rise = self._place or (0, 0, 0)
        self._place = None
        if text:
            self.found.append(_Run(text, scale * font_size, baseline, rise))


def _parted(contents: ContentStream) -> ContentStream:
    """Insert a no-op `cm` where the rise or the scale changes, since pypdf would not start a new piece there."""
    operations, scale = [], None
    for operands, operator in contents.operations:
        if operator == b"Ts" or (operator == b"Tm" and operands[:4] != scale):
            operations.append(_NO_MOVE)
        scale = operands[:4] if operator == b"Tm" else scale
        operations.append((operands, operator))
    contents.operations = operations
    return contents


def _text_of(runs: list[_Run]) -> str:
    shifts, line, before, shift = [], None, "\n", 0
    for run in runs:
        # Smaller type after a space may be the next column of a table.
        is_attached = not (before[-1].isspace() or run.text[0].isspace())
        goes_on = shift and not before.endswith("\n")
        shift = _shift(run, line) if line and (is_attached or goes_on or run.rise) else 0
        if not shift and run.text.strip():
            line = run
        if run.text.endswith("\n"):
            line = None
        shifts.append(shift)
        before = run.text
    pieces = []
    for shift, group in groupby(zip(shifts, runs, strict=True), lambda pair: pair[0]):
        text = "".join(run.text for _, run in group)
        words = text.strip()
        pieces.append(text.replace(words, (raised if shift > 0 else lowered)(words)) if shift and words else text)
    return "".join(pieces)


def _shift(run: _Run, line: _Run) -> int:
    """1 above the line, -1 below it, 0 on it."""
    height = run.baseline + run.rise - line.baseline - line.rise
    is_set_apart = 0 < run.size < _SMALLER * line.size or (run.rise and not line.rise)
    is_shifted = is_set_apart and _LEAST_SHIFT * line.size < abs(height) < _MOST_SHIFT * line.size
    return (1 if height > 0 else -1) if is_shifted else 0


def _with_whole_words(pages: list[str]) -> list[str]:
    """A hyphen at a line's end may belong to the word, as in "re-sign". Only the document's own spelling can tell.

    Where it does not, the word stays as it is printed, and the search knows both readings.
    """
    for last, first in pairwise(range(len(pages))):
        text = _PAGE_NUMBER.sub("", pages[last])
        if text.endswith(("-", "\u2010", "\xad")) and (rest := _WORD.match(pages[first])) and rest[0].islower():
            pages[last] = f"{text}\n{rest[0]}{pages[last][len(text) :]}"
            pages[first] = pages[first][rest.end() :].lstrip()
    pages = [_SOFT_HYPHEN.sub(lambda found: "" if "\n" in found[0] else "-", page) for page in pages]
    spelled = {word.casefold() for page in pages for word in _WORD.findall(BROKEN_WORD.sub(" ", page))}

    def whole(broken: re.Match[str]) -> str:
        readings = [word for word in (broken[1] + broken[2], f"{broken[1]}-{broken[2]}") if word.casefold() in spelled]
        return readings[0] if len(readings) == 1 else broken[0]

    return [BROKEN_WORD.sub(whole, page) for page in pages]
