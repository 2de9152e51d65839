"""Writing the tree of an HTML page as Markdown, in one pass."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from selectolax.lexbor import LexborHTMLParser, LexborNode

from camel_rp.sources.documents.formulas import fraction, lowered, raised, root, with_scripts
from camel_rp.sources.documents.list_markers import markers
from camel_rp.sources.documents.tables import Cell, Row, Tables
from camel_rp.sources.documents.unreadable import Unreadable
from camel_rp.text.fences import MARK, fenced

DEEPEST = 2000
_NONE, _SPACE, _LINE, _PARAGRAPH = _GAPS = ("", " ", "\n", "\n\n")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_NO_TEXT = frozenset(
    "script style noscript template nav svg iframe title noembed noframes rp annotation annotation-xml".split()  # noqa: SIM905
)
_GAP_AROUND = {
    **dict.fromkeys(("address", "article", "aside", "caption", "center", "details", "dialog", "div", "dl"), _PARAGRAPH),
    **dict.fromkeys(("fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup", "hr"), _PARAGRAPH),
    **dict.fromkeys(("legend", "main", "p", "section", "summary", "table", "td", "th", *_HEADINGS), _PARAGRAPH),
    **dict.fromkeys(("dd", "dt", "li", "mtr", "option"), _LINE),
    **dict.fromkeys(("button", "label", "mtd", "textarea"), _SPACE),
}
_EMPHASIS = {"b": "**", "strong": "**", "i": "*", "em": "*"}
_FORMULAS: dict[tuple[str, int], Callable[..., str]] = {
    **dict.fromkeys((("msub", 2), ("munder", 2), ("msubsup", 3), ("munderover", 3)), with_scripts),
    **dict.fromkeys((("msup", 2), ("mover", 2)), lambda base, above: with_scripts(base, above=above)),
    ("mfrac", 2): fraction,
    ("mroot", 2): root,
}
"""Of MathML, by the element and the number of its parts."""
_SHIFTED = re.compile(r"vertical-align\s*:\s*(su[pb])", re.IGNORECASE)
_CLASS_RULE = re.compile(r"(?<![^\s{},])(?:span)?\.([\w-]++)\s*\{([^{}]*)")
_WHITE_SPACE = re.compile(r"[ \t\r\n\f]+")
_READS_AS_MARKDOWN = re.compile(rf"#+(?: |$)|{MARK}|[-=]+$")
_NUMBER = re.compile(r"\s*([-+]?[0-9]{1,9})")
_LONGEST_DATA_CELL, _WIDEST_CELL, _TALLEST_CELL = 2000, 1000, 65534

_Mark = Callable[[str], str]
_Visit = Iterator["_Visit"]
"""It yields the visits that are to be made before it goes on. So a deep page needs no deep recursion."""


class TooDeep(Unreadable):
    def __init__(self) -> None:
        super().__init__(f"it is nested over {DEEPEST:,} elements deep. Close its tags")


class _Text:
    """Text being written. Where several gaps meet between two words, the widest is kept."""

    def __init__(self, *, starts_a_line: bool = False) -> None:
        self._parts: list[str] = []
        self._starts_a_line = starts_a_line
        self.before = self.after = _NONE

    def __str__(self) -> str:
        return "".join(self._parts)

    @property
    def is_at_line_start(self) -> bool:
        return "\n" in self.after or (self._starts_a_line and not self._parts)

    def gap(self, gap: str) -> None:
        self.after = max(self.after, gap, key=_GAPS.index)
        if not self._parts:
            self.before = self.after

    def write(self, text: str, before: str = _NONE, after: str = _NONE) -> None:
        self.gap(before)
        if text:
            self._parts += [self.after * bool(self._parts), text]
            self.after = _NONE
        self.gap(after)


def markdown_of(page: LexborHTMLParser, *, has_row_groups: bool = True) -> str:
    """Without `has_row_groups`, a cell may reach from a table's head into its body."""
    text = _Text(starts_a_line=True)
    stack = [_Writer(page, has_row_groups).children(page.body, text)] if page.body else []
    while stack:
        if (visit := next(stack[-1], None)) is None:
            stack.pop()
        elif len(stack) > DEEPEST:
            raise TooDeep
        else:
            stack.append(visit)
    title = " ".join(named.text().split()) if (named := page.css_first("title:not(svg title)")) else ""
    return f"---\ntitle: {title}\n---\n" * bool(title) + str(text)


