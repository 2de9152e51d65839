"""The words, numbers and signs of a text, in any script."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate
from typing import TypeVar

Item = TypeVar("Item")

_WORD_PER_CHARACTER = {"CJK": 1 / 2, "YI ": 1 / 2, "HIRAGANA": 1 / 3, "KATAKANA": 1 / 3}
_WORD_PER_CLUSTER = dict.fromkeys(("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN"), 1 / 3)
"""Scripts without spaces, each with about how much of a real word one of its characters or clusters is."""
_ROUNDING = 0.01

# It opens with one class of characters, which `re` skips to quickly. What follows drops those that are punctuation.
_NUMBER_OR_SIGN = re.compile(
    r"""[\d!$%&()*+/<=>\[\]^{|}~\-¢-¥¬°-³¹¼-¾×÷‰\u2070-\u20cf\u2150-\u2bff＄-＆＊＋－／＜-＞￠-￦]
    (?: (?<=\d) (?<![A-Za-z\d]\d) \d* (?:[.,]\d+)*      # A number, but not the end of a name such as utf8.
      | (?<=!) (?=[=(A-Za-z]) | (?<=\d!)
      | (?<![\d!]) (?<!\n[-*]) (?!(?<=[^\W\d]-)[^\W\d])   # A sign, but no bullet and no hyphen,
        (?:[ ]?[A-Za-z]\b)?                             # with the variable that it applies to.
    )""",
    re.VERBOSE,
)


class _Spacing(dict[int, str]):
    """For `str.translate`: leaves spaces between words, also in scripts that write none."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category, name = unicodedata.category(character), unicodedata.name(character, "")
        if category == "So" or (category[0] == "L" and name.startswith(tuple(_WORD_PER_CHARACTER))):
            spaced = f" {character} "
        elif category[0] == "L" and name.startswith(tuple(_WORD_PER_CLUSTER)):
            spaced = f" {character}"
        elif category == "Cf":
            spaced = ""
        else:
            spaced = character if category[0] in "LMN" else " "
        self[code] = spaced
        return spaced


_SPACING = _Spacing()
_ASCII_SPACING = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256)).lower()
_OUTSIDE_ASCII = re.compile(r"[^\x00-\x7f][^a-z0-9]*")


def spaced(text: str) -> str:
    """Without case and punctuation. In a script without spaces, each character or cluster is set apart."""
    if text.isascii():
        return text.encode().translate(_ASCII_SPACING).decode()
    # One dash or accent would otherwise send a whole English text the slow way.
    folded = unicodedata.normalize("NFKC", text).casefold().encode(errors="surrogatepass")
    in_part = folded.translate(_ASCII_SPACING).decode(errors="surrogatepass")
    return _OUTSIDE_ASCII.sub(lambda stretch: stretch[0].translate(_SPACING), in_part)


def words(text: str) -> list[str]:
    return spaced(text).split()


@cache
def share_of_a_word(initial: str) -> float:
    """How much of a real word one of `words` is, by its first character."""
    name = unicodedata.name(initial, "")
    return next(
        (share for script, share in (_WORD_PER_CHARACTER | _WORD_PER_CLUSTER).items() if name.startswith(script)), 1
    )


def real_words(said: Sequence[str]) -> float:
    """How many real words these results of `words` amount to."""
    return sum(share_of_a_word(word[0]) for word in said) + _ROUNDING


def word_count(text: str) -> int:
    """As a person would count: "don't" and "3.5" are one word each."""
    return round(sum(1 if part.isascii() else max(real_words(words(part)) - _ROUNDING, 1) for part in text.split()))


def runs_of_words(said: tuple[str, ...], size: int) -> Iterable[tuple[str, ...]]:
    """From each position, the shortest run that holds `size` real words."""
    if "".join(said).isascii():
        return ngrams(said, size)
    lengths = list(accumulate([share_of_a_word(word[0]) for word in said], initial=0.0))
    ends = (bisect_left(lengths, before + size - _ROUNDING) for before in lengths)
    return (said[start:end] for start, end in enumerate(ends) if end <= len(said))


@lru_cache(64)  # A row's first text is read for its sketch, and again when it is compared.
def numbers_and_signs(text: str) -> str:
    """The numbers and mathematical signs of a text, in order."""
    found = _NUMBER_OR_SIGN.findall("\n" + text.replace("**", " "))
    return unicodedata.normalize("NFKC", "\n".join(found).replace(" ", ""))


def ngrams(items: Sequence[Item], size: int) -> Iterator[tuple[Item, ...]]:
    return zip(*[items[start:] for start in range(size)], strict=False)
