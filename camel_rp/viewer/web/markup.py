"""A message as HTML that shows all that was said, and can do nothing.

A Markdown parser takes `*`, `_`, `\\`, `|`, `#` and list numbers for markup wherever it can, and so changes sums, paths
and code. Here only what cannot be anything else is formatted, and the rest stands as it was written.
"""

import re
from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby

from camel_rp.text.fences import fence_line
from camel_rp.viewer.web.markup_code import code_block, looks_like_code, opens_code_block
from camel_rp.viewer.web.markup_inline import inline

_LONGEST_FORMATTED, _MOST_BRACKETS, _MOST_CELLS = 200_000, 5_000, 100_000
_LINE_END = re.compile(r"\r\n?|\n")
_MARKER_BEFORE_BLOCK = re.compile(r"((?:Instruction|Input|Solution):) *((?:```|#{2,6} |\| |[-*] \D|1\. ).*)")
_LANGUAGE = re.compile(r"[\w+#.-]*")
_HEADING = re.compile(r"(#{1,6}) +(\S.*)")
_ITEM = re.compile(r"( *(?:[-+*•]|\d{1,9}[.)]) +)(\S.*)")
_TABLE_RULE = re.compile(r" *\|(?: *:?-+:? *\|)+ *")
_ALIGNMENTS = {(True, True): ' class="align-center"', (False, True): ' class="align-right"'}


def to_html(text: str) -> str:
    if _is_too_much(text):
        return f"<pre>{escape(text)}</pre>"
    return "".join(_blocks(_LINE_END.split(text)))


def _is_too_much(text: str) -> bool:
    """Such a text is data and no prose, and would be slow to format and to draw."""
    lines = text.split("\n")
    cells = len(lines) * max(line.count("|") for line in lines)
    return len(text) > _LONGEST_FORMATTED or text.count("[") > _MOST_BRACKETS or cells > _MOST_CELLS


def _blocks(lines: list[str]) -> Iterator[str]:
    start = at = 0
    while at < len(lines):
        if marked := _MARKER_BEFORE_BLOCK.fullmatch(lines[at]):
            lines[at : at + 1] = marked.groups()
        if not (opening := _opening(lines[at])):
            at += 1
            continue
        yield from _prose(lines[start:at])
        closings = (place for place in range(at + 1, len(lines)) if _closes(opening["fence"], lines[place]))
        end, language = next(closings, len(lines)), opening["info"].strip()
        if end < len(lines) and _LANGUAGE.fullmatch(language):
            code = "\n".join(line.removeprefix(opening["lead"]) for line in lines[at + 1 : end])
            yield code_block(code, language)
        else:
            yield _as_said(lines[at : end + 1])
        start = at = end + 1
    yield from _prose(lines[start:])


def _opening(line: str) -> re.Match[str] | None:
    """Tildes with no language behind them may be an underline."""
    found = fence_line(line)
    is_an_underline = found and found["fence"][0] == "~" and not found["info"][:1].islower()
    return found if found and not found["lead"].strip(" ") and not is_an_underline else None


def _closes(fence: str, line: str) -> bool:
    return line.strip().startswith(fence) and not line.strip().strip(fence[0])


def _as_said(lines: Sequence[str]) -> str:
    text = "\n".join(lines)
    return f'<pre class="as-said">{escape(text)}</pre>'


def _prose(lines: list[str]) -> Iterator[str]:
    paragraphs = [list(group) for has_words, group in groupby(lines, lambda line: bool(line.strip())) if has_words]
    for paragraph, following in zip(paragraphs, [*paragraphs[1:], [""]], strict=False):
        goes_on_with_code = paragraph[0][0].isspace() and looks_like_code(paragraph[0])
        if goes_on_with_code or any(map(opens_code_block, paragraph)):
            yield _as_said(paragraph)
            continue
        kinds = map(_kind, paragraph, [*paragraph[1:], following[0]])
        for kind, group in groupby(zip(kinds, paragraph, strict=True), lambda pair: pair[0]):
            yield _FORMATS[kind]([line for _, line in group])


def _kind(line: str, following: str) -> str:
    if line.lstrip().startswith("|"):
        return "table"
    if _is_heading(line, following):
        return "heading"
    return "list" if _ITEM.fullmatch(line) else "text"


def _is_heading(line: str, following: str) -> bool:
    """`#` also begins a comment, so it takes a title with a sentence, a list or the like after it."""
    if not (found := _HEADING.fullmatch(line)) or looks_like_code(following):
        return False
    if len(found[1]) > 1:
        return any(map(str.isalpha, found[2]))
    is_sentence = following[:1].isalpha() and not following[0].islower() and not following[1:2].isupper()
    is_block = following.startswith(("## ", "**", "|")) or bool(_ITEM.fullmatch(following))
    return found[2][0].isalpha() and not found[2][0].islower() and (is_sentence or is_block)


def _text(lines: Sequence[str]) -> str:
    return f"<p>{'<br>'.join(escape(line) if looks_like_code(line) else inline(line) for line in lines)}</p>"


def _headings(lines: Sequence[str]) -> str:
    parts = (line.split(" ", 1) for line in lines)
    return "".join(f"<h{len(hashes)}>{inline(title.strip())}</h{len(hashes)}>" for hashes, title in parts)


def _list(lines: Sequence[str]) -> str:
    """Each item keeps its own sign or number, as text."""
    items = filter(None, map(_ITEM.fullmatch, lines))
    tag = "ol" if lines[0].lstrip()[0].isdigit() else "ul"
    listed = "".join(f'<li><span class="sign">{item[1]}</span>{inline(item[2])}</li>' for item in items)
    return f"<{tag}>{listed}</{tag}>"


def _table(lines: Sequence[str]) -> str:
    if len(lines) < 2 or not _TABLE_RULE.fullmatch(lines[1]):
        return _text(lines)
    head, rule, *rows = map(_cells, lines)
    if any(len(row) != len(rule) for row in (head, *rows)):
        return _as_said(lines)
    alignments = [_ALIGNMENTS.get((cell[0] == ":", cell[-1] == ":"), "") for cell in rule]

    def row(tag: str, cells: list[str]) -> str:
        aligned = zip(alignments, cells, strict=True)
        return f"<tr>{''.join(f'<{tag}{alignment}>{inline(cell)}</{tag}>' for alignment, cell in aligned)}</tr>"

    return f"<table><thead>{row('th', head)}</thead><tbody>{''.join(row('td', each) for each in rows)}</tbody></table>"


def _cells(line: str) -> list[str]:
    """None at all if a bar may be part of a cell, as it is within brackets or code, or after a backslash."""
    cells = line.strip().split("|")[1:]
    if cells.pop():
        return []
    return [cell.strip() for cell in cells] if all(map(_is_whole, cells)) else []


def _is_whole(cell: str) -> bool:
    is_balanced = all(cell.count(opening) == cell.count(closing) for opening, closing in ("()", "[]", "{}"))
    return bool(cell) and is_balanced and not cell.count("`") % 2 and not cell.endswith("\\")


_FORMATS = {"text": _text, "heading": _headings, "list": _list, "table": _table}
