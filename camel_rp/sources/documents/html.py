"""Parsing an HTML file into the tree that a browser builds."""

import re
from pathlib import Path

import webencodings
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from camel_rp.sources.documents.page_writer import DEEPEST, TooDeep, markdown_of
from camel_rp.sources.documents.unreadable import Unreadable

_CHARSET = re.compile(rb"<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*[\"']?([\w:.-]+)", re.IGNORECASE)
_COMMENT = re.compile(rb"<!--.*?-->", re.DOTALL)
_CLOSES_ITSELF = re.compile(r"<(?!br\b)([a-z][\w:-]*+)(?:\s[^<>]*?)?/>", re.IGNORECASE)
_HOLD_RAW_TEXT = frozenset({"script", "style", "title", "textarea", "iframe", "noscript"})
_SLICE = 16_000


def read_html(path: Path) -> str:
    markup = _decoded(path.read_bytes())
    is_xml = path.suffix.lower() == ".xhtml" or markup.startswith("<?xml")

    def closed(tag: re.Match[str]) -> str:
        """HTML ignores the slash of `<script/>`, and would take the rest of the page for the script."""
        return f"{tag[0][:-2]}></{tag[1]}>" if is_xml or tag[1].lower() in _HOLD_RAW_TEXT else tag[0]

    markup = _CLOSES_ITSELF.sub(closed, markup)
    _refuse_if_deep(markup)
    return markdown_of(parsed(markup))


def parsed(markup: str) -> LexborHTMLParser:
    return LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS, scripting=True)


def _decoded(data: bytes) -> str:
    declared = _CHARSET.search(_COMMENT.sub(b"", data[:_SLICE]))
    encoding = (declared and webencodings.lookup(declared[1].decode())) or webencodings.UTF8
    try:
        # A declaration that can be read as ASCII is not in UTF-16.
        return str(webencodings.decode(data, "utf-8" if "utf-16" in encoding.name else encoding, "strict")[0])
    except UnicodeDecodeError:
        raise Unreadable("it is not UTF-8, nor in a charset that it declares. Save it as UTF-8") from None


def _refuse_if_deep(markup: str) -> None:
    """Raise `TooDeep` before parsing, which is quadratic in the depth. Slices show cheaply when to measure it."""
    opened = 0
    for end in range(_SLICE, len(markup), _SLICE):
        opened += _depth_at_end(markup[end - _SLICE : end])
        if opened > DEEPEST:
            if _depth_at_end(markup[:end]) > DEEPEST:
                raise TooDeep
            opened = 0


def _depth_at_end(markup: str) -> int:
    node, depth = parsed(markup).body, 0
    while node := node and node.last_child:
        depth += 1
    return depth
