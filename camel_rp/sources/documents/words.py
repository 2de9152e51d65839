"""Text as the words that the index has. No question can reach SQLite as query syntax."""

import re
import unicodedata
from functools import cache
from itertools import pairwise

from camel_rp.sources.documents.formulas import RAISED

TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'"
_LONGEST_QUESTION = 1500
# Thai, Lao, Myanmar, Khmer, Japanese, Chinese and Korean. Their words are not parted by spaces, or take endings.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]+"
)
BROKEN_WORD = re.compile(r"\b([^\W\d_]++) ?[-\u2010][ \t]*+\n[ \t]*+([^\W\d_]++)")
"""By a hyphen at the end of a line."""
_RAISED_RUN = re.compile(f"[{RAISED}]+")
_UNSEEN = re.compile("[\xad\u2060\ufeff]")
_CODE = re.compile(r"([a-z]+)(\d+)")
_STOP_WORDS = frozenset(
    "a about after again all also am an and any are as at be because been but by can could d did do does don for from"  # noqa: SIM905
    " get got had has have hello hey hi how i if in input instruction into is it its just know like ll m me much my"
    " need no none not now of oh ok okay on or our please re s should so solution some t tell than thank thanks that"
    " the their them then there these they this those to too us ve very want was we were what when where which who why"
    " will with would yes you your".split()
)


def indexed(text: str) -> str:
    """The text as it is indexed. A hyphenated word is there whole and in parts, and a superscript stands alone."""
    text += "".join(f" {start}{end}" for start, end in BROKEN_WORD.findall(text)) if "\n" in text else ""
    if text.isascii():
        return text
    text = _RAISED_RUN.sub(r" \g<0> ", _UNSEEN.sub("", text))
    return _UNSPACED.sub(lambda run: f" {' '.join(_grams(run[0]))} ", unicodedata.normalize("NFKC", text))


def terms_of(question: str) -> list[str]:
    """A question's search terms, as quoted FTS5 phrases. A number is also paired with the word before it."""
    if len(question) > _LONGEST_QUESTION:
        question = f"{question[: _LONGEST_QUESTION // 2]} {question[-_LONGEST_QUESTION // 2 :]}"
    written = "".join(map(_in_a_word, indexed(question))).split()
    words = [word.lower() for word in written]
    pairs = [
        f"{first} {second}" for first, second in pairwise(words) if second[0].isdigit() and first not in ("a", "i")
    ]
    pairs += [" ".join(code.groups()) for code in map(_CODE.fullmatch, words) if code]
    # In capitals it is a name, as in "Plan S" and "the US".
    names = {word.lower() for word in written[1:] if word.isupper() and word != "I" and not question.isupper()}
    telling = [word for word in words if word not in _STOP_WORDS or word in names]
    return [f'"{term}"' for term in dict.fromkeys((telling or words) + pairs)]


def _grams(run: str) -> list[str]:
    """Pairs of characters stand in for words, and a Chinese character may be a word alone."""
    pairs = [first + second for first, second in pairwise(run)]
    return pairs + [character for character in run if not pairs or "\u3400" <= character <= "\u9fff"]


@cache
def _in_a_word(character: str) -> str:
    return character if unicodedata.category(character)[0] in "LNM" else " "
