"""Where a speaker's own turn starts and stops, in a reply that also holds the other side's markers.

Every `masked` argument comes from `mask_literals`. `asked` is the message being answered.
"""

import re

from camel_rp.core.text import HIDDEN
from camel_rp.flows.turns import phrases
from camel_rp.flows.turns.markers import (
    DONE_TOKEN,
    NOTHING,
    Marker,
    closing_start,
    find_inline_marker,
    find_markers,
)

_WANTS_SAMPLES = re.compile(
    r"\b(?:instructions?|few-shot|prompts?|pairs|(?:training|fine-?tuning) (?:data|examples?|samples?)"
    r"|dialog(?:ue)?s?|transcripts?|conversations?)\b(?![:：])|指令",
    re.IGNORECASE,
)
_SHOWS_SOLUTION = re.compile(
    r"\b(?:this|these|following|my|student['’]?s?|proposed|given|sample|example) (?:\w+ )?solutions?\b"
    r"|\bsolutions? below\b|(?:^|\n|: )(?:problem|question|exercise|example)s?(?: \d+)?:",
    re.IGNORECASE,
)
_POINTS_TO_EXAMPLE = re.compile(
    r"\b(?:(?:the|this|same) way|(?:like|as) (?:this|so|i did|shown|in|below|mine|the first)|worked|pattern"
    r"|(?:my|this|the) (?:example|sample|model|answer|attempt|work(?:ing)?|first one)|same (?:format|style|method)"
    r"|check|verify|grade|mistakes?|wrong)\b|例|ejemplo|exemple|beispiel|пример",
    re.IGNORECASE,
)
_FURTHER_PROBLEM = re.compile(
    r"\n[ *_#-]{0,6}(?:yours?|now (?:you|do|try|solve|for|this)|problem|question|exercise|input|q\d?:)\b"
    r"|[?？]\s*+\Z|[:：][ *_]*+\Z|\b(?:your turn|do the same)\b",
    re.IGNORECASE,
)
_ANSWER_LABEL = re.compile(r"\n[ *_#-]{0,6}(?:solution|output|response|answer)\b[^\n:]{0,6}:", re.IGNORECASE)
_SPEAKER_LABEL = re.compile(r"\n[*#]{0,3} ?(?:AI )?(User|Human|Assistant)\*{0,2}[:：]")
_FIELD = re.compile(r"[ *]*+\w+(?: \w+)?\**[:：]")
_STEPS = re.compile(r"\s*+(?:1[.)]|[-*•]) [^\n]*+\n\s*+(?:2[.)]|[-*•]) ")
_WORD = re.compile(r"\w+")
_AFTER_CLOSING = re.compile(
    r"Next request\.\*{0,2}(?=\s++[*#]{0,3} ?(?:(?:AI )?User|Instruction)(?: \d{1,3})?\*{0,2}[:：])"
)
_AFTER_NO_INPUT = re.compile(r"Input: None\.?(?=\s++\*{0,2}(?:(?:AI )?Assistant|Solution)\*{0,2}[:：])")
_NO_INPUT = re.compile(r"input\W{1,6}(?:none|n/a|无)\W*+\Z", re.IGNORECASE)
_FILLED_IN_CLOSING = re.compile(r"(?:\n|[.!?] )[*_]{0,3}next request[*_]{0,3}[:：][*_ ]*+\w[^\n]*\Z", re.IGNORECASE)
_REQUEST = re.compile(r"\brequests?\b", re.IGNORECASE)
_NEARBY = 200
_REMARK = 80


def find_own_start(masked: str, name: str, asked: str) -> tuple[Marker, bool] | None:
    """The marker that opens the speaker's turn, and whether the text before it is worth keeping."""
    found = find_markers(masked)
    own = [marker for marker in found if marker.name == name]
    inline = None if own else find_inline_marker(masked, name)
    if inline:
        return (inline, False) if phrases.is_lead_in(masked[: inline.start]) else None
    if not own or (own[0].counted and len(own) > 1 and name == "solution"):
        return None
    preamble = masked[: own[0].start]
    if phrases.is_lead_in(preamble):
        return own[0], False
    if name == "instruction":
        return own[0], found[0].name != "solution"
    restated = found[0].name == "instruction" and phrases.is_lead_in(masked[: found[0].start])
    if restated and _restates(masked[found[0].end : found[1].start], asked, len(own)):
        return own[0], False
    return None


def is_flipped(masked: str, role: str, marked: bool, asked: str) -> bool:
    found = find_markers(masked)
    if _is_unclear_overrun(masked, found) if role == "user" else _ends_in_unclear_instruction(masked, found, asked):
        return True
    theirs = "solution" if role == "user" else "instruction"
    first = found[0] if found else None if marked else find_inline_marker(masked[:_NEARBY], theirs)
    if not first or first.name != theirs or (marked and first.start):
        return False
    preamble, rest = masked[: first.start], masked[first.end :]
    if not phrases.is_lead_in(preamble):
        # A passing remark and then a whole instruction: cutting the latter would leave no solution.
        whole = [marker.name for marker in found] == ["instruction", "input"]
        remark = preamble.rstrip()
        unfinished = closing_start(remark) == len(remark) < _REMARK and HIDDEN not in remark
        return whole and unfinished and find_overrun(masked, role, asked) is not None
    if role == "user":
        return not DONE_TOKEN.fullmatch(rest.strip())
    answers = len(_ANSWER_LABEL.findall(rest))
    if _wants_samples(asked) and (marked or answers or len(found) > 2):
        return False
    if answers:
        return not marked and answers == 1
    if any(marker.name == "input" for marker in found):
        return True
    # Directions for the reader: several numbered ones, or a heading over a list.
    return not (marked or len(found) > 1 or _STEPS.match(rest))


