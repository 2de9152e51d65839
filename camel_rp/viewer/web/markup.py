"""Model text as HTML that can do nothing: no raw HTML, no images, and links to web pages only."""

import re
from functools import lru_cache
from html import escape

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

_LONGEST_MARKDOWN, _LONGEST_COLOURED = 200_000, 20_000
_MOST_BRACKETS, _MOST_CELLS = 5_000, 100_000
_WEB_ADDRESS = re.compile(r"https?://", re.I)
_MARKER_BEFORE_FENCE = re.compile(r"^((?:Instruction|Input|Solution):) *(?=```|~~~|#{1,6} |\||[-*] |1\. )", re.M)


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_WEB_ADDRESS.match(url))


def to_html(text: str) -> str:
    if _is_too_much(text):
        return f"<pre>{escape(text)}</pre>"
    return str(_MARKDOWN.render(_MARKER_BEFORE_FENCE.sub("\\1\n", text, count=1)))


def _is_too_much(text: str) -> bool:
    """Every `[` makes the parser look ahead, and a table's short rows are filled up to the width of its first."""
    lines = text.split("\n")
    cells = len(lines) * max(line.count("|") for line in lines)
    return len(text) > _LONGEST_MARKDOWN or text.count("[") > _MOST_BRACKETS or cells > _MOST_CELLS


@lru_cache(256)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


def _coloured(code: str, language: str, _attributes: str) -> str:
    lexer = _lexer(language) if language and len(code) <= _LONGEST_COLOURED else None
    return highlight(code, lexer, _FORMATTER) if lexer else ""


def _set_attributes(state: StateCore) -> None:
    for block in state.tokens:
        # The page's policy forbids style attributes.
        if style := block.attrs.pop("style", None):
            block.attrs["class"] = str(style).replace("text-align:", "align-")
        for token in block.children or ():
            if token.type == "link_open":
                token.attrs |= {"target": "_blank", "rel": "noopener noreferrer", "title": token.attrs["href"]}


_FORMATTER = HtmlFormatter(nowrap=True, classprefix="tok-")
_MARKDOWN = _Markdown("js-default", {"html": False, "breaks": True, "highlight": _coloured})
# Without `reference`, a line such as `[1]: https://...` is shown and not swallowed.
_MARKDOWN.disable(["image", "reference"])
_MARKDOWN.core.ruler.push("attributes", _set_attributes)
