"""Replies that must be JSON of a given type."""

import json
import re
from functools import cache

from pydantic import BaseModel, ValidationError

from camel_rp.core.backend import Json, Reply
from camel_rp.core.text import storable
from camel_rp.core.verdict import Judge, Verdict, plain

INVALID_OUTPUT = "invalid_output"
_OBJECT_OPENING = re.compile(r'\{\s*+["}]')
_MOST_FAILURES = 200
_MOST_COMPLAINTS = 5


@cache
def schema_of(output: type[BaseModel]) -> Json:
    return output.model_json_schema()


def json_objects(text: str) -> list[Json]:
    """The last first. Models without a schema mode put prose, formulas or an example before the one that they mean."""
    found, position, failures = [], 0, 0
    while failures < _MOST_FAILURES and (opening := _OBJECT_OPENING.search(text, position)):
        try:
            value, position = json.JSONDecoder(strict=False).raw_decode(text, opening.start())
            found.append(value)
        except (ValueError, RecursionError):
            position, failures = opening.start() + 1, failures + 1
    return sorted(found, key=bool)[::-1]


def typed(output: type[BaseModel]) -> Judge:
    def judge(reply: Reply) -> Verdict:
        verdict = plain(reply)
        if verdict.fault:
            return verdict
        objection = ""
        for found in json_objects(verdict.text):
            text = storable(json.dumps(found, ensure_ascii=False))
            try:
                output.model_validate_json(text)
            except ValidationError as error:
                objection = objection or complaints(error)
            else:
                return Verdict(text)
        return Verdict(verdict.text, INVALID_OUTPUT, objection or "It held no JSON object.")

    return judge


def complaints(error: ValidationError) -> str:
    found = error.errors()[:_MOST_COMPLAINTS]
    return "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}".removeprefix(": ") for e in found)
