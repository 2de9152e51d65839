"""Equations of plain numbers in a text, and whether they hold. One that could be meant otherwise is passed over."""

import math
import re

from camel_rp.flows.turns.slips import Slip

_NUMBER = r"[$€£]?(?:\d{1,3}(?:,\d{3}){1,4}|\d{1,12})(?:\.\d{1,9})?"
_FACTOR = rf"(?:{_NUMBER}|\({_NUMBER}(?: [-+*×/÷] {_NUMBER}){{1,20}}\))"
_SIDE = rf"(?>{_FACTOR}(?: [-+*×/÷] {_FACTOR}){{0,40}})"
# After one of these the result may be in another unit than the sum, or is not at its end.
_CHANGES_IT = (
    r"(?i:per ?cent|cent|pence|thousand|[mb]illion|hour|day|week|month|year|f[eo]+t|yard|lb|pound|cup|gallon|t\w+spoon"
    r"|[kmgt]i?b\b|byte|radian|degree|half|halves|third|quarter|dozen|squared|cubed|factorial|times|plus|minus|over"
    r"|divided|to\b|out of|[ap]m\b|\w+ \d)"
)
# Before it stands a whole word, a label or another "=", and so no variable, function or part of a longer expression.
_EQUATION = re.compile(
    rf"(?:^(?:[*•] )?|(?<=[^\W\d]{{2}}[ ])|(?<=[^\W\d][:,.] )|(?<=:\*\* )|(?<== ))(?P<left>{_SIDE})"
    rf"(?= = (?P<right>{_SIDE})(?:$|[.,;*)](?!\*?[\d(])| =| (?!{_CHANGES_IT})[^\W\d]{{2}}))",
    re.MULTILINE,
)
_WORD_BEFORE = re.compile(r"([^\W\d]+) \Z")
_LEADS_IN = frozenset(
    {"is", "are", "be", "was", "so", "then", "get", "gives", "have", "need", "costs", "as", "because", "since"}
)
_OTHER_RULES = re.compile(
    r"≠|\b(?:mod(?:ul\w+)?\b|remainder|bin[aä]r|octal|hex|base[- ](?:\d|two|eight)|boolean|bits\b|xor|gate\b|unsigned"
    r"|strings?\b|carry\b|borrow|wraps|clock|riddle|puzzle|joke|wrong|mistak|error|fals|incorrect|contradict|impossib"
    r"|inconsistent|extraneous|fails\b|not (?:true|right|correct)|significant fig|round\w* (?:up|down|to)"
    r"|estimat(?!ed (?:total|cost|price|budget|expens)))",
    re.IGNORECASE,
)
_BRACKETS, _SIGNS = re.compile(r"\(([^()]+)\)"), str.maketrans("×÷", "*/", "$€£,")
_EITHER_MARK, _SWAPPED = re.compile(r"[.,]\d{3}\b"), str.maketrans(",.", ".,")
_UNIT_CHANGES = (12, 24, 60, 3600, *(10**power for power in range(1, 10)))
_TO_THE_CENT, _CENT = re.compile(r"[$€£][\d,]+\.(?!00|50)\d\d"), 0.011
_MAY_BE_ROUNDED = re.compile(r"\.(?!\d0\b|[05]\b|[27]5\b)")
_MAY_BE_THOUSANDS = re.compile(r"\.\d{3}\b")
_ROUNDING, _ROUNDING_OF_AN_ESTIMATE, _FAR_OFF = 0.005, 0.05, 10


def first_wrong(text: str, context: str) -> Slip | None:
    if " = " not in text or _OTHER_RULES.search(text) or _OTHER_RULES.search(context):
        return None
    leeway = _ROUNDING_OF_AN_ESTIMATE if "estimated" in text.casefold() else 0
    for found in _EQUATION.finditer(text):
        left, right = found["left"], found["right"]
        before = _WORD_BEFORE.search(text, max(found.start() - 30, 0), found.start())
        if " " not in left or ("/" in left and "÷" in left) or (before and before[1].casefold() not in _LEADS_IN):
            continue
        try:
            value, said = _value(left), _value(right)
            holds = math.isclose(said, value, rel_tol=leeway) or _holds(value, right, _rounding(left, right))
            if not (holds or _holds_with_a_decimal_comma(left, right)):
                return _slip(found, value, said)
        except ArithmeticError:
            continue
    return None


def _slip(found: re.Match[str], value: float, said: float) -> Slip:
    left, right = found["left"], found["right"]
    # Far off, the result may be in another unit.
    is_plain = 1 <= value < _FAR_OFF * said < _FAR_OFF**2 * value and not _MAY_BE_THOUSANDS.search(left + right)
    if is_plain and right[0] in "$€£":
        return Slip(left, f"{right[0]}{value:,.2f}".removesuffix(".00"), found.span("right"))
    shown = f"{value:{',' * (',' in left + right)}.4f}".rstrip("0").rstrip(".")
    return Slip(left, shown, found.span("right") if is_plain else None)


def _holds(value: float, right: str, rounding: float = _ROUNDING) -> bool:
    # People chain their steps, as in "5 + 3 = 8 * 2 = 16".
    shown = right.partition(" ")[0].lstrip("(")
    last_digit = 10.0 ** -len(shown.partition(".")[2])
    is_whole = abs(value / last_digit - round(value / last_digit)) < 1e-6
    slack = max(0 if is_whole else last_digit, 0 if rounding else _CENT)
    return any(
        abs(said - value) < slack
        or any(math.isclose(said, each, rel_tol=rounding) for each in (value, abs(value)))
        or any(math.isclose(said, each, rel_tol=_ROUNDING) for each in _in_other_units(value))
        for said in (_value(right), _value(shown))
    )


def _rounding(left: str, right: str) -> float:
    """A result that is given to the cent has not been rounded, if no term has."""
    return 0 if _TO_THE_CENT.fullmatch(right) and not _MAY_BE_ROUNDED.search(left) else _ROUNDING


def _holds_with_a_decimal_comma(left: str, right: str) -> bool:
    if not _EITHER_MARK.search(f"{left} {right}"):
        return False
    try:
        return _holds(_value(left.translate(_SWAPPED)), right.translate(_SWAPPED))
    except ValueError:  # Such as 1,000,000, which has one reading alone.
        return False


def _in_other_units(value: float) -> list[float]:
    return [abs(value) * change**power for change in _UNIT_CHANGES for power in (1, -1)]


def _value(side: str) -> float:
    flat = _BRACKETS.sub(lambda inner: repr(_value(inner[1])), side.translate(_SIGNS))
    first, *rest = flat.split(" ")
    terms = [float(first)]
    for sign, number in zip(rest[::2], map(float, rest[1::2]), strict=True):
        if sign in "+-":
            terms.append(number if sign == "+" else -number)
        else:
            terms[-1] = terms[-1] * number if sign == "*" else terms[-1] / number
    return sum(terms)