class _Writer:
    def __init__(self, page: LexborHTMLParser, has_row_groups: bool) -> None:
        self._has_row_groups, self._tables = has_row_groups, Tables()
        self._inside = Counter[str]()
        self._lists: list[Callable[[int | None], str]] = []
        rules = chain.from_iterable(_CLASS_RULE.findall(sheet.text()) for sheet in page.tags("style"))
        self._shifts = {name: shift[1].lower() for name, rule in rules if (shift := _SHIFTED.search(rule))}

    def children(self, node: LexborNode, out: _Text, inside: str = "") -> _Visit:
        self._inside[inside] += 1
        for child in node.iter(include_text=True):
            if child.is_text_node:
                self._words(child.text_content or "", out)
            elif child.is_element_node and child.tag not in _NO_TEXT and not _pictures_a_formula(child):
                yield self._element(child, out)
        self._inside[inside] -= 1

    def _words(self, text: str, out: _Text) -> None:
        if self._inside["pre"]:
            out.write(text)
            return
        text = _WHITE_SPACE.sub(" ", text.replace("\xad", ""))
        words = text.strip(" ")
        if out.is_at_line_start and not self._inside["cell"] and _READS_AS_MARKDOWN.match(words):
            words = f"\\{words}"
        out.write(words, _SPACE * text.startswith(" "), _SPACE * text.endswith(" "))

    def _element(self, node: LexborNode, out: _Text) -> _Visit:
        tag, inside = self._shift_of(node) or node.tag or "", self._inside
        is_plain = inside["pre"] or inside["code"] or inside["script"]
        if tag in ("sup", "sub"):
            return self._inline(node, out, raised if tag == "sup" else lowered, "script")
        if tag in ("del", "s", "strike") and not inside["struck"]:
            return self._inline(node, out, _struck, "struck")
        if tag in _EMPHASIS and not (is_plain or inside[mark := _EMPHASIS[tag]]):
            return self._inline(node, out, lambda text: f"{mark}{text}{mark}", mark, of_blocks=str)
        if tag in ("code", "kbd", "samp") and not is_plain:
            return self._inline(node, out, _as_code, "code", of_blocks=str)
        if tag == "a" and not is_plain and (address := node.attrs.get("href")) and not address.startswith("#"):
            return self._inline(node, out, partial(_link, address), of_blocks=lambda text: f"{text}\n\n<{address}>")
        if tag in ("q", "rt", "msqrt"):
            return self._inline(node, out, {"q": '"{}"'.format, "rt": "({})".format}.get(tag, root))
        if tag in _HEADINGS and not (is_plain or inside["cell"]):
            return self._block(node, out, lambda text: f"{'#' * int(tag[1])} {' '.join(text.split())}")
        if tag == "pre" and not inside["pre"]:
            return self._block(node, out, str.strip if inside["cell"] else _fenced, "pre")
        if tag == "blockquote":
            return self._block(node, out, lambda text: "> " + text.replace("\n", "\n> "))
        if tag in ("ul", "ol", "menu"):
            return self._list(node, out)
        if tag == "li" and self._lists:
            return self._item(node, out)
        if tag == "table" and not _is_for_layout(node):
            return self._table(node, out)
        if tag.startswith("m") and (formula := _FORMULAS.get((tag, len(_within(node))))):
            return self._formula(node, out, formula)
        if tag == "br" and inside["pre"]:
            out.write("\n")
        elif tag == "br":
            out.gap(_PARAGRAPH if out.after == _LINE else _LINE)
        elif tag == "input" and node.attrs.get("type") in ("checkbox", "radio"):
            out.write("[x]" if "checked" in node.attrs else "[ ]", after=_SPACE)
        elif tag == "img" and inside["cell"]:  # A tick or a cross may be all that the cell holds.
            out.write(" ".join((node.attrs.get("alt") or "").split()), _SPACE, _SPACE)
        gap = _GAP_AROUND.get(tag, _NONE)
        return self._apart(node, out, _LINE if gap == _PARAGRAPH and inside["pre"] else gap)

    def _shift_of(self, node: LexborNode) -> str:
        """Word processors export a superscript as a styled span."""
        if node.tag != "span":
            return ""
        if shift := _SHIFTED.search(node.attrs.get("style") or ""):
            return shift[1].lower()
        return next(filter(None, map(self._shifts.get, (node.attrs.get("class") or "").split())), "")

    def _apart(self, node: LexborNode, out: _Text, gap: str) -> _Visit:
        out.gap(gap)
        yield from self.children(node, out)
        out.gap(gap)

    def _inline(
        self, node: LexborNode, out: _Text, mark: _Mark, inside: str = "", of_blocks: _Mark | None = None
    ) -> _Visit:
        """`of_blocks` is for an element that holds whole blocks, such as a heading, which `mark` would spoil."""
        yield from self.children(node, inner := _Text(), inside)
        text = str(inner)
        if of_blocks and (_LINE in text or (_LINE in inner.before and _LINE in inner.after)):
            mark = of_blocks
        out.write(text and mark(text), inner.before, inner.after)

    def _block(self, node: LexborNode, out: _Text, mark: _Mark, inside: str = "") -> _Visit:
        yield from self.children(node, inner := _Text(), inside)
        out.write(mark(text) if (text := str(inner)).strip() else "", _PARAGRAPH, _PARAGRAPH)

    def _list(self, node: LexborNode, out: _Text) -> _Visit:
        gap, start, step = _LINE if self._lists else _PARAGRAPH, _number(node, "start"), 1
        if "reversed" in node.attrs:
            start, step = len(_within(node, "li")) if start is None else start, -1
        kind = (node.attrs.get("type") or "1") if node.tag == "ol" else ""
        self._lists.append(markers(kind, 1 if start is None else start, step))
        yield from self._apart(node, out, gap)
        self._lists.pop()

    def _item(self, node: LexborNode, out: _Text) -> _Visit:
        marker = self._lists[-1](_number(node, "value"))
        yield from self.children(node, inner := _Text(starts_a_line=True))
        text = re.sub(r"\n(?=.)", "\n" + " " * len(marker), str(inner))
        out.write(text and marker + text, _LINE, _LINE)

    def _table(self, node: LexborNode, out: _Text) -> _Visit:
        for caption in _within(node, "caption"):
            yield from self._apart(caption, out, _PARAGRAPH)
        groups: list[list[Row]] = []
        for group in _row_groups(node):
            if self._has_row_groups or not groups:
                groups.append([])
            for row in _within(group, "tr"):
                groups[-1].append(cells := [])
                for cell in _within(row, "td", "th"):
                    yield from self.children(cell, inner := _Text(), "cell")
                    rows, columns = _number(cell, "rowspan"), min(_number(cell, "colspan") or 1, _WIDEST_CELL)
                    rows = _TALLEST_CELL if rows == 0 else max(rows or 1, 1)
                    is_heading = cell.tag == "th" or group.tag == "thead"
                    cells.append(Cell(str(inner).strip(), rows, max(columns, 1), is_heading))
        out.write(self._tables.markdown(groups), _PARAGRAPH, _PARAGRAPH)

    def _formula(self, node: LexborNode, out: _Text, formula: Callable[..., str]) -> _Visit:
        parts = [(child, _Text()) for child in _within(node)]
        for child, part in parts:
            yield self._element(child, part)
        out.write(formula(*(str(part) for _, part in parts)))


