"""Reading a reply in the paper's protocol, where the agents write the markers and the done token themselves."""

import re

from camel_rp.flows.turns.markers import (
    DONE_TOKEN,
    NOTHING,
    Marker,
    closing_start,
    drop_done_signals,
    find_markers,
    marker_at,
    may_hold_done_token,
    text_after,
)
from camel_rp.flows.turns.protocol import OWN_MARKER, Parsed, as_written, input_marker, strip_markers, with_marker
from camel_rp.text.fences import TAGGED, with_closed_fence
from camel_rp.text.strings import mask_literals, trim

_WRAPPING = re.compile(rf"{TAGGED}|[\W_]")
_SIDE = r"[*#]{0,3} ?(?:AI )?(?i:user|assistant)\*{0,2}(?:[:：]|[ \t]*+(?:\n|\Z))"
_AFTER_CLOSING = re.compile(
    rf"Next request\.\*{{0,2}}(?=(?i:user|assistant)|\s*+(?:{_SIDE}|[*#]{{0,3}} ?Instruction(?: \d{{1,3}})?\**[:：]))"
)
_AFTER_NO_INPUT = re.compile(rf"Input: None\.?(?=\s++(?:---\s++)?(?:{_SIDE}|\*{{0,2}}Solution\**[:：]))")
_QUESTION_MARKS = ("?", "？", "؟")


def parse(text: str, role: str, *, markers: bool, answer: str = "") -> Parsed:
    """Read a reply's markers and done token. For the user, `answer` is the assistant's last message."""
    said = trim(text.removeprefix("\ufeff"))
    if markers and (cut := _overrun(mask_literals(said), role)) is not None:
        parsed = parse(said[:cut].rstrip().removesuffix("\n---"), role, markers=markers, answer=answer)
        parsed.overran = True
        return parsed
    if role == "user" and ends_task(said, answer):
        return Parsed(done=True)
    said = trim(drop_done_signals(said, mask_literals(said)))
    if not markers:
        return as_written(said, role, markers=False)
    said, is_flipped = _without_own_marker(said, role)
    end = closing_start(said)
    words, closing = said[:end], said[end:]
    if (closed := with_closed_fence(words)) != words:
        said = "\n".join(filter(None, (closed, closing.strip())))
    text = with_marker(_with_input_last(said) if role == "user" else said, role)
    return Parsed(text, strip_markers(text, role), flipped=is_flipped)


def is_in_protocol(text: str) -> bool:
    """Whether a user who was not asked to has written its marker, or the done token."""
    marker = marker_at(text.lstrip())
    return bool((marker and marker.name == "instruction") or (may_hold_done_token(text) and DONE_TOKEN.search(text)))


def is_only_token(text: str) -> bool:
    """Nothing but the done token, in whatever wrapping, and markers with nothing behind them."""
    if not (may_hold_done_token(text) and DONE_TOKEN.search(text)) or any(map(text.__contains__, _QUESTION_MARKS)):
        return False
    rest = strip_markers(strip_markers(trim(DONE_TOKEN.sub("", text)), "user"), "assistant")
    return bool(NOTHING.fullmatch(rest)) or not _WRAPPING.sub("", rest)


def ends_task(said: str, answer: str) -> bool:
    """Whether the done token ends the task: not beside an instruction, a question, or a reply to a question."""
    if not may_hold_done_token(said):
        return False
    if is_only_token(said):
        return True
    masked = mask_literals(said)
    tokens = list(DONE_TOKEN.finditer(masked))
    is_last = bool(tokens) and not masked[tokens[-1].end() :].strip(" .!。\r\n")
    if not (is_last or drop_done_signals(said, masked) != said):
        return False
    if any(marker.name != "solution" for marker in find_markers(masked)):
        return False
    was_asked = strip_markers(answer, "assistant").endswith(_QUESTION_MARKS)
    return not (was_asked or any(map(masked.__contains__, _QUESTION_MARKS)))


def _without_own_marker(said: str, role: str) -> tuple[str, bool]:
    """The text without the speaker's own marker, and whether it opens with the other side's."""
    was_marked = False
    while (marker := marker_at(said)) and marker.name == OWN_MARKER[role] and not _is_one_of_several(said, marker):
        said, was_marked = trim(text_after(said, marker)), True
    if marker or was_marked:
        return said, bool(marker and marker.name not in (OWN_MARKER[role], "input"))
    # An instruction cannot have a second marker inside it, so one that follows a remark moves to the front.
    if role == "user" and (found := find_markers(mask_literals(said))) and found[0].name == "instruction":
        return trim(said[: found[0].start] + text_after(said, found[0])), False
    return said, False


def _is_one_of_several(said: str, marker: Marker) -> bool:
    return marker.counted and sum(other.name == marker.name for other in find_markers(mask_literals(said))) > 1


def _overrun(masked: str, role: str) -> int | None:
    """Where the speaker starts to write the other side's next turn."""
    if gap := (_AFTER_NO_INPUT if role == "user" else _AFTER_CLOSING).search(masked):
        return gap.end()
    found = [marker for marker in find_markers(masked) if not marker.counted]
    is_closed = closing_start(masked) < len(masked)
    for marker, following in zip(found, [*found[1:], None], strict=False):
        if not marker.start:
            continue
        if role == "user" and marker.name == "solution":
            # A worked example stays with its input, and the problem to solve follows it.
            is_example = not masked[: marker.start].endswith("\n\n") and "\n\n" in masked[marker.end :]
            return None if is_example and not is_closed else marker.start
        if role == "assistant" and marker.name == "instruction" and following and following.name == "input":
            return None if is_closed else marker.start
    return None


def _with_input_last(said: str) -> str:
    """The instruction with its input last, under a plain `Input:` marker."""
    if not (marker := input_marker(said)):
        return said
    request, given = said[: marker.start], text_after(said, marker)
    if not request.strip():
        later = [each for each in find_markers(mask_literals(given)) if each.name == "instruction"]
        if later:
            request, given = f"{trim(text_after(given, later[0]))}\n", given[: later[0].start].rstrip()
        elif (nothing := NOTHING.match(given)) and given[nothing.end() :].strip():
            request, given = f"{trim(given[nothing.end() :])}\n", "None"
        else:
            return "" if nothing else trim(given)
    gap = "" if given[:1] in "\r\n" else " "
    return f"{request}Input:{gap}{given}"
