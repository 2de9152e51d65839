"""Finding e-mail addresses, numbers and keys in a text. They are known by their form, so names are not found."""

import re
import unicodedata
from collections.abc import Iterator
from ipaddress import ip_address
from typing import NamedTuple

import datafog_core

EMAIL, PHONE, CARD, ACCOUNT = "e-mail address", "phone number", "card number", "account number"
IP_ADDRESS, KEY = "IP address", "key"
_KINDS = {"EMAIL": EMAIL, "PHONE": PHONE, "CREDIT_CARD": CARD, "SSN": ACCOUNT, "IP_ADDRESS": IP_ADDRESS}
_KINDS |= dict.fromkeys(("API_KEY", "BEARER_TOKEN", "CREDENTIAL_URI", "JWT", "PRIVATE_KEY"), KEY)
_ENTITIES = list(_KINDS)

# The library knows North America's numbers, and the keys of a few makers. These forms stand for the others.
_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b", re.ASCII)
_NUMBER = re.compile(
    r"""(?=[\d(]) (?<![A-Za-z\d]) (?<!\d[.,])
    (?: \(0?\d{2,4}\) [ ]? \d{3,5} [ -]? \d{3,4}    # An area code in brackets,
      | 0[1-9]\d{0,3} (?:[ ./-]\d{2,8}){1,4}        # or after a zero.
      | \d{2,6} (?:-\d{3,8}){2,4} | \d{4,6}-\d{5,8}
      | \d{3,5} (?:[ ]\d{3,5}){1,3}
      | \d{8,20}
    ) (?![A-Za-z\d] | [.,:]\d)""",
    re.ASCII | re.VERBOSE,
)
_DAY = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d|0\d[./-]\d\d[./-]\d{4}.*")
_DECIMALS = re.compile(r"\d\.\d+$")
_FEWEST_IN_GROUPS = 9
_TOKEN = re.compile(r"(?<![\w-])[\w-]{20,}", re.ASCII)
_KEY_PREFIX = re.compile(r"(?:sk|pk|rk|gsk|hf|xai|xox[a-z]|glpat)[-_](?=.*\d|.*[A-Z].*[A-Z])|A[KS]IA[A-Z0-9]{16}$|AIza")
_SHORTEST_IPV6 = 10
"""A shorter one is rather a slice, such as `[::2]`."""


class Finding(NamedTuple):
    start: int
    end: int
    kind: str


class _AsciiForms(dict[int, str]):
    """For `str.translate`: one character for each, so that a place in the result is that place in the text."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        base = str(unicodedata.decimal(character, unicodedata.normalize("NFKD", character)[0]))
        self[code] = "-" if unicodedata.category(character) == "Pd" else base if base.isascii() else "|"
        return self[code]


_ASCII_FORMS = _AsciiForms()


def in_ascii(text: str) -> str:
    """The text with ASCII digits and letters for those of other scripts, widths and accents, at the same offsets."""
    return text if text.isascii() else text.translate(_ASCII_FORMS).replace("|", "\n")


def personal_data(text: str) -> list[Finding]:
    """The personal data in a text, in order and without overlaps."""
    plain, found = in_ascii(text), list[Finding]()
    for each in sorted([*_by_the_library(plain), *_by_form(plain)], key=lambda each: (each.start, -each.end)):
        if not found or each.start >= found[-1].end:
            found.append(each)
        elif each.end > found[-1].end:
            found[-1] = found[-1]._replace(end=each.end)
    return found


def _by_the_library(text: str) -> Iterator[Finding]:
    for each in datafog_core.scan(text, {"entities": _ENTITIES}):
        start, end, kind = each.codepoint_range.start, each.codepoint_range.end, _KINDS[each.entity_type]
        is_decimals = kind == PHONE and _DECIMALS.match(text, max(start - 2, 0), end)
        if not is_decimals and (kind != IP_ADDRESS or _is_a_host(each.matched_text)):
            # It takes the stop after a URI for a part of it.
            yield Finding(start, start + len(text[start:end].rstrip(".,;:!?")), kind)


def _by_form(text: str) -> Iterator[Finding]:
    yield from (Finding(*match.span(), ACCOUNT) for match in _IBAN.finditer(text) if _is_an_iban(match[0]))
    yield from (Finding(*match.span(), ACCOUNT) for match in _NUMBER.finditer(text) if _is_an_identifier(match[0]))
    yield from (Finding(*match.span(), KEY) for match in _TOKEN.finditer(text) if _KEY_PREFIX.match(match[0]))


def _is_a_host(text: str) -> bool:
    try:
        address = ip_address(text)
    except ValueError:
        return True
    is_a_slice = address.version == 6 and len(text) < _SHORTEST_IPV6
    return not (address.is_loopback or address.is_unspecified or is_a_slice or text.startswith("255."))


def iban_remainder(iban: str) -> int:
    """1 if its check digits are right."""
    compact = iban.replace(" ", "")
    return int("".join(str(int(character, 36)) for character in compact[4:] + compact[:4])) % 97


def _is_an_iban(text: str) -> bool:
    """Whether it is an IBAN. A long one with wrong check digits counts, since it is just as personal."""
    return iban_remainder(text) == 1 or sum(map(str.isdigit, text)) >= 14


def _is_an_identifier(number: str) -> bool:
    """Whether a number looks like an identifier, and not a date or a round amount."""
    is_long = number.isdigit() or sum(map(str.isdigit, number)) >= _FEWEST_IN_GROUPS
    return is_long and not _DAY.fullmatch(number) and not (number.endswith("000") and number[0] not in "0(")
