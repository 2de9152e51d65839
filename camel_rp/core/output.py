"""Replies that must be JSON of a given type."""

import json
from functools import cache
from typing import Any

from pydantic import BaseModel, ValidationError

from camel_rp.core.backend import Json, Reply
from camel_rp.core.text import storable
from camel_rp.core.verdict import Judge, Verdict, plain

INVALID_OUTPUT = "invalid_output"
_MOST_OPENINGS = 20
_MOST_COMPLAINTS = 5


@cache
def schema_of(output: type[BaseModel]) -> Json:
    return output.model_json_schema()


def find_json_object(text: str) -> Any:
    """Models without a schema mode put prose or a fence around the object. None if there is none."""
    start = text.find("{")
    for _ in range(_MOST_OPENINGS):
        if start < 0:
            break
        try:
            return json.JSONDecoder(strict=False).raw_decode(text, start)[0]
        except (ValueError, RecursionError):
            start = text.find("{", start + 1)
    return None


def typed(output: type[BaseModel]) -> Judge:
    def judge(reply: Reply) -> Verdict:
        verdict = plain(reply)
        if verdict.fault:
            return verdict
        found = find_json_object(verdict.text)
        if found is None:
            return Verdict(verdict.text, INVALID_OUTPUT, "It held no JSON object.")
        text = storable(json.dumps(found, ensure_ascii=False))
        try:
            output.model_validate_json(text)
        except ValidationError as error:
            return Verdict(verdict.text, INVALID_OUTPUT, complaints(error))
        return Verdict(text)

    return judge


def complaints(error: ValidationError) -> str:
    found = error.errors()[:_MOST_COMPLAINTS]
    return "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}".removeprefix(": ") for e in found)
