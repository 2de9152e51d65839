"""The check that a conversation's last answer is the one in its task's column."""

import math
import re
from typing import Any

from camel_rp.checks.answers import numbers
from camel_rp.checks.answers.comparison import compare
from camel_rp.checks.answers.expressions import Unreadable
from camel_rp.checks.answers.statements import in_a_solution, statements, untypeset
from camel_rp.checks.check import rejection
from camel_rp.checks.columns import cell, items
from camel_rp.checks.judge import Assess
from camel_rp.checks.plain import plain
from camel_rp.core.marks import UNSCORED, Mark, at_turn
from camel_rp.core.records import Record, Task

NAME = "answer"
NO_VERDICT = "It is in doubt, and has no verdict"
_LONGEST_EXPECTED = 200
_RIGHT_FROM, _WRONG_UP_TO = 8, 3
_NO_VALUE = re.compile(r"\W*|nan|#(?:N/A|(?:REF|VALUE|DIV/0|NUM)!|NAME\?)", re.IGNORECASE)
_REMEDY = 'Add --judge-model NAME to have a judge decide, or have replies end in "Answer: " and the value alone.'


class AnswerCheck:
    def __init__(self, column: str) -> None:
        self._column = column
        self._has_decimal_commas = False

    def look_at(self, task: Task) -> None:
        """Note whether the column has decimal commas. Call it for every task before any conversation is checked."""
        read = filter(None, map(numbers.number, self.accepted(task)))
        self._has_decimal_commas = self._has_decimal_commas or any(each.has_decimal_comma for each in read)

    def accepted(self, row: Record | Task) -> list[str]:
        return [text for item in items(cell(row, self._column)) if (text := _expected(item))]

    async def __call__(self, record: Record) -> Mark | None:
        if not (accepted := self.accepted(record)):
            return rejection(NAME, f"{UNSCORED}Its column {self._column!r} has no number, choice or short answer.")
        turn, reply = _last_reply(record)
        *earlier, last = statements(reply)
        if ambiguity := self._ambiguity(accepted, last):
            return rejection(NAME, UNSCORED + ambiguity)
        try:
            verdict = await self._verdict(accepted, last, record.task)
            # "She has 18 eggs" may lead up to "18". An earlier answer with another verdict leaves the result in doubt.
            leads_up = re.compile(rf"(?<![^ $*]){re.escape(last)}(?![^ $*])")
            for text in dict.fromkeys(text for text in earlier if not leads_up.search(text)):
                if verdict is not None and bool(await self._verdict(accepted, text, record.task)) != verdict:
                    verdict = None
        except Unreadable as expected:
            return rejection(NAME, f'{UNSCORED}The expected answer "{expected}" cannot be read as an expression.')
        if verdict:
            return None
        wanted = " or ".join(map(_quoted, accepted))
        if verdict is False:
            return rejection(NAME, at_turn(turn, f"Its answer is {_quoted(last)}, not {wanted}."))
        doubt = f"It is not plain that {_quoted(reply[-50:])} gives {wanted}. {_REMEDY}"
        return rejection(NAME, UNSCORED + at_turn(turn, doubt))

    async def _verdict(self, accepted: list[str], found: str, task: str) -> bool | None:
        commas = self._has_decimal_commas
        verdicts = [await compare(expected, found, task, among_decimal_commas=commas) for expected in accepted]
        return True if True in verdicts else None if None in verdicts else False

    def _ambiguity(self, accepted: list[str], found: str) -> str:
        for expected in accepted:
            if (read := numbers.number(expected)) and read.is_ambiguous:
                # A decimal seldom ends in 0, so "1.200" may well have a thousands separator.
                looks_grouped = "." in read.digits and read.digits.endswith("0") and found != expected
                if self._has_decimal_commas or looks_grouped:
                    small, large = sorted(read.faces, key=abs)
                    return (
                        f'The expected answer "{expected}" is ambiguous: it may be {float(small):g} or {large}. '
                        "Write the column with decimal points, no thousands separators and no closing zeros."
                    )
        return ""


def is_for_the_judge(marks: list[Mark]) -> bool:
    """Whether only doubt about its answer rejects it. An unreadable cell does not count: its mark names no turn."""
    against = [mark for mark in marks if mark.rejects]
    return bool(against) and all(mark.name == NAME and mark.is_unscored and mark.bad_turn for mark in against)


async def settled(marks: list[Mark], record: Record, assess: Assess) -> list[Mark]:
    """The marks, with the judge's verdict in place of the doubt."""
    turn, found = _last_reply(record)[0], await assess(record)
    if isinstance(found, str):
        mark = Mark(NAME, True, None, UNSCORED + at_turn(turn, f"{NO_VERDICT}: {found}"))
    elif found.score >= _RIGHT_FROM:
        mark = Mark(NAME, False, None, f"By the judge: {found.reason}")
    else:
        mark = Mark(NAME, True, None, at_turn(turn, f"By the judge: {found.reason}"))
        mark = mark._replace(reason=UNSCORED * (found.score > _WRONG_UP_TO) + mark.reason)
    return [mark if each.name == NAME else each for each in marks]


def _last_reply(record: Record) -> tuple[int, str]:
    """The turn and the text of the assistant's last message."""
    said = plain(record)
    for message, text, (turn, _) in reversed(list(zip(said.record.messages, said.texts, said.places, strict=True))):
        if message.role == "assistant":
            return turn, "" if message.tool_calls else text.strip()
    return 0, ""


def _expected(item: Any) -> str:
    """A cell's value as plain text. Empty if it is blank, too long or a spreadsheet error."""
    if isinstance(item, float):
        return f"{item:.15g}" if math.isfinite(item) else ""
    text = untypeset(in_a_solution(str(item))) if isinstance(item, str | int) else ""
    return text if len(text) <= _LONGEST_EXPECTED and not _NO_VALUE.fullmatch(text) else ""


def _quoted(text: str) -> str:
    return f'"{" ".join(text.split())[:120]}"'
