"""Between a reply, the message that a record keeps, and the plain words that a model or a dataset gets."""

import re
from dataclasses import dataclass

from camel_rp.flows.turns.markers import (
    NOTHING,
    Marker,
    closing_start,
    drop_done_signals,
    find_inline_marker,
    find_markers,
    marker_at,
    may_hold_done_token,
    text_after,
)
from camel_rp.text.fences import MARK, with_closed_fence
from camel_rp.text.strings import mask_literals, trim

OWN_MARKER = {"user": "instruction", "assistant": "solution"}
LABEL = {"user": "Instruction:", "assistant": "Solution:"}
_ENDING = {"user": "\nInput: None", "assistant": "\nNext request."}
_BLOCK = re.compile(MARK + r"|[ \t]|[-*+•] |\d{1,3}[.)] |#{1,6} |\||>|\$\$")
_OUTPUT_LINE = re.compile(r"\n[*_]{0,2}(?:expected )?output[*_]{0,2}[:：]", re.IGNORECASE)


@dataclass(slots=True)
class Parsed:
    text: str = ""
    """As it would enter the transcript. Empty when nothing was said."""
    body: str = ""
    """The same without markers."""
    done: bool = False
    """The user ends the conversation, and asks for nothing more."""
    flipped: bool = False
    """The reply is marked as the other side's turn."""
    overran: bool = False
    """The speaker went on into the other side's turn, which was cut away."""


def as_written(words: str, role: str, *, markers: bool, by_a_person: bool = False) -> Parsed:
    """Plain words, with the markers of a record if it has them. `strip_markers` gives the same words back."""
    words = trim(words)
    if role == "assistant":
        words = with_closed_fence(words)
    if not (markers and words):
        return Parsed(words, words)
    if words.startswith(LABEL[role]):  # A prompt of the user's own may ask for the markers.
        return Parsed(words, strip_markers(words, role))
    text = with_marker(words, role)
    if (role == "user" and not by_a_person) or strip_markers(text, role) != words:
        text += _ENDING[role]
    return Parsed(text, words)


def with_marker(said: str, role: str) -> str:
    inner = marker_at(said)
    is_on_own_line = _BLOCK.match(said) or (inner and inner.name != "input")
    return said and LABEL[role] + ("\n" if is_on_own_line else " ") + said


def strip_markers(content: str, role: str) -> str:
    """A message of a transcript as plain dialogue."""
    if (label := LABEL.get(role)) and content.startswith(label):
        content = content.removeprefix(label).lstrip(" \t")
    elif (marker := marker_at(content)) and marker.name == OWN_MARKER.get(role):
        content = text_after(content, marker)
    if (ending := _ENDING.get(role)) and content.endswith(ending):
        return trim(content.removesuffix(ending))
    if may_hold_done_token(content):
        content = drop_done_signals(content, mask_literals(content))
    said = trim(content)
    said = said[: closing_start(said)].rstrip()
    return "\n\n".join(filter(None, split_input(said))) if role == "user" else said


def split_input(said: str) -> tuple[str, str]:
    """Part what follows `Instruction:` into the instruction and its input, if it has a real one."""
    if said.endswith(_ENDING["user"]):
        return said.removesuffix(_ENDING["user"]).rstrip(), ""
    if not (marker := input_marker(said)):
        return said, ""
    given = text_after(said, marker)
    nothing = NOTHING.match(given)
    return said[: marker.start].rstrip(), trim(given[nothing.end() :] if nothing else given)


def input_marker(said: str) -> Marker | None:
    if "input" not in said.lower():
        return None
    masked = mask_literals(said)
    inputs = [marker for marker in find_markers(masked) if marker.name == "input"]
    if not inputs:
        return find_inline_marker(masked, "input")
    if NOTHING.fullmatch(text_after(said, inputs[-1])):
        return inputs[-1]
    # With an output after it, the label belongs to an example.
    return None if _OUTPUT_LINE.search(masked, inputs[0].end) else inputs[0]
