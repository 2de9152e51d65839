"""Reading the items out of a list as a model writes it."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from camel_rp.text.fences import MARK
from camel_rp.text.strings import storable

_LONGEST_ITEM = 2000
_NUMBER = (
    r"(?:[^\W\d]{1,12} ?)?#?\d{1,6}[*_]{0,2} ?[:：](?!\d)|(?:(?i:task|goal|problem) )?\d{1,6}[*_]{0,2}"
    r"(?:[.．](?!\d)|[)）、।]| ?[-–—] )|[(（\[]\d{1,6}[)）\]]|[一二三四五六七八九十]{1,3}[、.．]|[①-⑳]"
)
_MARKER = re.compile(
    rf"(?P<indent>[ \t]*+)(?:(?:#{{1,6}} |[-*] )?(?P<bold>\*\*)?(?P<number>{_NUMBER})"
    r"|[-*+–—] (?:\[ \])?|[•·・●▪]|[a-z][.)] )"
)
_RUN_ON_NUMBER = re.compile(r"\s(?=(?:\d{1,3}[.)]|\[\d{1,3}\]) )")
_ARRAY = re.compile(r'(?:^|[:：`])\s{0,80}\[\s*+(?=["{])', re.MULTILINE)
_COMMA = re.compile(r"[\s,]*")
_NO_WORDS = re.compile(rf"\s*+(?:{MARK}.*|[-=*_ ]{{3,}})\s*")
_CHATTER = re.compile(
    r"\W*(?:(?:sure|certainly|of course|okay|absolutely)[,.!]|here(?: are| is|'s|’s| you (?:go|are))\b"
    r"|below (?:are|is)\b|let me know\b|(?:i )?hope th|feel free\b|would you like\b)",
    re.IGNORECASE,
)
_NO_PROSE = re.compile(r"[#|{]|\[(?!\w+\]:? \w)")
_BOLD = re.compile(r"(?<![A-Za-z0-9)])\*\*(?=\S)([^*]+)\*\*")
_WRAPPED = re.compile(r'"([^"]+)"|“([^“”]+)”|「([^「」]+)」|\*([^*]+)\*')
_GLOSS = re.compile(r": |：| [-–—] |—")
_COLONS = (":", "：")


@dataclass
class _Entry:
    head: str
    rest: list[str]

    @property
    def is_title(self) -> bool:
        return self.head.endswith(_COLONS) or bool(_BOLD.fullmatch(self.head))


def read_list(text: str, *, names: bool = False, cut_off: bool = False) -> list[str]:
    """One line for each item. Of `names`, a description that follows is left out."""
    items = _json_items(text, names)
    if not items:
        entries = _entries(text)
        if cut_off and not text.endswith("\n") and not _MARKER.fullmatch(text.rpartition("\n")[2].rstrip()):
            entries = entries[:-1]
        items = [entry.head if names else _joined(entry) for entry in entries]
    cleaned = (_name(item) if names else _plain(item) for item in items)
    return [item for item in cleaned if any(map(str.isalpha, item)) and len(item) <= _LONGEST_ITEM]


def has_markers(text: str) -> bool:
    """Whether it is set out as a list: with numbers, bullets, labels in brackets, or in JSON."""
    lines = map(str.strip, text.splitlines())
    return bool(_ARRAY.search(text) or _RUN_ON_NUMBER.search(text)) or any(
        _MARKER.match(line) or line.lstrip("0123456789 ").startswith("[") for line in lines
    )


def without_marker(line: str) -> str:
    """`1. Accountant` becomes `Accountant`."""
    marker = _MARKER.match(line)
    if not marker:
        return line.strip()
    rest = line[marker.end() :].strip()
    if not marker["bold"] or "**" in marker["number"]:
        return rest
    return rest.removeprefix("**").strip() if rest.startswith("**") else f"**{rest}"


def _json_items(text: str, names: bool) -> list[str]:
    """The items of a JSON array, read one at a time, so that one that was cut off still gives its whole items."""
    opening = _ARRAY.search(text)
    if not opening or any(map(_MARKER.match, text[: opening.end()].splitlines())):
        return []
    items, position, decoder = [], opening.end(), json.JSONDecoder(strict=False)
    with suppress(ValueError, RecursionError):
        while True:
            element, position = decoder.raw_decode(text, position)
            items.append(without_marker(_text_of(element, names)))
            position = _COMMA.match(text, position).end()  # type: ignore[union-attr]
    return items


def _text_of(element: Any, names: bool) -> str:
    values = element.values() if isinstance(element, dict) else [element]
    texts = [value for value in values if isinstance(value, str) and not value.isdigit()] or [""]
    return storable(texts[0] if names else max(texts, key=len))


def _entries(text: str) -> list[_Entry]:
    lines = [line for line in text.splitlines() if not _NO_WORDS.fullmatch(line)]
    if len(lines) == 1:
        lines = _parted(lines[0])
    markers = {place: marker for place, line in enumerate(lines) if (marker := _MARKER.match(line))}
    if not markers:
        return [_Entry(line, []) for line in _unmarked(lines)]
    # Numbers outrank bullets, and what is indented further belongs to the item above it.
    outer = {place: marker for place, marker in markers.items() if marker["number"]} or markers
    margin = min(len(marker["indent"].expandtabs(4)) for marker in outer.values()) + 1
    starts = [place for place, marker in outer.items() if len(marker["indent"].expandtabs(4)) <= margin]
    spans = zip(starts, [*starts[1:], len(lines)], strict=True)
    return [entry for start, end in spans if (entry := _entry(lines[start:end]))]


def _parted(line: str) -> list[str]:
    """A list that was written on one line."""
    parts = _RUN_ON_NUMBER.split(line.strip())
    numbered = parts if parts[0].startswith(("1", "[1]")) else parts[1:]
    counts_up = all(part.startswith((f"{n}.", f"{n})", f"[{n}]")) for n, part in enumerate(numbered, 1))
    return parts if len(numbered) > 1 and counts_up else [line]


def _entry(lines: list[str]) -> _Entry | None:
    entry = _Entry(without_marker(lines[0]), [])
    for line in filter(str.strip, lines[1:]):
        if not entry.head:
            entry.head = line.strip()
        elif not _is_aside(line) and (line[0].isspace() or line[0].islower() or (entry.is_title and not entry.rest)):
            entry.rest.append(without_marker(line))
        else:
            break
    return entry if entry.head else None


def _unmarked(lines: list[str]) -> list[str]:
    """The items of a list without markers. A lone line beside longer paragraphs is a preamble or a farewell."""
    paragraphs = [part.splitlines() for part in "\n".join(map(str.strip, lines)).split("\n\n")]
    kept = [
        [line for line in part if line and not _is_aside(line) and not line.endswith(_COLONS)] for part in paragraphs
    ]
    return [line for part in [part for part in kept if len(part) > 1] or kept for line in part]


def _is_aside(line: str) -> bool:
    return bool(_NO_PROSE.match(line) or _CHATTER.match(line))


def _joined(entry: _Entry) -> str:
    needs_colon = entry.rest and entry.is_title and not _plain(entry.head).endswith((*_COLONS, ".", "。"))
    return " ".join([entry.head + (":" if needs_colon else ""), *entry.rest])


def _plain(item: str) -> str:
    text = " ".join(_BOLD.sub(r"\1", item).split())
    wrapped = _WRAPPED.fullmatch(text)
    return "".join(wrapped.groups("")) if wrapped else text


def _name(item: str) -> str:
    bold = _BOLD.match(item)
    return _plain(_GLOSS.split(_plain(bold[1] if bold else item), maxsplit=1)[0].rstrip(":.。, "))
