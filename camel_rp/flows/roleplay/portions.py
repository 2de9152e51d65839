"""Gives the assistant the task piece by piece, since a small model that sees all of it does all of it at once."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from camel_rp.flows.roleplay import task_parts
from camel_rp.flows.roleplay.asked import names_a_fault
from camel_rp.flows.roleplay.stems import stems_of, telling

_MAY_BE_FOR_ALL = re.compile(r"""\w: |\d, \d+, \d| ["“'`]|\b(?:both|these|following|all in|all of them)\b""")
_FACT = re.compile(r"\d+|(?<=[a-z,] )[A-Z]\w+")
_QUOTED = re.compile(r"""“[^“”]+”|"[^"]+"|`[^`]+`|(?<![\w'])'[^']+'(?!\w)""")
_OPENING_VERB = re.compile(r"\A(?:[Pp]lease )?[^\W\d]+ (?:(?:me|up|of|out|with|together) )?(?=(?:an?|the|one|\d+) )")
_COUNT = re.compile(r"(?<![^ ])[2-9](?= [a-z])")
_COUNTS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_MOST_CHARACTERS, _FEWEST_WORDS_SHOWN, _WORDS_FOR_ONE_LACKING = 600, 3, 4


class Portion(NamedTuple):
    """What goes with one instruction."""

    reminder: str = ""
    """The task's own words for it, unless the instruction has them all."""
    held_back: Sequence[str] = ()
    """The passages of the task that the assistant is still not shown, one for each piece."""
    limit: str = ""
    """The sum that a list of purchases must stay within."""
    is_question: bool = False
    """Whether it only asks about work that is there."""


def first(task: str, instruction: str, listed: Sequence[str]) -> Portion:
    if len(task) > _MOST_CHARACTERS or "\n" in task:  # It may hold material that every piece needs.
        return Portion()
    passages = task_parts.of_later_pieces(task, f"{listed[0]} {instruction}", listed[1:])
    if len(listed) > 1 and not passages:  # A reminder of the whole task would call for all of it.
        return Portion()
    held_back = [each for each in passages if not _is_asked_for(each, task, instruction)]
    shown = without(task, held_back)
    # The end of a sentence may give the data or the occasion for every piece in it.
    if held_back and (_MAY_BE_FOR_ALL.search("".join(held_back)) or len(telling(shown)) < _FEWEST_WORDS_SHOWN):
        return Portion()
    return Portion("" if _has_the_gist(instruction, shown) else shown, held_back)


def missed(task: str, instruction: str, listed: Sequence[str]) -> str:
    """The words for the first piece, if the instruction asks for a later one, or lacks their count or example."""
    if 2 * len(telling(listed[0]) & telling(instruction)) < len(telling(listed[0])):
        later = first(task, listed[0], listed).held_back
        if any(_is_asked_for(each, task, instruction) for each in later):
            return listed[0]
    if not (held_back := first(task, instruction, listed).held_back):
        return ""
    shown, asked = without(task, held_back), instruction.casefold()
    said = {*stems_of(instruction), *(str(n) for n, name in enumerate(_COUNTS, 1) if name in asked)}
    lacks_count = set(_COUNT.findall(task_parts.part_before(task, held_back[0]))) - said
    return shown if lacks_count or any(each.casefold() not in asked for each in _quoted(shown)) else ""


def following(
    task: str, held_back: Sequence[str], instruction: str, listed: Sequence[str], *, is_last: bool
) -> Portion:
    due = [each for each in held_back if is_last or _is_asked_for(each, task, instruction)]
    # In whatever words, a user that has added nothing to its list asks for a piece of it, or for a fix.
    if not due and 0 < len(listed) <= len(held_back):
        nearest = max(held_back, key=lambda each: len(telling(each) & telling(instruction)))
        due = [nearest] if telling(nearest) & telling(instruction) or not names_a_fault(instruction) else []
    if not due:
        return Portion("", held_back)
    words = [task_parts.facts_before(task, due[0]), *map(task_parts.as_sentence, due)]
    return Portion(_unless_said(" ".join(words).strip(), instruction), [each for each in held_back if each not in due])


def without(task: str, held_back: Sequence[str]) -> str:
    for passage in held_back:
        before, _, after = task.rpartition(passage)
        task = before + ("." if passage.endswith((".", "?", "!")) and before[-1:] not in ".?!" else "") + after
    return task


def as_listed(held_back: Sequence[str], listed: Sequence[str]) -> dict[str, str]:
    """Each in the user's words if they are true to the task's. A small model drops or bends conditions."""
    return {
        each: next((piece for piece in listed[1:] if _is_true_to(each, piece)), task_parts.bare(each))
        for each in held_back
    }


def _is_true_to(passage: str, piece: str) -> bool:
    """A quotation that the task lacks is the work itself."""
    words = task_parts.bare(passage)
    return _has_the_gist(piece, _OPENING_VERB.sub("", words)) and _quoted(piece) <= _quoted(words)


def _quoted(text: str) -> set[str]:
    return {each[1:-1] for each in _QUOTED.findall(text)}


def _is_asked_for(passage: str, task: str, instruction: str) -> bool:
    own = telling(passage) - telling(without(task, [passage])) or telling(passage)
    return 2 * len(own & telling(instruction)) > len(own)


def _has_the_gist(instruction: str, text: str) -> bool:
    """Every figure and name, and most words. Shown much the same twice, a small model may copy it into its answer."""
    words = telling(text)
    lacking = words - telling(instruction)
    return _WORDS_FOR_ONE_LACKING * len(lacking) <= len(words) and not lacking & stems_of(" ".join(_FACT.findall(text)))


def _unless_said(text: str, instruction: str) -> str:
    return text if telling(text) - telling(instruction) else ""
