"""What is made of a reply once it is safe in the journal: its text, or the fault for which it is asked again."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from pydantic import BaseModel, ValidationError

from camel_rp.core.backend import Json, Reply
from camel_rp.core.replies.debris import split_reasoning
from camel_rp.core.settings.validation import complaints
from camel_rp.text.strings import storable


@dataclass(slots=True)  # Never changed, but a frozen one takes three times as long to make.
class Reading:
    text: str = ""
    """The reply as it would enter the transcript."""
    fault: str = ""
    """The name of the guard that rejected it."""
    detail: str = ""
    """What the guard wants the model to be told, beyond the usual note for its name."""
    done: bool = False
    """The speaker declares the task finished, and says nothing for the transcript."""
    flaw: str = ""
    """Why a reply that stands in the transcript is not to be learnt from."""


ReadReply = Callable[[Reply], Reading]


def plain(reply: Reply) -> Reading:
    """Accept any reply that is whole, without its reasoning."""
    text = split_reasoning(reply.text)[1].strip()
    if reply.is_filtered:
        return Reading(text, fault="refusal")
    if reply.is_cut_off:
        return Reading(text, fault="truncated")
    return Reading(text, fault="" if text else "empty_reply")


INVALID_OUTPUT = "invalid_output"
_OBJECT_OPENING = re.compile(r'\{\s*+["}]')
_DECODER = json.JSONDecoder(strict=False)
_MOST_FAILURES = 200


@cache
def schema_of(output: type[BaseModel]) -> Json:
    return output.model_json_schema()


def closed_object(properties: Json) -> Json:
    """The schema of an object with just these properties, as strict modes want it."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def json_objects(text: str) -> list[Json]:
    """The JSON objects in a text, last first, since models often put an example before the one that they mean."""
    found, position, failures = [], 0, 0
    while failures < _MOST_FAILURES and (opening := _OBJECT_OPENING.search(text, position)):
        try:
            value, position = _DECODER.raw_decode(text, opening.start())
            found.append(value)
        except (ValueError, RecursionError):
            position, failures = opening.start() + 1, failures + 1
    return sorted(found, key=bool)[::-1]


def typed(output: type[BaseModel]) -> ReadReply:
    def read(reply: Reply) -> Reading:
        reading = plain(reply)
        if reading.fault:
            return reading
        objection = ""
        for found in json_objects(reading.text):
            text = storable(json.dumps(found, ensure_ascii=False))
            try:
                output.model_validate_json(text)
            except ValidationError as error:
                objection = objection or complaints(error)
            else:
                return Reading(text)
        return Reading(reading.text, INVALID_OUTPUT, objection or "It held no JSON object.")

    return read
