"""Replacing personal data with stand-ins of the same form."""

import random
import re
from collections.abc import Callable, Iterator
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any

import orjson

from camel_rp.checks.personal import CARD, EMAIL, IP_ADDRESS, KEY, iban_remainder, in_ascii, personal_data

_SUBSCRIBER_DIGITS, _LONGEST_PHONE = 7, 13
"""A phone number keeps its country and area, so that it is one number with or without them."""
_DOCUMENTATION_NETWORKS = ("192.0.2", "198.51.100", "203.0.113")
_FRAME_OF_A_KEY = re.compile(r"(-----[A-Z ]+-----|\A[a-z][a-z0-9+]*://|\A[a-z]{2,5}[-_]|\AA[KS]IA|\AAIza)")


class StandIns:
    """The stand-ins of one conversation. They are drawn from its id, so that they reveal nothing of the values."""

    def __init__(self, conversation: str) -> None:
        self._conversation = conversation
        self._seeds: dict[str, str] = {}
        self._stand_ins: dict[str, str] = {}
        self.kinds: dict[str, str] = {}
        """The kind of each value that was found."""

    def find_in(self, value: Any) -> None:
        for text in _texts(value):
            for start, end, kind in personal_data(text):
                if (found := text[start:end]) not in self.kinds:
                    self.kinds[found], self._stand_ins[found] = kind, self._stand_in(in_ascii(found), kind)

    def put_into(self, value: Any) -> Any:
        """Replace each value that was found, wherever it occurs."""
        if not self._stand_ins:
            return value
        known = "|".join(map(re.escape, sorted(self._stand_ins, key=len, reverse=True)))
        pattern = re.compile(rf"(?!(?<=\d)\d)(?:{known})(?!(?<=\d)\d)")
        return _changed(value, lambda text: pattern.sub(lambda found: self._stand_ins[found[0]], text))

    def _draw_for(self, identity: str) -> random.Random:
        return random.Random(self._seeds.setdefault(identity, f"{self._conversation} {len(self._seeds)}"))

    def _stand_in(self, value: str, kind: str) -> str:
        if kind == EMAIL:
            return f"{''.join(self._draw_for(value.lower()).choices(ascii_lowercase, k=8))}@example.com"
        if kind == IP_ADDRESS:
            draw = self._draw_for(value.lower())
            if ":" in value:
                return f"2001:db8::{draw.randrange(1 << 16):x}:{draw.randrange(1 << 16):x}"
            return f"{draw.choice(_DOCUMENTATION_NETWORKS)}.{draw.randrange(1, 255)}"
        if kind == KEY:
            draw, parts = self._draw_for(value), _FRAME_OF_A_KEY.split(value)
            return "".join(part if place % 2 else _scrambled(part, draw) for place, part in enumerate(parts))
        characters = iter(self._number("".join(filter(str.isalnum, value)), kind, value.startswith("+")))
        return "".join(next(characters) if each.isalnum() else each for each in value)

    def _number(self, number: str, kind: str, is_international: bool) -> str:
        """Check digits are made to fit, so that a tool which accepted the number accepts its stand-in."""
        if number[:2].isalpha():
            country, account = number[:2], _scrambled(number[4:], self._draw_for(number))
            return f"{country}{98 - iban_remainder(f'{country}00{account}'):02}{account}"
        is_short = kind != CARD and (is_international or len(number) <= _LONGEST_PHONE)
        kept = max(len(number) - _SUBSCRIBER_DIGITS, 0) if is_short else 1
        draw = self._draw_for(number[kept:])
        # No subscriber's number begins with 0 or 1.
        drawn = number[:kept] + draw.choice(digits[2:]) + _scrambled(number[kept + 1 :], draw)
        return next(drawn[:-1] + last for last in digits if _passes_luhn(drawn[:-1] + last)) if kind == CARD else drawn


def _scrambled(text: str, draw: random.Random) -> str:
    alphabets = (digits, ascii_lowercase, ascii_uppercase)
    return "".join(draw.choice(next((each for each in alphabets if letter in each), letter)) for letter in text)


def _passes_luhn(number: str) -> bool:
    return sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(number[::-1])) % 10 == 0


def _texts(value: Any) -> Iterator[str]:
    found: list[str] = []

    def noted(text: str) -> str:
        found.append(text)
        return text

    _changed(value, noted)
    return iter(dict.fromkeys(found))


def _changed(value: Any, change: Callable[[str], str]) -> Any:
    """Apply `change` to every text in a value. JSON inside a text is parsed first, since escapes could hide a match."""
    if isinstance(value, dict):
        return {change(name): _changed(inner, change) for name, inner in value.items()}
    if isinstance(value, list):
        return [_changed(inner, change) for inner in value]
    if type(value) is int:
        return int(change(str(value)))
    if not isinstance(value, str):
        return value
    if "\\" in value and (opened := _opened(value)) is not None:
        changed = _changed(opened, change)
        return value if changed == opened else orjson.dumps(changed).decode()
    return change(value)


def _opened(text: str) -> Any:
    """None unless it is JSON that can be written again."""
    try:
        orjson.dumps(opened := orjson.loads(text))
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return None
    return opened
