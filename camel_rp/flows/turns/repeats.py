"""Finding text that was said before, or that goes round in circles.

Nothing is cached. A few substring searches rule out nearly every reply, and only the rest is compared.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, compress, islice, pairwise
from operator import not_

from camel_rp.core.records import Message

_TOKEN = re.compile(r"\d++(?:[.,]\d+)+|\d++!|\w+|[^\w\s.,!?;:'\"’“”`。，！？；：、]")
_PADDING = frozenset(
    {
        "please",
        "kindly",
        "now",
        "again",
        "sure",
        "okay",
        "ok",
        "certainly",
        "the",
        "can",
        "could",
        "you",
        "me",
    }
)
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])(?<!\d\.)\s|(?<=[。！？])")
_BULLET = re.compile(r"\s{0,3}(?:\d{1,4}[.)]|[-*•]) ")
_DATA_LINE = re.compile(r"^(?:\s\s|\t|\[|\d{2,4}[-:/]\d|[A-Z]{4,7}\b[: ])|[|={}<>\t]|\w\(|[;:]\s?$|\w,\w")
_LETTERS = re.compile(r"[^\W\d_]{2}")
_PROBE = 12
_LOOP_PROBES = 5
_SHORTEST_LOOP = 60
_LONGEST_STUTTER_UNIT = 16
_STRIDE_FOR_LETTERS = 192
"""A stutter with letters in it is so long that fewer places need to be looked at."""
_RULE_CHARACTERS = "-=_*#~.─━═—· \t\r\n"
_TABLE_RULE = re.compile(r"^[ |:]*+-[-|: ]*+\n(?= *\|)", re.MULTILINE)
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+(?:['’]t)?")
_DECISIVE = re.compile(r"\d|\A(?:no|not|never|yes|true|false|不|没)\Z|['’]t\Z")
_GLUE = re.compile(r"an?|the|to|of|in|on|at|for|and|or|it|is|be|that|this|with|you|your|i|me|one|so|as|的|一|个")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z]\w+")
_FEWEST_WORDS = 10
_IDLE_SHARE = 0.15


def gist(text: str) -> list[str]:
    """The words, numbers and operators of a text, without case, punctuation or padding."""
    return [token for token in _TOKEN.findall(text.replace("**", "").casefold()) if token not in _PADDING]


def may_be_within(text: str, other: str) -> bool:
    """A quick look at its first words. False if the gist of `text` cannot be that of `other`, or of a part of it."""
    tokens = (found[0] for found in islice(_TOKEN.finditer(text.replace("**", "").casefold()), _FEWEST_WORDS))
    within = other.replace("**", "").casefold()
    return all(token in within or token in _PADDING for token in tokens)


def lookalikes(body: str, messages: Iterable[Message]) -> Iterator[Message]:
    """The messages that are close enough to `body` in length and wording to be worth comparing."""
    size = len(body)
    first, second, third = [body[at : at + _PROBE].lower() for at in (size // 8, size // 2, size * 3 // 4)]
    shortest, longest = size * 0.8 - 20, size * 1.2 + 70
    for message in messages:
        if shortest <= len(message.content) <= longest:
            content = message.content.lower()
            if size < 4 * _PROBE or first in content or second in content or third in content:
                yield message


def differs_idly(body: str, earlier: str, asked: str) -> bool:
    """The same but for a few words, none of them a figure, a negation, a name or a word of the request."""
    new, old = (Counter(_WORD.findall(text.casefold())) for text in (body, earlier))
    added, dropped = new - old, old - new
    if new.total() < _FEWEST_WORDS or max(added.total(), dropped.total()) > _IDLE_SHARE * new.total():
        return False
    changed = {word for word in added + dropped if not _GLUE.fullmatch(word)}
    names = {name.casefold() for name in _NAME.findall(body)}
    return not (changed & names.union(_WORD.findall(asked.casefold())) or any(map(_DECISIVE.search, changed)))


def stutters(text: str) -> bool:
    """Whether a few characters come over and over, for longer than a rule, a table or a row of data would have them."""
    if "-\n" in text or "|\n" in text:
        text = _TABLE_RULE.sub("", text)
    size = _LONGEST_STUTTER_UNIT
    at_signs = compress(range(0, len(text) - size, 2 * size), map(not_, map(str.isalnum, text[:: 2 * size])))
    for start in chain(range(0, len(text) - size, _STRIDE_FOR_LETTERS), at_signs):
        again = text.find(text[start : start + size], start + 1, start + 2 * size)
        if again > 0:
            run = text[start:again] * _stutter_count(text[start:again])
            if run in text[max(start - len(run), 0) : again + len(run)]:
                return True
    return False


def _stutter_count(unit: str) -> int:
    if any(map(str.isalnum, unit)):
        return max(40, 240 // len(unit))
    if not unit.strip(_RULE_CHARACTERS):
        return max(50, 200 // len(unit))
    is_blank_row = "\n" in unit and unit.count("|") > 1
    return 100 if is_blank_row else 40


def loops(prose: str, *, times: int) -> bool:
    """Whether a phrase or sentence that comes at least `times` times takes the text over."""
    if len(prose) < _SHORTEST_LOOP:
        return False
    step = (len(prose) - _PROBE) // _LOOP_PROBES
    starts = range(step, step * _LOOP_PROBES + 1, step)
    if max([prose.count(prose[start : start + _PROBE]) for start in starts]) < 3:
        return False
    lines = [line for line in prose.splitlines() if not _DATA_LINE.search(line)]
    return _sentences_loop(lines, times) or any(_phrase_loops(line, 2 * times) for line in lines)


def _sentences_loop(lines: list[str], times: int) -> bool:
    parts = (part for line in lines for part in _SENTENCE_BREAK.split(_BULLET.sub("", line, count=1)))
    sentences = [sentence for part in parts if (sentence := part.strip().casefold())]
    counts = Counter(sentences)
    # Only a sentence that follows the same one again counts: a line under each of many headings is no loop.
    wasted = sum(
        len(sentence) * (again if before == sentence else again - 1)
        for (before, sentence), again in Counter(pairwise(sentences)).items()
        # A brief sentence comes back innocently far more often than a long one.
        if counts[sentence] >= (times if _is_long(sentence) else 4 * times) and _is_wording(sentence)
    )
    return wasted > sum(map(len, sentences)) / 2


def _phrase_loops(line: str, times: int) -> bool:
    if len(line) < _SHORTEST_LOOP:
        return False
    for start in (len(line) // 3, len(line) * 2 // 3, len(line) - 4 * _PROBE):
        again = line.find(line[start : start + _PROBE], start + 1)
        phrase = line[start:again] if again > 0 else ""
        spaced = " " in phrase or not phrase.isascii()
        if spaced and _LETTERS.search(phrase * 2):
            # A run of single values is more often a row of data than a loop.
            least = _SHORTEST_LOOP if _is_wording(phrase.strip()) or "," not in phrase else 300
            count = max(times - 1, least // len(phrase))
            if count * len(phrase) <= len(line) and phrase * count in line:
                return True
    return False


def _is_long(sentence: str) -> bool:
    return len(sentence) >= (25 if sentence.isascii() else 12)


def _is_wording(text: str) -> bool:
    words = sum(bool(_LETTERS.search(word)) for word in text.split())
    return words >= (2 if text.isascii() else 1)
