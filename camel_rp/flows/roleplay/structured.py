"""The AI user's turn as JSON, and its way back to the text that the transcript has."""

from dataclasses import replace

from camel_rp.core.backend import Json, Reply
from camel_rp.core.debris import split_reasoning
from camel_rp.core.reading import json_objects
from camel_rp.core.text import storable

SCHEMA: Json = {
    "title": "turn",
    "type": "object",
    "properties": {
        "instruction": {"type": "string"},
        "input": {"type": "string"},
        "done": {"type": "boolean"},
    },
    "required": ["instruction", "input", "done"],
    "additionalProperties": False,
}


def as_text(reply: Reply, *, markers: bool) -> Reply:
    """A reply in plain words, from an endpoint that ignores schemas, passes through."""
    text = split_reasoning(reply.text)[1].strip()
    is_json, fields = text.startswith(("{", "```")), SCHEMA["properties"].keys()
    # After prose, only an object of just our fields is the turn: another may be the instruction's input.
    turns = (
        found
        for found in json_objects(text)
        if (found.keys() & fields if is_json else "done" in found and found.keys() <= fields and len(found) > 1)
    )
    if not (turn := next(turns, None)):
        return replace(reply, text="") if is_json else reply
    instruction, given = (str(turn.get(name) or "").strip() for name in ("instruction", "input"))
    # Beside a real instruction the done token ends nothing, as in plain text.
    done = "\n<TASK_DONE>" if turn.get("done") is True else ""
    if not instruction or not markers:
        said = "\n\n".join(filter(None, (instruction, given))) + done
    elif done:
        said = instruction + (f"\nInput: {given}" if given else "") + done
    else:
        said = f"Instruction: {instruction}\nInput: {given or 'None'}"
    return replace(reply, text=storable(said))
