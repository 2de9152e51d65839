"""Closing a block of code that a reply leaves open."""

import re

from camel_rp.core.text import HIDDEN, mask_code, open_fence

_TRAILER = re.compile(
    r"(?:\n[ \t]*+|(?<=[`~]{3})| (?=Next request\.))[*_]{0,2}(?:(?i:next request)[.!]?"
    r"|Input:[*_]{0,2} None\.?)[*_]{0,2}"
    r"(?:\s*+<(?:CAMEL_)?TASK_DONE>)?\Z"
)
_LOOK_BACK = 60


def with_closed_fence(said: str) -> str:
    """The protocol's last words are no code, so they stay outside."""
    fence = open_fence(said)
    if not fence:
        return said
    trailer = _TRAILER.search(said, max(len(said) - _LOOK_BACK, 0))
    end = trailer.start() if trailer else len(said)
    text, last_words = said[:end].rstrip(), said[end:].strip()
    if open_fence(text) == fence:
        text = _closed(text, fence)
    return "\n".join(filter(None, (text, last_words)))


def _closed(text: str, fence: str) -> str:
    start = text.index(fence, len(mask_code(text).rstrip(HIDDEN)))
    before, block = text[:start], text[start:]
    if block == fence:
        return before.rstrip()
    lead = before.rpartition("\n")[2]
    # Inside a list item, a fence at the margin would open another block.
    indent = "" if any(map(str.isalpha, lead)) else " " * len(lead)
    if block.endswith(fence) and not block.endswith(fence + fence[0]):
        block = block.removesuffix(fence).rstrip()
    return f"{before}{block}\n{indent}{fence}"
