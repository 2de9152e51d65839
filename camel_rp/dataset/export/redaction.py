"""Keeping keys, addresses and local paths out of a card, which is made to be published."""

import re
from typing import Any

_PRIVATE_NAME = re.compile(r"(?:^|[_-])(?:key|secret|password|token|url|headers|extra_body)(?:_env)?$", re.I)
_KEY = re.compile(r"\b(?:sk|hf|gsk|xai)[-_][\w-]{16,}")
_ADDRESS = re.compile(r"\b[a-z][a-z0-9+]{1,10}://[^\s\"'<>)]+|\b(?:localhost|\d{1,3}(?:\.\d{1,3}){3})(?::\d+)?", re.I)
_FOLDERS_IN_TEXT = re.compile(r"(?<![^\s\"'(=:])(?:~|\.{1,2}|[A-Za-z]:)?[/\\](?:[\w.@+-]+[/\\])+")
_FOLDERS_OF_VALUE = re.compile(
    r"\A(local:)?(?:(?:~|\.{1,2}|[A-Za-z]:)?[/\\](?:.*[/\\](?=.))?|\S*[/\\](?=[^/\\]+\.[A-Za-z]{2,7}\Z))(?=.*\Z)"
)


def redacted(value: Any) -> Any:
    """Of a path, the last name stays: it says which model or file was meant."""
    if isinstance(value, dict):
        return {name: redacted(inner) for name, inner in value.items() if not _PRIVATE_NAME.search(name)}
    if isinstance(value, list):
        return [redacted(inner) for inner in value]
    if isinstance(value, str):
        text = _ADDRESS.sub("[address]", _KEY.sub("[key]", value))
        return _FOLDERS_IN_TEXT.sub("", _FOLDERS_OF_VALUE.sub(r"\1", text))
    return value
