"""Whether a stated answer is the expected one. True and False are certain, and None is for a judge."""

import re

from camel_rp.checks.answers import expressions, numbers

_CHOICE = re.compile(r"\(?([A-Ja-j])(?:\)?|[).:] (.+))")
_ANOTHER_CHOICE = re.compile(r"\b[A-J][).:]")
_TRUTH = {"yes": True, "true": True, "no": False, "false": False}
_LATEX = re.compile(r"\\[a-zA-Z{]|[\^√π]")
_ALGEBRA = re.compile(r"[\w)] ?(?:[+*/=<>]|- ) ?[-\w(]|\b[a-z]-\w\b|\d[a-z](?![a-zA-Z])|[(\[].*[\d,].*[)\]]|^-[a-z]")
_WORD = re.compile(r"(?<![\\a-zA-Z{])(?!sqrt|sin|cos|tan|log|exp)[a-zA-Z]{3,}|\bor\b")
_DATE_OR_RANGE = re.compile(r"\d[-\d/:. ]*")
_WITH_UNIT = re.compile(r"\S+ [^\W\d][^\d ]*")
_CASE_MATTERS = re.compile(r"[a-z][A-Z]|\A..?\Z")
"""As in mW, or Co against CO."""


async def compare(expected: str, found: str, task: str, *, among_decimal_commas: bool) -> bool | None:
    if not found:
        return None
    wanted = numbers.number(expected)
    if wanted and (given := numbers.number(found)):
        verdict = numbers.are_equal(wanted, given, among_decimal_commas=among_decimal_commas)
        if verdict is not None or not _is_expression(expected):
            return verdict
    if (letter := _CHOICE.fullmatch(expected)) and not letter[2]:
        return _is_choice(letter[1], found, task)
    if _is_expression(expected):
        return None if _WORD.search(found) and found != expected else await expressions.are_equal(expected, found)
    return None if wanted else _is_text(expected, found)


def _is_expression(text: str) -> bool:
    if (read := numbers.number(text)) and (not read.unit or _WITH_UNIT.fullmatch(text)):
        return False
    return bool(_LATEX.search(text) or _ALGEBRA.search(text)) and not (
        _WORD.search(text) or _DATE_OR_RANGE.fullmatch(text)
    )


def _is_choice(letter: str, found: str, task: str) -> bool | None:
    """Whether `found` chooses this letter. None unless any words after its letter are those that the task offers."""
    if not (choice := _CHOICE.fullmatch(found)):
        return None
    if words := choice[2]:
        as_offered = re.search(rf"\b{choice[1]}[).:]\s+{re.escape(words)}(?!\w)", task)
        if not as_offered or _ANOTHER_CHOICE.search(words):
            return None
    return choice[1].upper() == letter.upper()


def _is_text(expected: str, found: str) -> bool | None:
    wanted, given = (text.casefold().removeprefix("the ") for text in (expected, found))
    if wanted in _TRUTH:
        return _TRUTH[wanted] == _TRUTH[given] if given in _TRUTH else None
    if wanted == given:
        return True if expected == found or not any(map(_CASE_MATTERS.search, (expected, found))) else None
    # Only short, unrelated words in the same script are surely wrong. The rest may be a translation or a paraphrase.
    is_alike = len(given.split()) <= len(wanted.split()) and given.isascii() == wanted.isascii()
    overlaps = any(word in b for a, b in ((wanted, given), (given, wanted)) for word in a.split())
    return False if is_alike and not (overlaps or re.search(r"\d", wanted + given)) else None
