"""Holds a request to the TypedDicts of a maker's SDK. Unlike pydantic, it refuses a field that they do not have."""

from collections.abc import Iterable, Mapping
from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, Required, Union, get_args, get_origin

from typing_extensions import get_type_hints, is_typeddict


@cache
def _fields(kind):
    return get_type_hints(kind, include_extras=True)


def misfit(value, kind, place="body"):
    """What is wrong, or nothing."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (Required, Annotated):
        return misfit(value, inner[0], place)
    if origin in (Union, UnionType):
        faults = []
        for each in inner:
            if not (fault := misfit(value, each, place)):
                return ""
            faults.append(fault)
        return max(faults, key=len)
    if is_typeddict(kind) and isinstance(value, dict):
        return _of_fields(value, _fields(kind), place)
    if origin is Literal:
        return "" if value in inner else f"{place}: Invalid value"
    if isinstance(origin, type) and not issubclass(origin, Mapping) and issubclass(origin, Iterable):
        if not isinstance(value, list):
            return f"{place}: Input should be a list"
        return next(filter(None, (misfit(item, inner[0], f"{place}.{n}") for n, item in enumerate(value))), "")
    plain = dict if is_typeddict(kind) else object if kind is Any else int | float if kind is float else origin or kind
    return "" if isinstance(value, plain) else f"{place}: Invalid type"


def _of_fields(value, fields, place):
    for name, kind in fields.items():
        if get_origin(kind) is Required and name not in value:
            return f"{place}.{name}: Field required"
    for name, inner in value.items():
        if name not in fields:
            return f"{place}.{name}: Extra inputs are not permitted"
        if fault := misfit(inner, fields[name], f"{place}.{name}"):
            return fault
    return ""
