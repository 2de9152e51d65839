"""Fenced code in a message, coloured."""

from functools import lru_cache
from html import escape

from pygments import format as format_tokens
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

_LONGEST_COLOURED = 20_000
_FORMATTER = HtmlFormatter(nowrap=True, classprefix="tok-")


def code_block(code: str, language: str) -> str:
    label = f'<p class="language">{escape(language)}</p>' if language else ""
    return f"{label}<pre><code>{_coloured(code, language) or escape(code)}</code></pre>"


def _coloured(code: str, language: str) -> str:
    if not (language and len(code) <= _LONGEST_COLOURED and (lexer := _lexer(language))):
        return ""
    tokens = list(lexer.get_tokens(code))
    # Some lexers drop or reorder what they do not expect.
    is_whole = "".join(text for _, text in tokens).rstrip("\n") == code.rstrip("\n")
    return str(format_tokens(tokens, _FORMATTER)) if is_whole else ""


@lru_cache(256)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None
