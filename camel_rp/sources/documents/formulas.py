"""Writing on one line what a page sets above or below it, so that 10⁶ is not read as 106."""

import re

_PLAIN = "0123456789+-−=()"
RAISED, _LOWERED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎"
_NEEDS_NO_SIGN = re.compile(r"(?:\[[^\[\]]*\]|[®™©℠°*†‡§¶′″])*")
"""A reference such as [1], or a mark that cannot be taken for a part of the word before it."""
_ONE_TERM = re.compile(r"[\d.]+|\w")


def raised(text: str) -> str:
    return _shifted(text, RAISED, "^")


def lowered(text: str) -> str:
    return _shifted(text, _LOWERED, "_")


def with_scripts(base: str, below: str = "", above: str = "") -> str:
    return base + lowered(below) + raised(above)


def fraction(above: str, below: str) -> str:
    """In brackets, since a whole number may stand before it."""
    return f"({_grouped(above)}/{_grouped(below)})"


def root(text: str, degree: str = "") -> str:
    return f"root({degree}, {text})" if degree else f"√({text})"


def _shifted(text: str, forms: str, sign: str) -> str:
    if not text.strip(_PLAIN):
        return text.translate(str.maketrans(_PLAIN, forms))
    return text if _NEEDS_NO_SIGN.fullmatch(text) else f"{sign}({text})"


def _grouped(text: str) -> str:
    return text if _ONE_TERM.fullmatch(text) else f"({text})"