def fills_in_the_closing(masked: str, asked: str) -> bool:
    """A solution ends in `Next request:` and more words, though requests are not its subject."""
    end = masked[-2 * _NEARBY :]
    closing = _FILLED_IN_CLOSING.search(end) if "next request" in end.lower() else None
    return bool(closing and not _REQUEST.search(asked + masked.removesuffix(closing[0])))


def find_overrun(masked: str, role: str, asked: str) -> int | None:
    """Where the speaker starts to write the other side's next turn."""
    found = find_markers(masked)
    if role == "user":
        cut = _user_overrun(masked, found)
        return gap.end() if cut is None and (gap := _AFTER_NO_INPUT.search(masked)) else cut
    cut = _assistant_overrun(masked, found, asked)
    if cut is None and (closing := _AFTER_CLOSING.search(masked)) and not _wants_samples(asked):
        return closing.end()
    return cut


def find_relabelled_overrun(masked: str, role: str, asked: str) -> int | None:
    """The same in a dialogue with no markers, where the sign is the other speaker's name."""
    label = _SPEAKER_LABEL.search("\n" + masked)
    if not label or not label.start() or (label[1] == "Assistant") == (role == "assistant"):
        return None
    is_shown = _is_introduced(masked, label.start()) or _is_a_field(masked, label.start())
    return None if is_shown or _wants_samples(asked) else label.start()


def _user_overrun(masked: str, found: list[Marker]) -> int | None:
    solution = next((marker for marker in found if marker.name == "solution" and marker.start), None)
    if not solution:
        return None
    inputs = [marker for marker in found if marker.name == "input"]
    if inputs and inputs[0].start < solution.start:
        given = masked[inputs[0].end : solution.start]
        if given.strip() and NOTHING.fullmatch(given):
            return solution.start
    shown = _is_introduced(masked, solution.start) or _SHOWS_SOLUTION.search(masked, 0, solution.start)
    if shown or (inputs and inputs[0].start > solution.start):
        return None
    return None if _is_worked_example(masked, solution) else solution.start


def _is_worked_example(masked: str, solution: Marker) -> bool:
    """The request points to it, or goes on after it."""
    before, after = masked[: solution.start], masked[solution.end :]
    if "next request" in after.lower():
        return False
    if _POINTS_TO_EXAMPLE.search(before):
        return True
    if "Instruction" in after:
        return False
    follows_closely = not _is_apart(masked, solution.start)
    goes_on = "\n" in after.strip() and not _STEPS.match(after)
    return not after.strip() or (follows_closely and goes_on) or bool(_FURTHER_PROBLEM.search(after))


def _is_unclear_overrun(masked: str, found: list[Marker]) -> bool:
    """Nothing shows where the request ends, so what follows the user's own solution may be the rest of it."""
    cut = _user_overrun(masked, found)
    if cut is None or _NO_INPUT.search(masked, 0, cut):
        return False
    lost = masked[cut:].partition(":")[2].strip()
    is_last_paragraph = _is_apart(masked, cut) and "\n\n" not in lost
    return not (is_last_paragraph or "next request" in lost.lower() or "Instruction" in lost)


def _ends_in_unclear_instruction(masked: str, found: list[Marker], asked: str) -> bool:
    """With no closing before it and no label after it, it may as well be a part of the solution."""
    if not found or _assistant_overrun(masked, found, asked) != found[-1].start:
        return False
    return not _follows_closing(masked, found[-1].start)


def _assistant_overrun(masked: str, found: list[Marker], asked: str) -> int | None:
    instructions = [marker for marker in found if marker.name == "instruction"]
    if not instructions:
        return None
    first = instructions[0]
    for marker in instructions:
        if _follows_closing(masked, marker.start):
            if marker is first or not _wants_samples(asked):
                return marker.start
            break
    if not first.start or _is_introduced(masked, first.start) or _wants_samples(asked):
        return None
    following = [marker.name for marker in found if marker.start > first.start]
    rest = masked[first.end :].strip()
    if following[:1] == ["input"]:
        return first.start if "\nOutput:" not in rest else None
    if not _is_apart(masked, first.start) or first.counted or first.heading:
        return None
    return first.start if following == ["solution"] or "\n" not in rest else None


def _restates(instruction: str, asked: str, solutions: int) -> bool:
    """The assistant copied the instruction out before solving it, and did not make up its own."""
    if not asked:
        return solutions == 1
    words = set(_WORD.findall(instruction.lower()))
    shared = words.intersection(_WORD.findall(asked.lower()))
    return len(shared) >= (0.9 if _wants_samples(asked) else 0.6) * len(words)


def _follows_closing(masked: str, position: int) -> bool:
    before = DONE_TOKEN.sub("", masked[max(position - 60, 0) : position]).rstrip(" \t\r\n-")
    return closing_start(before) < len(before)


def _is_apart(masked: str, position: int) -> bool:
    return masked.endswith(("\n\n", "\n\r\n"), 0, position)


def _is_introduced(masked: str, position: int) -> bool:
    return masked[:position].rstrip(" \t\r\n*").endswith((":", "："))


def _is_a_field(masked: str, position: int) -> bool:
    """The line follows another with a label, as `User:` may follow `Host:`."""
    return bool(_FIELD.match(masked[:position].removesuffix("\n").rpartition("\n")[2]))


def _wants_samples(asked: str) -> bool:
    return bool(_WANTS_SAMPLES.search(asked))
