"""The one reader of role-play replies: it repairs what is cosmetic, and reports the rest."""

import re
from dataclasses import dataclass, replace

from camel_rp.core.debris import split_reasoning
from camel_rp.core.text import mask_literals, trim
from camel_rp.flows.turns import endings, phrases
from camel_rp.flows.turns.fences import with_closed_fence
from camel_rp.flows.turns.markers import (
    DONE_TOKEN,
    NOTHING,
    NOTHING_THEN_TEXT,
    Marker,
    closing_start,
    drop_done_signals,
    find_done_tokens,
    find_inline_marker,
    find_markers,
    marker_at,
    text_after,
)
from camel_rp.flows.turns.sides import find_overrun, find_own_start, find_relabelled_overrun, is_flipped

_OWN_MARKER = {"user": "instruction", "assistant": "solution"}
_USUAL = {"user": re.compile(r"Instruction: [A-Za-z]"), "assistant": re.compile(r"Solution: [A-Za-z]")}
_NO_INPUT = "\nInput: None"
_USUAL_END = {"user": _NO_INPUT, "assistant": "Next request."}
_NEEDS_READING = ("`", "~", "done", "instruction", "input", "solution", "next request")
_BLOCK = re.compile(r"[ \t]|```|~~~|[-*+•] |\d{1,3}[.)] |#{1,6} |\||>|\$\$")
_OUTPUT_LINE = re.compile(r"\n[*_]{0,2}(?:expected )?output[*_]{0,2}[:：]", re.IGNORECASE)
_PLURAL_MARKER = re.compile(r"\A(?:Instructions:|\*\*Instructions:\*\*)\s*")
_MARKER_BEFORE_CLOSING = re.compile(r"(?<=\n)\*{0,2}Solution:\*{0,2}\s{1,4}(?=Next request\.?\Z)")
_MOST_PASSES = 8


@dataclass(slots=True)
class Parsed:
    text: str = ""
    """Normalised, as it would enter the transcript. Empty when nothing was said."""
    body: str = ""
    """The same without markers."""
    done: bool = False
    """The user ends the task, and asks for nothing more."""
    flipped: bool = False
    """The reply is the other side's turn."""
    overran: bool = False
    """The speaker went on into the other side's turn, which was cut away."""


def parse(text: str, role: str, *, markers: bool = True, asked: str = "", answer: str = "") -> Parsed:
    """Read a reply of the `user` or the `assistant`.

    `asked` is the message that the assistant answers. It tells sample dialogue written on request from a speaker
    who has taken the other's part. `answer` is the message that the user follows, which may have left a question open.
    """
    if markers and _is_in_form(text, role):
        return Parsed(text, strip_markers(text, role))
    parsed = _read(text, role, markers, asked, answer)
    # Taking one layer off can bare another, such as a marker behind a done token.
    for _ in range(_MOST_PASSES):
        if parsed.text in (text, ""):
            break
        text, again = parsed.text, _read(parsed.text, role, markers, asked, answer)
        parsed = replace(again, flipped=parsed.flipped or again.flipped, overran=parsed.overran or again.overran)
    return parsed


def strip_markers(content: str, role: str) -> str:
    """A message of a transcript as plain dialogue."""
    if (usual := _USUAL.get(role)) and usual.match(content) and "done" not in content.lower():
        # Nearly every stored message is this plain, and curation strips millions.
        return _body(content.partition(" ")[2].rstrip(), role)
    content = _unmarked(content, role)
    return _body(trim(drop_done_signals(content, mask_literals(content))), role)


def split_input(said: str) -> tuple[str, str]:
    """Part what follows `Instruction:` into the instruction and its input, if it has a real one."""
    if said.endswith(_NO_INPUT) and said.lower().count("input") == 1 and not ("`" in said or "~" in said):
        return said.removesuffix(_NO_INPUT).rstrip(), ""
    marker = _input_marker(said)
    if not marker:
        return said, ""
    given = text_after(said, marker)
    nothing = NOTHING.match(given)
    return said[: marker.start].rstrip(), trim(given[nothing.end() :] if nothing else given)


def _is_in_form(text: str, role: str) -> bool:
    """Plain prose behind the right marker, with nothing in it that a closer reading could act on."""
    if not (_USUAL[role].match(text) and text.isascii() and text.endswith(_USUAL_END[role])):
        return False
    between = text[text.index(" ") : -len(_USUAL_END[role])].lower()
    return not any(map(between.__contains__, _NEEDS_READING)) and split_reasoning(text)[1] == text


