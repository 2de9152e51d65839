"""Column names and cell values in one spelling, whichever format they came from."""

import ast
import base64
import datetime
import json
import math
import re
import unicodedata
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from camel_rp.sources.taskfile.origin import MAX_DEPTH, MAX_ROW_CHARS, TOO_DEEP, TOO_LONG, Unreadable
from camel_rp.text.strings import storable

_WORD_BREAKS = re.compile(r"[\s\-\u200b\ufeff]+")
_RUN_TOGETHER = {"assistantrole": "assistant_role", "userrole": "user_role"}
_JSON_INTEGERS = range(-(2**63), 2**64)
_from_json = json.JSONDecoder(strict=False).decode


def column_name(header: object) -> str:
    """` Assistant Role ` becomes `assistant_role`."""
    text = str(header)
    return _remembered_name(text) if len(text) < 200 else _spell_name(text)


def _spell_name(header: str) -> str:
    folded = unicodedata.normalize("NFKC", storable(header)).lower()
    name = "_".join(_WORD_BREAKS.sub(" ", folded).split())
    return _RUN_TOGETHER.get(name, name)


_remembered_name = lru_cache(maxsize=4096)(_spell_name)


def clean_row(row: Mapping[Any, Any]) -> dict[str, Any]:
    """Give an empty cell as None. Raises ValueError with a message for the user."""
    cleaned: dict[str, Any] = {}
    for header, value in row.items():
        name, cell = column_name(header), _clean_cell(value)
        if cleaned.get(name) is None:
            cleaned[name] = cell
        elif cell is not None and cell != cleaned[name]:
            raise ValueError(f"two columns are named {name[:60]!r}. Rename one of them.")
    return cleaned


def _clean_cell(value: Any) -> Any:
    cell = json_safe(value)
    if not isinstance(cell, str):
        return cell
    if "\r" in cell:
        cell = cell.replace("\r\n", "\n").replace("\r", "\n")
    stripped = cell.strip()
    # Several lines may be code, whose first indent matters.
    return cell if "\n" in stripped else stripped or None


def json_safe(value: Any, depth: int = 1) -> Any:
    """Raises `Unreadable` past the limits of size and depth."""
    if isinstance(value, str):
        if len(value) > MAX_ROW_CHARS:
            raise Unreadable(TOO_LONG)
        return value if value.isascii() else storable(value)
    if isinstance(value, dict) and depth <= MAX_DEPTH:
        safe = {}
        for key, item in value.items():
            safe[key if type(key) is str and key.isascii() else storable(str(key))] = json_safe(item, depth + 1)
        return safe
    if isinstance(value, list | tuple) and depth <= MAX_DEPTH:
        return [json_safe(item, depth + 1) for item in value]
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return int(value) if int(value) in _JSON_INTEGERS else str(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if depth > MAX_DEPTH:
        raise Unreadable(TOO_DEEP)
    if isinstance(value, Mapping):
        return json_safe(dict(value), depth)
    return json_safe(_plain(value), depth + 1)


def parsed(value: Any) -> Any:
    """The list or object that a text spells, as JSON or as pandas' Python. Any other value is returned as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        for read in (_from_json, _from_python):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return json_safe(read(value.strip()))
    return value


def _from_python(literal: str) -> Any:
    with warnings.catch_warnings(action="ignore"):  # Text that only looks like Python may have odd escapes.
        return ast.literal_eval(literal)


def _plain(value: Any) -> Any:
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat() if value == value else None  # pandas' NaT is not equal to itself.
    if isinstance(value, bytes | bytearray | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    return value.tolist() if hasattr(value, "tolist") else str(value)
