"""The check that a conversation's final answer is the one in its task's column."""

import math
import re
from typing import Any

from camel_rp.checks.answers import expressions, readings
from camel_rp.checks.answers.conclusion import Conclusion, conclusion
from camel_rp.checks.answers.readings import Number, words
from camel_rp.checks.check import Check, rejection
from camel_rp.checks.columns import cell, items
from camel_rp.checks.plain import plain
from camel_rp.core.marks import UNSCORED, Mark, at_turn
from camel_rp.core.records import Record

_LONGEST_EXPECTED = 200
_NO_VALUE = re.compile(r"nan|#(?:N/A|(?:REF|VALUE|DIV/0|NUM)!|NAME\?)", re.IGNORECASE)
_LETTER = re.compile(r"\(?([A-Ja-j])[).]?")
_DATE_OR_RANGE = re.compile(r"\d[-\d/:. ]*")
_LATEX = re.compile(r"\\[a-zA-Z{]|[\^√π]")
_ALGEBRA = re.compile(r"[\w)] ?(?:[+*/=<>]|- ) ?[-\w(]|\b[a-z]-\w\b|\d[a-z](?![a-zA-Z])|[(\[].*[\d,].*[)\]]|^-[a-z]")
_SYNONYMS = {"yes": "true", "no": "false"}


def answer(column: str) -> Check:
    async def check(record: Record) -> Mark | None:
        accepted = [text for item in items(cell(record, column)) if (text := _expected(item))]
        if not accepted:
            return rejection("answer", f"{UNSCORED}Its column {column!r} has no number, choice or short answer.")
        reply = record.final_answer or _last_reply(record)
        for expected in accepted:
            if ". " in expected:  # The dot in "John F. Kennedy" ends no sentence.
                reply = reply.replace(expected, expected.replace(". ", " "))
        said = conclusion(reply)
        verdicts = []
        for expected in accepted:
            is_right, found = await _compare(expected, said, reply, f"{record.task}\n{record.specified_task}")
            if is_right:
                return None
            if is_right is not None:
                verdicts.append(found)
        wanted = " or ".join(map(_quoted, accepted))
        if not verdicts:
            return rejection("answer", f"{UNSCORED}The expected answer {wanted} cannot be read as an expression.")
        if found := next(filter(None, verdicts), ""):
            return rejection("answer", at_turn(record.turns, f"Its answer is {_quoted(found)}, not {wanted}."))
        ending = _quoted(said.marked or said.closing or reply.strip()[-80:])
        return rejection("answer", at_turn(record.turns, f"It has no one clear answer in {ending}. Expected {wanted}."))

    return check


def _last_reply(record: Record) -> str:
    for index, message in reversed(list(enumerate(record.messages))):
        if message.role == "assistant" and not message.tool_calls:
            return plain(record).texts[index]
    return ""


def _expected(item: Any) -> str:
    """Empty if it is of no use."""
    if isinstance(item, float):
        return f"{item:.15g}" if math.isfinite(item) else ""
    text = str(item).strip() if isinstance(item, str | int) else ""
    if "####" in text:
        text = text.rpartition("####")[2].strip()
    if "\\boxed" in text:
        text = conclusion(text[text.rindex("\\boxed") :]).marked
    return text if len(text) <= _LONGEST_EXPECTED and words(text) and not _NO_VALUE.fullmatch(text) else ""


async def _compare(expected: str, said: Conclusion, reply: str, task: str) -> tuple[bool | None, str]:
    """Whether it is right, or None if the expected answer is at fault, and what was found."""
    if wanted := readings.only_a_number(expected):
        number = readings.number(said, task)
        if not number:
            return False, ""
        return _is_same_number(wanted, number), f"{number.text} {number.unit if wanted.unit else ''}".strip()
    bare = readings.untypeset(expected)
    if letter := _LETTER.fullmatch(bare):
        found = readings.choice(said, reply)
        return found == letter[1].upper(), found
    if _is_expression(bare):
        found = readings.expression(said)
        return await expressions.are_equal(expected, found), found
    found = readings.short_text(said, task, most_words=len(words(bare)) + 2)
    whole = said.marked or (said.closing if said.closing == said.opening else "")
    return _meaning(bare) in (_meaning(found), _meaning(whole)), found


def _is_expression(text: str) -> bool:
    if _LATEX.search(text):
        return True
    return bool(_ALGEBRA.search(text)) and not (readings.is_prose(text) or _DATE_OR_RANGE.fullmatch(text))


def _is_same_number(wanted: Number, found: Number) -> bool:
    if wanted.unit and found.unit and wanted.unit.rstrip("s") != found.unit.rstrip("s"):
        return False
    # A column answers "What percentage?" with 25 as often as with 25%. But 0.25 is never 0.25%.
    if wanted.value == found.value or (wanted.face == found.face and abs(wanted.face) >= 1):
        return True
    # A spreadsheet keeps fifteen digits of a third.
    is_rounded = wanted.value.denominator > 10**10
    return is_rounded and abs(wanted.value - found.value) * 10**13 < abs(wanted.value)


def _meaning(text: str) -> list[str]:
    return [_SYNONYMS.get(word, word) for word in words(text)]


def _quoted(text: str) -> str:
    return f'"{" ".join(text.split())[:120]}"'