def _within(node: LexborNode, *tags: str) -> list[LexborNode]:
    return [child for child in node.iter() if child.is_element_node and (not tags or child.tag in tags)]


def _row_groups(table: LexborNode) -> list[LexborNode]:
    """The foot comes last, wherever it is written."""
    return _within(table, "thead", "tbody") + _within(table, "tfoot")


def _is_for_layout(table: LexborNode) -> bool:
    """Whether a table only lays out the page, so that the headings in it must stay headings."""
    cells = [cell for group in _row_groups(table) for row in _within(group, "tr") for cell in _within(row, "td", "th")]
    return len(cells) == 1 or (
        all(cell.tag == "td" for cell in cells)
        and any(
            len(cell.text()) > _LONGEST_DATA_CELL and cell.css_first(", ".join(("table", *_HEADINGS))) for cell in cells
        )
    )


def _pictures_a_formula(node: LexborNode) -> bool:
    """Whether this is KaTeX's second, visual copy of a formula that it has just given as MathML."""
    formula = node.attrs.get("aria-hidden") == "true" and node.prev and node.prev.first_child
    return bool(formula and formula.tag == "math")


def _number(node: LexborNode, attribute: str) -> int | None:
    return int(found[1]) if (found := _NUMBER.match(node.attrs.get(attribute) or "")) else None


def _struck(text: str) -> str:
    return "\n".join(line and f"~~{line}~~" for line in text.split("\n"))


def _link(address: str, text: str) -> str:
    return f"<{address}>" if text == address else f"[{text}]({address})"


def _as_code(text: str) -> str:
    ticks, space = "`" * (1 + max(map(len, re.findall("`+", text)), default=0)), " " * ("`" in text)
    return f"{ticks}{space}{text}{space}{ticks}"


def _fenced(text: str) -> str:
    return fenced(text.strip("\n").rstrip())
