"""The AI user's turn as JSON, and its way back to the text that the transcript has."""

import re
from collections.abc import Callable, Iterable
from dataclasses import fields
from operator import attrgetter
from typing import Any

from camel_rp.core.backend import Json, Reply
from camel_rp.core.debris import split_reasoning
from camel_rp.core.reading import json_objects
from camel_rp.core.text import storable
from camel_rp.flows.turns.markers import NOTHING

_TEXT, _LIST = {"type": "string"}, {"type": "array", "items": {"type": "string"}}
_FIELDS = {"to_do", "instruction", "message", "input", "done"}
_OPENS_AS_JSON = re.compile(r'(?:```(?:json)?\s*)?\{\s*(?:"(?:to_do|instruction|message|input|done)"|\}|\Z)')
_LABEL = re.compile(r"\A\W{0,2}Instruction\W{0,2}:\**\s*")
_TELLING_WORD, _SHARE_OF_A_PIECE = re.compile(r"\w{4,}"), 0.7
_REPORTS = re.compile(r"\b(?:is|are|was|were|has|have|looks?|thanks?|no|done|completed?|finished)\b")
_MENDS = re.compile(r"(?:Fix|Correct|Adjust|Mend) the ")
_ENDS_WHERE_A_QUOTE_OPENS = re.compile(r' "(?<=[\w:] ")\s*(?:\}\s*\Z|,\s*"(?:input|done)")')
BROKE_OFF = "It broke off in the middle of a sentence. Write it whole, and quote with single quotation marks."
_DONE = "<TASK_DONE>"
_ALL_BUT_THE_TEXT = attrgetter(*(field.name for field in fields(Reply)[1:]))


def _schema(**properties: Json) -> Json:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"title": "turn", "type": "object", "properties": properties, **closed}


TURN = _schema(instruction=_TEXT, input=_TEXT, done={"type": "boolean"})
# A model writes the fields in order, so it has taken stock by the time that it speaks.
STOCK_AND_INSTRUCTION = _schema(to_do=_LIST, instruction=_TEXT)
STOCK_AND_MESSAGE = _schema(to_do=_LIST, message=_TEXT)


def as_text(
    reply: Reply,
    *,
    markers: bool,
    is_first: bool,
    not_asked: Callable[[], Iterable[str]],
    was_asked: Callable[[str], bool],
) -> Reply:
    """A reply in plain words, from an endpoint that ignores schemas, passes through.

    `not_asked` gives the pieces of work that are known to be open, and `was_asked` tells an old question.
    """
    text = split_reasoning(reply.text)[1].strip()
    is_json = bool(_OPENS_AS_JSON.match(text))
    turn = next((found for found in json_objects(text) if _is_a_turn(found, stands_alone=is_json)), None)
    if not turn:
        return _reworded(reply, "") if is_json else reply
    words = str(turn.get("instruction") or turn.get("message") or "").strip()
    # A model may close the object before it closes the string.
    words = words[:-1] if words.endswith(("?}", ".}")) and "{" not in words else words
    instruction, given = _LABEL.sub("", words), str(turn.get("input") or "").strip()
    if "to_do" in turn and _is_nothing(turn["to_do"]):
        # Before the first answer all is missing, whatever the list says. Later, a new fix or question is meant.
        wants_more = _MENDS.match(instruction) if markers else instruction.endswith(("?", "？"))
        is_meant = is_first or (wants_more and not was_asked(instruction))
        # A model may strike a piece off as it asks for it.
        if not instruction or not (is_meant or any(_asks_for(piece, instruction) for piece in not_asked())):
            return _reworded(reply, _DONE)
    # Beside a real instruction the done token ends nothing, as in plain text.
    done = f"\n{_DONE}" if turn.get("done") is True else ""
    if not instruction or not markers:
        said = "\n\n".join(filter(None, (instruction, given))) + done
    elif done:
        said = instruction + (f"\nInput: {given}" if given else "") + done
    elif "\nInput:" in instruction and not given:
        said = f"Instruction: {instruction}"
    else:
        said = f"Instruction: {instruction}\nInput: {given or 'None'}"
    return _reworded(reply, storable(said))


def breaks_off(reply: Reply) -> bool:
    """Under a schema, a quotation mark that the model does not escape ends its message."""
    return bool(_ENDS_WHERE_A_QUOTE_OPENS.search(reply.text))


def to_do_in(reply: Reply | None) -> list[str]:
    """What the AI user found missing. Empty if it took no stock."""
    listed = next((each["to_do"] for each in json_objects(reply.text if reply else "") if "to_do" in each), None)
    return [storable(str(item)) for item in listed] if isinstance(listed, list) else []


def _reworded(reply: Reply, text: str) -> Reply:
    """`dataclasses.replace` takes several times as long, and this is at every turn."""
    return Reply(text, *_ALL_BUT_THE_TEXT(reply))


def _asks_for(piece: str, instruction: str) -> bool:
    opening = instruction.partition(". ")[0].casefold()
    words = _TELLING_WORD.findall(piece.casefold())
    return sum(word in opening for word in words) > _SHARE_OF_A_PIECE * len(words) and not _REPORTS.search(opening)


def _is_a_turn(found: Json, *, stands_alone: bool) -> bool:
    """Beside prose, only an object of just our fields is the turn: another may be the instruction's input."""
    if stands_alone:
        return bool(found.keys() & _FIELDS)
    return len(found) > 1 and found.keys() <= _FIELDS and bool(found.keys() & {"done", "to_do"})


def _is_nothing(missing: Any) -> bool:
    return all(NOTHING.fullmatch(str(item or "")) for item in (missing if isinstance(missing, list) else [missing]))
