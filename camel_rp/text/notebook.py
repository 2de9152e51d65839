"""HTML for a notebook's output. All text is escaped, and stands in `<pre>`, where no formula is typeset."""

from collections.abc import Iterable
from html import escape

_TEXT = "white-space:pre-wrap;overflow-wrap:anywhere;unicode-bidi:plaintext;margin:0;background:none;text-align:start"
_BLOCK = "border-left:3px solid #8888;padding:2px 10px;margin:8px 0;max-width:60em"


def blocks(titled: Iterable[tuple[str, str]]) -> str:
    parts = (
        # A browser drops a line break that directly follows <pre>.
        f'<div style="{_BLOCK}"><pre style="{_TEXT}"><b>{escape(title)}</b></pre>'
        f'<pre style="{_TEXT}">\n{escape(text)}</pre></div>'
        for title, text in titled
    )
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
