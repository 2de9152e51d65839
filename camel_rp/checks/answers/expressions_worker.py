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


def _are_equal(expected: str, found: str) -> bool | None:
    from math_verify import verify

    if not (gold := _parsed(expected)):
        return None
    return bool(verify(gold, _parsed(found), float_rounding=12, timeout_seconds=None))


def _parsed(text: str) -> Any:
    from math_verify import LatexExtractionConfig, parse

    text = (
        " ".join(text.replace(r"\$", "").replace("$", "").split())
        .replace("**", "^")
        .replace("−", "-")
        .replace("π", r"\pi ")
    )
    text = re.sub(r"(?:(?<!\\)sqrt|√)(?:\(([^()]*)\)|(\d+|[a-z]))", r"\\sqrt{\1\2}", text)
    text = re.sub(r"(?<![\\a-z])(pi|sin|cos|tan|log|ln|exp)\b", r"\\\1", text)
    text = re.sub(r"\\(?:text|mathrm)\{ ?(?:square )?[a-z]+\}(?:\^[23])?$", "", text) or text
    latex = LatexExtractionConfig()
    # Its own way of dropping units reads 3s as 3.
    latex = replace(latex, normalization_config=replace(latex.normalization_config, units=False))
    # LaTeX alone: the reader of plain expressions uses eval, and settles for any number in the text.
    return parse(f"${text}$", [latex], "no_fallback", "first_match", parsing_timeout=None)


if __name__ == "__main__":
    main()
