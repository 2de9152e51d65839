"""A message as HTML that shows all that was said, and can do nothing.

No rule can tell Markdown's signs from those of unfenced code, sums or LaTeX. So formatting leaves them in: only a
closed fence and the bars of a table are drawn and not spelt.
"""

import re
from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby

from markdown_it import MarkdownIt
from markdown_it.token import Token

from camel_rp.viewer.web.markup_code import code_block
from camel_rp.viewer.web.markup_inline import inline, sign

_LONGEST_FORMATTED, _MOST_BRACKETS, _MOST_CELLS = 200_000, 5_000, 100_000
# Its other rules renumber lists, cut rows short, and take backslashes and indents out.
_BLOCKS = MarkdownIt("zero").enable(["fence", "heading"]).disable("inline")
_LINE_END = re.compile(r"\r\n?")
_MARKER_BEFORE_BLOCK = re.compile(
    r"(\A(?:Instruction|Solution):(?= *(?:```|#{2,6} |\| |[-*] \D|1\. ))|^Input:(?= *```)) *", re.MULTILINE
)
_LANGUAGE = re.compile(r"[\w+#.-]*")
_ITEM = re.compile(r"( *(?:[-+*•]|\d{1,9}[.)]) +)(\S.*)")
_TABLE_RULE = re.compile(r" *\|(?: *:?-+:? *\|)+ *")
_ALIGNMENTS = {(True, True): ' class="align-center"', (False, True): ' class="align-right"'}


def to_html(text: str) -> str:
    if _is_too_much(text):
        return f"<pre>{escape(text)}</pre>"
    return "".join(_blocks(_MARKER_BEFORE_BLOCK.sub(r"\1\n", _LINE_END.sub("\n", text))))


def _is_too_much(text: str) -> bool:
    """Whether a text is too large to format. Such a text is data, and would be slow to draw."""
    lines = text.split("\n")
    cells = len(lines) * max(line.count("|") for line in lines)
    return len(text) > _LONGEST_FORMATTED or text.count("[") > _MOST_BRACKETS or cells > _MOST_CELLS


def _blocks(text: str) -> Iterator[str]:
    lines = text.split("\n")
    for token in _BLOCKS.parse(text):
        if token.level or not token.map:
            continue
        said = lines[slice(*token.map)]
        if token.type == "fence":
            yield _fenced(token, said)
        elif token.type == "heading_open":
            before, hashes, title = said[0].partition(token.markup)
            yield f"<{token.tag}>{before}{sign(hashes)}{inline(title)}</{token.tag}>"
        else:
            yield from (_FORMATS[kind](list(group)) for kind, group in groupby(said, _kind))


def _fenced(fence: Token, lines: Sequence[str]) -> str:
    """A fenced block as code, if it surely is. Tildes with no language after them may be an underline."""
    code, language = fence.content.removesuffix("\n"), fence.info.strip()
    is_closed = len(lines) == fence.content.count("\n") + 2 and set(lines[-1].strip()) == set(fence.markup)
    is_code = is_closed and _LANGUAGE.fullmatch(language) and (fence.markup[0] == "`" or language[:1].islower())
    return code_block(code, language) if is_code else _as_said(lines)


def _as_said(lines: Sequence[str]) -> str:
    text = "\n".join(lines)
    return f'<pre class="as-said">{escape(text)}</pre>'


def _kind(line: str) -> str:
    return "table" if line.lstrip().startswith("|") else "list" if _ITEM.fullmatch(line) else "text"


def _text(lines: Sequence[str]) -> str:
    return f"<p>{'<br>'.join(map(inline, lines))}</p>"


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
    """A table row's cells. Empty if a bar may be part of a cell, as within brackets or code, or after a backslash."""
    cells = line.strip().split("|")[1:]
    if cells.pop():
        return []
    return [cell.strip() for cell in cells] if all(map(_is_whole, cells)) else []


def _is_whole(cell: str) -> bool:
    is_balanced = all(cell.count(opening) == cell.count(closing) for opening, closing in ("()", "[]", "{}"))
    return bool(cell) and is_balanced and not cell.count("`") % 2 and not cell.endswith("\\")


_FORMATS = {"text": _text, "list": _list, "table": _table}
