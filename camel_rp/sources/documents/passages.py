"""Cutting Markdown into passages, along its headings and paragraphs."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from camel_rp.core.passages.retrieval import Passage
from camel_rp.text.strings import storable

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

USUAL_LENGTH, _LONGEST_WHOLE = 1000, 4000
"""In characters. A table or a block of code may run to the second."""
_LONGEST_HEADING = 200
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n((?:[\w-]+:.*\n)(?:(?:[\w-]+:|[ \t#]|- ).*\n|\n){0,100}?)---[ \t]*(?:\n|\Z)")
_TITLE = re.compile(r"^title:[ \t]*[\"']?(.*?)[\"']?[ \t]*$", re.MULTILINE)
_EMBEDDED_DATA = re.compile(r"data:[\w/+.-]{1,60};base64,[A-Za-z0-9+/=]{100,}")
_LINE_BREAK = re.compile(r"\r\n?|\n")


class _Block(NamedTuple):
    kind: str
    text: str


def passages_of(name: str, markdown: str) -> Iterator[Passage]:
    for heading, blocks in _sections(_LINE_BREAK.sub("\n", storable(markdown).replace("\0", ""))):
        text = ""
        for piece in (piece for block in blocks for piece in _pieces(block)):
            # A short lead-in stays with the table or the code that it introduces.
            if len(text) > USUAL_LENGTH // 4 and len(text) + len(piece) > USUAL_LENGTH:
                yield Passage(name, heading, text)
                text = ""
            text = f"{text}\n\n{piece}" if text else piece
        if text:
            yield Passage(name, heading, text)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt().enable("table").disable(["inline", "reference", "html_block"])


def _sections(markdown: str) -> Iterator[tuple[str, list[_Block]]]:
    """Each section's blocks, with the path of its headings, such as `Billing > Refunds`."""
    headings: dict[int, str] = {}
    if front := _FRONT_MATTER.match(markdown):
        markdown = markdown[front.end() :]
        headings |= {0: named[1]} if (named := _TITLE.search(front[1])) else {}
    markdown = _EMBEDDED_DATA.sub("", markdown)
    lines, tokens = markdown.split("\n"), _parser().parse(markdown)
    blocks: list[_Block] = []
    for place, token in enumerate(tokens):
        if token.level or not token.map or token.type == "hr":
            continue
        text = "\n".join(lines[slice(*token.map)]).strip("\n").rstrip()
        if (
            token.type == "heading_open"
            and len(title := " ".join(tokens[place + 1].content.split())) <= _LONGEST_HEADING
        ):
            level = int(token.tag[1])
            yield _section(headings, blocks, has_subsection=level > max(headings, default=0))
            blocks = []
            headings = {above: words for above, words in headings.items() if above < level} | {level: title}
        elif text:
            blocks.append(_Block(token.type, text))
    yield _section(headings, blocks, has_subsection=False)


def _section(headings: dict[int, str], blocks: list[_Block], *, has_subsection: bool) -> tuple[str, list[_Block]]:
    """A heading with nothing under it, such as a telephone number, is its own text."""
    is_bare = max(headings, default=0) and not (blocks or has_subsection)
    return _path(headings), [_Block("paragraph", headings[max(headings)])] if is_bare else blocks


def _path(headings: dict[int, str]) -> str:
    return " > ".join(dict.fromkeys(filter(None, headings.values())))


def _pieces(block: _Block) -> Iterator[str]:
    is_solid = block.kind in ("table_open", "fence", "code_block") or "```" in block.text
    if len(block.text) <= (_LONGEST_WHOLE if is_solid else USUAL_LENGTH):
        yield block.text
        return
    lines = block.text.split("\n")
    # Each part of a table has its header, and each part of a block of code its fences.
    head = lines[: {"table_open": 2, "fence": 1}.get(block.kind, 0)]
    tail = lines[-1:] if block.kind == "fence" and not lines[-1].strip(" `~") else []
    if sum(map(len, head)) > USUAL_LENGTH:
        head = tail = []
    # A table's row is kept whole, or its second half would stand under the wrong columns.
    longest_line = _LONGEST_WHOLE - sum(map(len, head)) if block.kind == "table_open" else USUAL_LENGTH
    for part in _split("\n".join(lines[len(head) : len(lines) - len(tail)]), longest_line):
        yield "\n".join([*head, part, *tail])


def _split(text: str, longest_line: int) -> Iterator[str]:
    """Split a long text, at line ends where possible, so that rows and indents stay as they are."""
    from semchunk.semchunk import chunk

    part = ""
    for line in text.split("\n"):
        is_in_a_word = part.rstrip().endswith(("-", "\u2010")) and len(part) + len(line) < USUAL_LENGTH * 1.5
        if part.strip() and len(part) + len(line) > USUAL_LENGTH and not (is_in_a_word and len(line) <= longest_line):
            yield part.strip("\n")
            part = ""
        if len(line) > longest_line:
            yield from chunk(line, USUAL_LENGTH, len, memoize=False)  # type: ignore[misc]
        else:
            part += f"{line}\n"
    if part.strip():
        yield part.strip("\n")
