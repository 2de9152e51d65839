"""Reading a text that is one number, with its sign or unit if it has one."""

import re
import unicodedata
from fractions import Fraction
from typing import NamedTuple

_FRACTION = re.compile(r"\\[dt]?frac(?:\{(\d+)\}|(\d))(?:\{(\d+)\}|(\d))")
_NUMBER = re.compile(
    r"""(?:(?P<name>[a-zA-Z])\ ?=\ ?)? (?P<minus>-)? (?P<before>[$€£¥₹₩₽₺]?)\ ? (?(minus)|(?P<sign>[-+])?)
    (?: (?:(?P<whole>\d+)\ )?(?P<above>\d+)\ ?/\ ?(?P<below>[1-9]\d*) | (?P<digits>\.?\d(?:[\d.,\ ]*\d)?) )
    (?:[eE](?P<power>[-+]?\d{1,3}))? (?P<after>[^\d\\]*)""",
    re.VERBOSE,
)
_WITH_POINT = re.compile(r"(?:[1-9]\d{0,2}(?:(?:,\d\d\d?)*,\d{3}|(?: \d{3})+)|\d*)(?:\.\d+)?")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_SWAPPED = str.maketrans(".,", ",.")
_SIGN = re.compile(r"[$€£¥₹₩₽₺%°]?")


class Number(NamedTuple):
    faces: list[Fraction]
    """As read with a decimal point, and then with a decimal comma, as far as it can be."""
    unit: str
    digits: str
    name: str | None
    """The x of `x = 3`."""

    @property
    def has_decimal_comma(self) -> bool:
        return bool(self.digits) and not _WITH_POINT.fullmatch(self.digits)

    @property
    def is_ambiguous(self) -> bool:
        return bool(_EITHER_WAY.fullmatch(self.digits))


def number(text: str) -> Number | None:
    text = re.sub("[¼-¾⅐-⅞]", lambda found: " " + unicodedata.normalize("NFKC", found[0]).replace("⁄", "/"), text)
    if not (found := _NUMBER.fullmatch(" ".join(_FRACTION.sub(r" \1\2/\3\4", text).split()))):
        return None
    if digits := found["digits"] or "":
        ways = [way for way in (digits, digits.translate(_SWAPPED)) if _WITH_POINT.fullmatch(way)]
        faces = [Fraction(way.replace(",", "").replace(" ", "")) for way in ways]
    else:
        faces = [int(found["whole"] or 0) + Fraction(int(found["above"]), int(found["below"]))]
    scale = Fraction(10) ** int(found["power"] or 0) * (-1 if "-" in (found["minus"], found["sign"]) else 1)
    unit = found["before"] + found["after"].strip()
    return Number([face * scale for face in faces], unit, digits, found["name"]) if faces else None


def are_equal(wanted: Number, found: Number, *, among_decimal_commas: bool) -> bool | None:
    """None if that hangs on what a word means, or on which mark is the decimal one."""
    if wanted.name and found.name and wanted.name != found.name:
        return None
    units = {wanted.unit, found.unit}
    # A sign such as $ may be left out. A differing word is left to the judge, since it may mean "million".
    if len(units) > 1 and not ("" in units and _SIGN.fullmatch(max(units))):
        return None
    matches = [_is_same(a, b, wanted.unit, found.unit) for a in wanted.faces for b in found.faces]
    is_sure = matches[0] and not (among_decimal_commas and found.is_ambiguous)
    return True if is_sure else None if any(matches) else False


def _is_same(wanted: Fraction, found: Fraction, wanted_unit: str, found_unit: str) -> bool:
    if (wanted_unit == "%") != (found_unit == "%"):
        # A column answers "What percentage?" with 25 as often as with 25%. But 0.25 is never 0.25%.
        percent, plain = (wanted, found) if wanted_unit == "%" else (found, wanted)
        return percent == plain * 100 or (percent == plain and abs(plain) >= 1)
    # A spreadsheet keeps fifteen digits of a third.
    is_rounded = len(str(abs(wanted.numerator)).rstrip("0")) > 12 and 10**20 % wanted.denominator == 0
    return wanted == found or (is_rounded and wanted.denominator > 10**10 and abs(1 - found / wanted) * 10**13 < 1)