def _read(text: str, role: str, markers: bool, asked: str, answer: str) -> Parsed:
    said, marked = trim(split_reasoning(text.removeprefix("\ufeff"))[1]), False
    if role == "user" and (endings.is_only_token(said) or endings.closes_with_wrapped_token(said, answer)):
        return Parsed(done=True)
    if markers and role == "user":
        said = _with_labelled_input_last(said)
    if markers:
        said, marked = _drop_opening(said, _OWN_MARKER[role], asked)
    masked = mask_literals(said)
    if markers and is_flipped(masked, role, marked, asked):
        said = with_closed_fence(said)
        return Parsed(_with_marker(said, role), said, flipped=True)

    cut = find_overrun(masked, role, asked) if markers else find_relabelled_overrun(masked, role, asked)
    overran = cut is not None
    if overran:
        said = said[:cut].rstrip().removesuffix("\n---")
        masked = masked[: len(said)]
    if role == "user" and _ends_task(masked, marked, answer):
        return Parsed(done=True)

    if markers and role == "assistant" and (stray := _MARKER_BEFORE_CLOSING.search(masked)):
        said, masked = (text[: stray.start()] + text[stray.end() :] for text in (said, masked))
    said = with_closed_fence(trim(drop_done_signals(said, masked)))
    if not markers:
        return Parsed(said, said, overran=overran)
    if role == "user":
        said = _with_plain_input(_with_request_first(said if marked else _PLURAL_MARKER.sub("", said)))
    return Parsed(_with_marker(said, role), _body(said, role), overran=overran)


def _drop_opening(text: str, name: str, asked: str) -> tuple[str, bool]:
    """Take off the speaker's marker and what needlessly precedes it; say whether there was one."""
    own = marker_at(text)
    if not (own and own.name == name and not own.counted):
        text = text.lstrip() if marker_at(text.lstrip()) else text
        found = find_own_start(mask_literals(text), name, asked)
        if not found:
            return text, False
        own, keep_preamble = found
        if keep_preamble:
            return trim(text[: own.start] + text_after(text, own)), True
    said = trim(text_after(text, own))
    doubled = marker_at(said)
    if doubled and doubled.name == name and not (doubled.counted or doubled.heading):
        return trim(text_after(said, _last_of_run(said, doubled))), True
    return said, True


def _unmarked(text: str, role: str) -> str:
    marker = marker_at(text)
    return text_after(text, marker) if marker and marker.name == _OWN_MARKER.get(role) else text


def _last_of_run(text: str, marker: Marker) -> Marker:
    while (following := marker_at(text, marker.end + 1)) and following.name == marker.name:
        marker = following
    return marker


def _ends_task(masked: str, marked: bool, answer: str) -> bool:
    tokens = find_done_tokens(masked)
    if not tokens:
        return False
    said = DONE_TOKEN.sub("\n", _unmarked(masked, "user")).strip()
    rest = _body(said, "user")
    if split_input(said)[1] and not (NOTHING.fullmatch(rest) or phrases.is_small_talk(rest)):
        return False
    is_marked = marked or bool(_input_marker(masked))
    return endings.token_ends_task(masked, tokens[-1], rest, answer, marked=is_marked)


def _with_labelled_input_last(said: str) -> str:
    """`Input:` and then `Instruction:` change places."""
    first = marker_at(said)
    if not first or first.name != "input":
        return said
    found = find_markers(mask_literals(said))
    if [marker.name for marker in found] != ["input", "instruction"]:
        return said
    return f"{said[found[1].start :]}\n{said[: found[1].start].rstrip()}"


def _with_request_first(said: str) -> str:
    """An instruction cannot open with its input."""
    marker = marker_at(said.lstrip())
    if not marker or marker.name != "input":
        return said
    given = trim(text_after(said.lstrip(), marker))
    if nothing := NOTHING_THEN_TEXT.match(given):
        request = trim(given[nothing.end() :])
        return f"{with_closed_fence(request)}\nInput: None" if request and not _input_marker(request) else request
    masked = mask_literals(given)
    for gap in ("\n\n", "\n"):
        material, _, last = masked.rpartition(gap)
        if material and phrases.asks_for_something(last) and not _input_marker(last):
            space = "\n" if _BLOCK.match(given) else " "
            return f"{given[len(material) :].strip()}\nInput:{space}{given[: len(material)].rstrip()}"
    return given


def _input_marker(said: str) -> Marker | None:
    if "input" not in said.lower():
        return None
    masked = mask_literals(said)
    inputs = [marker for marker in find_markers(masked) if marker.name == "input"]
    if not inputs:
        return find_inline_marker(masked, "input")
    if NOTHING.fullmatch(text_after(said, inputs[-1])) and (len(inputs) == 1 or "utput" in masked):
        return inputs[-1]
    # With an output after it, the label belongs to an example.
    return None if _OUTPUT_LINE.search(masked, inputs[0].end) else inputs[0]


def _with_plain_input(said: str) -> str:
    marker = _input_marker(said)
    if not marker or said.startswith(("Input: ", "Input:\n", "Input:\r"), marker.start):
        return said
    given = text_after(said, marker)
    gap = "" if given[:1] in "\r\n" else " "
    return f"{said[: marker.start]}Input:{gap}{given}"


def _with_marker(said: str, role: str) -> str:
    if not said:
        return ""
    inner = marker_at(said)
    on_own_line = _BLOCK.match(said) or (inner and inner.name != "input")
    gap = "\n" if on_own_line else " "
    return f"{_OWN_MARKER[role].title()}:{gap}{said}"


def _body(said: str, role: str) -> str:
    said = said[: closing_start(said)].rstrip()
    return "\n\n".join(filter(None, split_input(said))) if role == "user" else said
