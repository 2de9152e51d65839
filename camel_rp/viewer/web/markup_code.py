"""Code in a message: colouring it where it is fenced, and knowing it where it is not."""

import re
from functools import lru_cache
from html import escape

from pygments import format as format_tokens
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

_LONGEST_COLOURED = 20_000
_FORMATTER = HtmlFormatter(nowrap=True, classprefix="tok-")
_OPENS_BLOCK = re.compile(
    r"\s*(?:(?:async )?def \w+\(|class \w+[(:]|import [\w.]+(?:$|,| as )|from [\w.]+ import |#include|#!/"
    r"|(?:for|while|if|with|try)\b.*:\s*$)"
)
_STATEMENT = re.compile(r"\s*(?:return\b|[A-Za-z_][\w.\[\]]* *[-+*/:]?=|[A-Za-z_][\w.]*\(.*\);?$|\$ )|.*[{}]\s*$")


def code_block(code: str, language: str) -> str:
    label = f'<p class="language">{escape(language)}</p>' if language else ""
    return f"{label}<pre><code>{_coloured(code, language) or escape(code)}</code></pre>"


def opens_code_block(line: str) -> bool:
    return bool(_OPENS_BLOCK.match(line))


def looks_like_code(line: str) -> bool:
    return opens_code_block(line) or bool(_STATEMENT.match(line))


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
