"""One line of a message as HTML. Only the backticks round code, and the stars round bold words, are left out."""

import re
from html import escape

_BEFORE, _AFTER = r"(?<![^\s(“\"'])", r"(?=$|\s|[.,:;!?)”\"'，。：](?!\w))"
_SPAN = re.compile(
    r"(?<![`\\])(?P<ticks>`{1,3})(?P<code>[^`]+)(?P=ticks)(?!`)"
    r"|(?P<address>https?://[^\s<>\"`*]*[^\s<>\"`*.,:;!?'\]])"
    rf"|{_BEFORE}\*\*(?P<strong>[^\s*](?:[^*]*[^\s*])?)\*\*{_AFTER}"
    rf"|{_BEFORE}(?P<emphasis>\*[^\W\d_][^*]*(?<!\s)\*){_AFTER}"
)
_WORDS = re.compile(r"[^\W\d_]{2}[\w ,.:;!?'’()&-]*|`[^`]+`:?")


def inline(line: str) -> str:
    pieces, at = [], 0
    for span in _SPAN.finditer(line):
        pieces += [escape(line[at : span.start()]), _formatted(span)]
        at = span.end()
    return "".join([*pieces, escape(line[at:])])


def _formatted(span: re.Match[str]) -> str:
    if code := span["code"]:
        return f"<code>{escape(code)}</code>"
    if address := span["address"]:
        return _link(address)
    if strong := span["strong"]:
        # Round anything but words, the stars may be powers.
        stars = "" if _WORDS.fullmatch(strong) else "**"
        return f"<strong>{stars}{inline(strong)}{stars}</strong>"
    # These stars may be products or wildcards, so they stay.
    return f"<em>{escape(span['emphasis'])}</em>"


def _link(written: str) -> str:
    """A closing bracket at the end belongs to the sentence, unless the address opened it."""
    address = written if "(" in written else written.rstrip(").,:;")
    link = f'<a href="{escape(address)}" target="_blank" rel="noopener noreferrer">{escape(address)}</a>'
    return link + escape(written[len(address) :])
