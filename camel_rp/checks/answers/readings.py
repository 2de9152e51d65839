"""Reading a number, a choice, a short text or an expression out of a conclusion. In doubt, there is none."""

import re
import unicodedata
from fractions import Fraction
from typing import NamedTuple

from camel_rp.checks.answers.conclusion import Conclusion, without_explanation

_TYPESETTING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\\(?:text(?:bf|it|rm)?|math(?:bf|rm)|mbox) ?\{([^{}]{0,200})\}", r" \1 "),
        (r"(?<=\d)(?=\\[dt]?frac|[¼-¾⅐-⅞])", " "),
        (r"\\[dt]?frac(?:\{(-?\d+)\}|(\d))(?:\{(\d+)\}|(\d))", r"\1\2/\3\4"),
        (r"[¼-¾⅐-⅞]", lambda found: unicodedata.normalize("NFKC", found[0]).replace("⁄", "/")),
        (r"\{,\}|(?<=\d)(?:\\,|[\u2009\u202f])(?=\d{3})", ","),
        (r"\\?[$€£¥₹]|\\[!()\[\]]|\\(?=%)|\^\{?\\circ\}?|\\(?:left|right)\b|`", ""),
        (r"\\[ ,;]|\\q?quad|\u00a0", " "),
        (r"\\approx|≈", "="),
        (r"[−–]|\b(?:negative|minus) (?=\d)", "-"),
    ]
]
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_NUMBER = re.compile(
    rf"""(?<![a-z\d_.])(?P<sign>-)?
    (?: (?:(?P<whole>\d{{1,9}})\ )?(?P<above>\d{{1,30}})\ ?/\ ?(?P<below>[1-9]\d{{0,30}})(?![.,]?\d)
      | (?P<decimal>(?:(?:[1-9]\d{{0,2}}(?:,\d{{3}}){{1,60}}(?!\d)|\d{{1,200}})(?:\.\d{{1,200}})?|\.\d{{1,200}})
        (?:e[-+]?\d{{1,3}})?)(?!\d) )
    (?:\ *(?P<scale>{"|".join(_SCALES)})\b)?(?P<percent>\ ?(?:%|per\ ?cent\b))?
    (?=[\ -]{{0,3}}(?P<unit>[a-z]{{0,20}}))""",
    re.IGNORECASE | re.VERBOSE,
)
_SMALL_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
# These two read a statement whose numbers have been replaced by §.
_CALCULATION = re.compile(
    r"§[ )]*(?:[-+*×x÷·/:][ (]*[§√]|[+^²³π√]|pi\b|squared|cubed|factorial)|§(?:[!(]|(?![mgshlLCF])[a-zA-Z]\b)|"
    r"(?:[\^√+*×/]|\b[a-z] -|^ *-|sqrt|root of)[ ({]*§|\w\(§|\\[a-zA-Z]"
)
_BOUND = re.compile(
    r"(?:[<>≤≥≠±=]|\b(?:than|least|most|up to|over|under|above|below|almost|nearly|half of|twice|except)) *§"
    r"|(?:\b(?:not|never|cannot)|n['’]t)(?: \w+){0,2}(?<! is)(?<! are) §"
    r"|§(?: \w+)? (?:or (?!§)|is not|isn|and a (?:half|third|quarter))"
    rf"|\b(?:{'|'.join(_SMALL_NUMBERS)}|eleven|twelve|\w+teen|none) or §",
    re.IGNORECASE,
)
_OR = re.compile(r"\bor\b|\bbut\b", re.IGNORECASE)
_BOLD = re.compile(r"\*\*(.+?)\*\*")
_ASIDE = re.compile(r" \([^()]*\d ?[-+*×x÷/] ?\d[^()]*\)|^(?:Since|Because) .*?, ")
_SUMMING_UP = re.compile(r"\W*(?:so|therefore|thus|hence|then|finally|however|but|(?:in |the )?total)\b", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[,;] | and (?!a )| or | but ")
_EQUALS = re.compile(r"(?<![<>!])=")
_LETTER = re.compile(r"(?<![\w'’-])(?:[B-HJ]|[AI](?! (?!is\b|or\b|and\b)\w))(?![\w'’+#-])|(?<!\w)[a-j](?=\))")
_CHOICE = re.compile(r"[ (\[]*(?:(?:option|choice) \(?)?([a-j]) *(?:[)\].:](?!\w)|$|- |\(|is (?:correct|right)$)", re.I)
_ANOTHER_CHOICE = re.compile(r"(?:\b(?:or|and)|[,/&]) *(?:option )?\(?[A-J]\b|\([A-Ja-j]\)|\b[A-J]\)|\b(?:not|or)\b")
_VERDICT = re.compile(r"(?:\w+, )?(?:(?:option|choice) )?\(?([A-J])\)? is (?:the )?(?:correct|right)(?: \w+)?", re.I)
_WORDS = re.compile(r"(?:(?<!\w)-(?=\d))?\w+(?:[+#]+|-(?!\w))?")
_ARTICLES = {"a", "an", "the"}
_FILLER = _ARTICLES | {"so", "therefore", "thus", "hence", "it", "that", "of", "in", "s"}
_COPULA = re.compile(r" (?:is|are|was|were) |(?<=\b[Ii]t)['’]s ")
_YES_OR_NO = re.compile(r"\W*(yes|no|true|false) *[,:;—](?!.*\b(?:yes|no|but)\b)", re.IGNORECASE)
_MATH = re.compile(r"\$\$?([^$]+)\$|\\[(\[](.+?)\\[)\]]")
_PROSE = re.compile(r"(?<![\\a-zA-Z{])(?!sqrt|sin|cos|tan|log|exp)[a-zA-Z]{3,}|\bor\b")
_DENIAL = re.compile(r"\b(?:not|never|or|but|than)\b|n['’]t\b", re.IGNORECASE)


class Number(NamedTuple):
    face: Fraction
    is_percent: bool
    unit: str
    text: str

    @property
    def value(self) -> Fraction:
        return self.face / 100 if self.is_percent else self.face


def untypeset(text: str) -> str:
    for pattern, replacement in _TYPESETTING:
        text = pattern.sub(replacement, text)  # type: ignore[call-overload]
    return " ".join(text.split())


def only_a_number(text: str) -> Number | None:
    """It may have one word for its unit."""
    found = _NUMBER.match(text := untypeset(text).rstrip("."))
    is_all = found and text[found.end() :] in ("", f" {found['unit']}")
    return _parsed(found) if found and is_all else None


def number(said: Conclusion, task: str) -> Number | None:
    if not said.marked:
        return _number_in(said.closing, task)
    first = _number_in(said.marked, task)
    if not _NUMBER.search(said.closing):
        return first
    last, sums_up = _number_in(said.closing, task), _SUMMING_UP.match(said.closing)
    if first and last and first.value == last.value:
        return first
    if _NUMBER.match(untypeset(said.marked).lstrip("*_ ")) and "=" not in said.marked:
        return None if sums_up else first
    # `Answer:` may head the whole working, which then ends in the answer.
    return last if sums_up else None


def _number_in(statement: str, task: str) -> Number | None:
    statement = untypeset(statement)
    bold = [part for part in _BOLD.findall(statement) if _NUMBER.search(part)]
    statement = statement.replace("**", "").strip("*_ ")
    if statement.lower() in _SMALL_NUMBERS:
        statement = str(_SMALL_NUMBERS.index(statement.lower()))
    has_alternatives = _OR.search(statement)
    if not has_alternatives:
        statement = without_explanation(statement)
        statement = outside if _NUMBER.search(outside := _ASIDE.sub("", statement)) else statement
    results = " or ".join if has_alternatives else ", ".join
    statement = results(_EQUALS.split(clause)[-1].strip() for clause in _CLAUSE_END.split(statement))
    shape = _NUMBER.sub("§", statement)
    if _CALCULATION.search(shape) or _BOUND.search(shape):
        return None
    found = _numbers(statement)
    if len(found) > 1 and not has_alternatives:
        found = _singled_out(found, _numbers("; ".join(bold)), task)
    return found[0] if len({each.value for each in found}) == 1 else None


def _singled_out(found: list[Number], bold: list[Number], task: str) -> list[Number]:
    """In "The 3 pens cost $12", the 3 only repeats the task."""
    given = {(each.value, each.unit[:3]) for each in _numbers(untypeset(task))}
    new = [each for each in found if (each.value, each.unit[:3]) not in given] or found
    return new[-1:] if [each.value for each in bold] == [new[-1].value] else new


def _numbers(text: str) -> list[Number]:
    return [_parsed(found) for found in _NUMBER.finditer(text)]


def _parsed(found: re.Match[str]) -> Number:
    if found["decimal"]:
        size = Fraction(found["decimal"].replace(",", ""))
    else:
        size = int(found["whole"] or 0) + Fraction(int(found["above"]), int(found["below"]))
    size *= _SCALES.get((found["scale"] or "").lower(), 1)
    return Number(-size if found["sign"] else size, bool(found["percent"]), found["unit"].lower(), found[0])


def choice(said: Conclusion, reply: str) -> str:
    if said.marked:
        return _choice_in(said.marked)
    if verdict := _VERDICT.fullmatch(_unadorned(said.closing)):
        return verdict[1].upper()
    letter = _choice_in(said.closing) or _choice_in(said.opening)
    if said.opening == said.closing:
        return letter
    # A reply that goes through the options begins and ends with one.
    return letter if {each.upper() for each in _LETTER.findall(reply)} <= {letter} else ""


def _choice_in(statement: str) -> str:
    statement = _unadorned(statement)
    found = _CHOICE.match(statement)
    return found[1].upper() if found and not _ANOTHER_CHOICE.search(statement, found.end(1)) else ""


def _unadorned(statement: str) -> str:
    return without_explanation(untypeset(statement).replace("*", "")).strip("_\"'“” ")


def words(text: str) -> list[str]:
    found = _WORDS.findall(unicodedata.normalize("NFKC", text).casefold().replace("_", " "))
    return found[1:] if len(found) > 1 and found[0] in _ARTICLES else found


def short_text(said: Conclusion, task: str, most_words: int) -> str:
    if said.marked:
        return _text_in(said.marked, task, most_words) or said.marked
    first, last = (_text_in(each, task, most_words) for each in (said.opening, said.closing))
    return f"{first}; {last}" if first and last and words(first) != words(last) else first or last


def _text_in(statement: str, task: str, most_words: int) -> str:
    """The statement if it is short, or the half of "X is Y" that does not repeat the task."""
    if yes_or_no := _YES_OR_NO.match(statement):
        return yes_or_no[1]
    bold, statement = _BOLD.findall(statement), _unadorned(statement)
    halves = _COPULA.split(statement, maxsplit=1)
    if len(halves) == 2 and not _DENIAL.search(statement):
        known = _FILLER.union(words(task))
        for repeated, new in (halves, halves[::-1]):
            if known.issuperset(words(repeated)) and not (repeated is halves[0] and _is_the_predicate(halves, known)):
                return new
    if len(bold) == 1 and statement.endswith(f" {bold[0]}") and not _DENIAL.search(statement):
        return str(bold[0])
    return statement if len(words(statement)) <= most_words else ""


def _is_the_predicate(halves: list[str], known: set[str]) -> bool:
    """If the task names the candidates, both halves repeat it, and the answer is the one with no article."""
    return known.issuperset(words(halves[1])) and halves[1].startswith("the ")


def is_prose(text: str) -> bool:
    return bool(_PROSE.search(text))


def expression(said: Conclusion) -> str:
    if said.is_boxed:
        return said.marked
    statement = without_explanation(said.marked or said.closing).strip("*` ")
    if _DENIAL.search(statement):
        return ""
    if typeset := _MATH.findall(statement):
        return "".join(typeset[0]) if len(typeset) == 1 else ""
    statement = _COPULA.split(statement)[-1]
    return "" if is_prose(statement) else statement
