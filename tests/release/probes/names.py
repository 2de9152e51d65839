"""Describes each name in `rp.__all__`, and each of its members."""

import dataclasses
import inspect
from contextlib import suppress

import camel_rp as rp


def fields(owner):
    if dataclasses.is_dataclass(owner):
        return [field.name for field in dataclasses.fields(owner)]
    return list(getattr(owner, "model_fields", ()))


def members(owner):
    if inspect.ismodule(owner):
        return owner.__all__
    return [name for name in {*dir(owner), *fields(owner)} if not name.startswith("_")]


def describe(value):
    parameters = []
    with suppress(TypeError, ValueError):
        parameters = [each for each in inspect.signature(value).parameters.values() if each.name != "self"]
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    return {
        "positions": [each.name for each in named if each.kind != each.KEYWORD_ONLY],
        "keywords": [each.name for each in named if each.kind != each.POSITIONAL_ONLY],
        "required": [each.name for each in named if each.default is each.empty],
        "takes_any_keyword": any(each.kind == each.VAR_KEYWORD for each in parameters),
        "is_async": inspect.iscoroutinefunction(value),
        "bases": [base.__name__ for base in getattr(value, "__mro__", ()) if base.__name__ in rp.__all__],
    }


def main(_):
    found = {}
    for name in rp.__all__:
        owner = getattr(rp, name)
        found[name] = describe(owner)
        for member in members(owner):
            kind = "field" if member in fields(owner) else "own" if member in vars(owner) else "inherited"
            found[f"{name}.{member}"] = describe(getattr(owner, member, None)) | {"kind": kind}
    return found
