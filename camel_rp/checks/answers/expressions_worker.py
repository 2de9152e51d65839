"""The process that compares expressions. `expressions` starts it as a script, and it ends when its input does."""

import faulthandler
import json
import re
import signal
import sys
from dataclasses import replace
from typing import Any


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    verdicts, sys.stdout = sys.stdout, sys.stderr
    _are_equal("x", "x")  # Loading is slow, and must not count against the first answer's time.
    print("ready", file=verdicts, flush=True)
    for line in sys.stdin:
        expected, found, seconds = json.loads(line)
        # Unlike a Python thread or signal handler, this ends the process in the middle of a huge multiplication.
        faulthandler.dump_traceback_later(seconds, exit=True)
        verdict = _are_equal(expected, found)
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(verdict), file=verdicts, flush=True)


def _are_equal(expected: str, found: str) -> bool | str | None:
    if not (wanted := _parsed(expected)):
        return "unreadable"
    try:
        return _is_same(wanted[0], given[0]) if (given := _parsed(found)) else None
    except Exception:  # SymPy has no one error for what it cannot work out.
        return None


def _is_same(wanted: Any, found: Any) -> bool | None:
    """Compare exactly. math-verify's own comparison rounds, and so takes any two tiny numbers for equal."""
    from sympy import Eq, Expr, FiniteSet, Float, MatrixBase, Rational, Union, simplify

    if isinstance(found, Eq) and not isinstance(wanted, Eq) and found.lhs.is_Symbol:
        return None if found.lhs in wanted.free_symbols else _is_same(wanted, found.rhs)
    if isinstance(wanted, MatrixBase):
        return wanted.shape == found.shape and (all(map(_is_same, wanted, found)) or None)
    if isinstance(wanted, Expr) and isinstance(found, Expr):
        a, b = (each.xreplace({x: Rational(str(x)) for x in each.atoms(Float)}).doit() for each in (wanted, found))
        if a == b or simplify(a - b) == 0:
            return True
        return False if a.free_symbols == b.free_symbols and (a - b).equals(0) is False else None
    if isinstance(wanted, FiniteSet | Union) and type(wanted) is type(found):
        table = [[_is_same(a, b) for b in found.args] for a in wanted.args]
        return all(map(any, [*table, *zip(*table, strict=True)])) or None
    is_alike = type(wanted) is type(found) and len(wanted.args) == len(found.args)
    return (is_alike and (all(map(_is_same, wanted.args, found.args)) if wanted.args else wanted == found)) or None


def _parsed(text: str) -> Any:
    from math_verify import LatexExtractionConfig, parse

    text = text.replace("$", "").replace("**", "^").replace("π", r"\pi ").replace("°", r"^\circ")
    text = re.sub(r"(?:(?<!\\)sqrt|√)(?:\(([^()]*)\)|(\d+|[a-z]))", r"\\sqrt{\1\2}", text)
    text = re.sub(r"(?<![\\a-z])(pi|sin|cos|tan|log|ln|exp)\b", r"\\\1", text)
    latex = LatexExtractionConfig()
    # Its own way of dropping units reads 3s as 3.
    latex = replace(latex, normalization_config=replace(latex.normalization_config, units=False))
    # LaTeX alone: the reader of plain expressions uses eval, and settles for any number in the text.
    return parse(f"${text}$", [latex], "no_fallback", "first_match", parsing_timeout=None)


if __name__ == "__main__":
    main()
