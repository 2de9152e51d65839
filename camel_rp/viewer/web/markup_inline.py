"""One line of a message as HTML, with every character that it had."""

import re
from html import escape

_BEFORE, _AFTER = r"(?<![A-Za-z0-9*)\]}])", r"(?![A-Za-z0-9*(])"
# From Thai on, scripts may put no space between an address and the next word.
_IN_ADDRESS = r"[!#-)+-;=?-_a-~]|(?=[^\W_])[\u00c0-\u0dff\u1e00-\u1fff]"
_SPAN = re.compile(
    r"(?<![`\\])(?P<ticks>`{1,3})(?P<code>[^`]+)(?P=ticks)(?!`)"
    rf"|(?P<address>https?://(?:{_IN_ADDRESS})+)"
    rf"|{_BEFORE}(?P<stars>\*\*?)(?P<stressed>[^\s*](?:[^*]*[^\s*])?)(?P=stars){_AFTER}"
)


def inline(line: str) -> str:
    pieces, at = [], 0
    for span in _SPAN.finditer(line):
        pieces += [escape(line[at : span.start()]), _formatted(span)]
        at = span.end()
    return "".join([*pieces, escape(line[at:])])


def sign(markup: str) -> str:
    return f'<span class="markup">{markup}</span>'


def _formatted(span: re.Match[str]) -> str:
    if ticks := span["ticks"]:
        return f"<code>{sign(ticks)}{escape(span['code'])}{sign(ticks)}</code>"
    if stars := span["stars"]:
        tag = "em" if stars == "*" else "strong"
        return f"<{tag}>{sign(stars)}{inline(span['stressed'])}{sign(stars)}</{tag}>"
    # The letters after `/wiki/` may be a page's name, so there is no telling where the address ends.
    may_go_on = span["address"].endswith(tuple("/=#_-")) and span.string[span.end() : span.end() + 1].isalpha()
    return escape(span["address"]) if may_go_on else _link(span["address"])


def _link(written: str) -> str:
    """A closing bracket at the end belongs to the sentence, unless the address opened it."""
    address = written.rstrip(".,:;!?']([" + ")" * ("(" not in written))
    link = f'<a href="{escape(address)}" target="_blank" rel="noopener noreferrer">{escape(address)}</a>'
    return link + escape(written[len(address) :])
