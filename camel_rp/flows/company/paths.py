"""Paths that a model names. They stay inside the workspace, on any system."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

_PART = re.compile(r"(?!\.git\Z|-)[\w.+@ -]{0,79}[\w+@-]", re.IGNORECASE)
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|\Z)", re.IGNORECASE)
_MOST_PARTS, _MOST_BYTES = 8, 255


def checked_path(path: str) -> str:
    parts = path.strip().removeprefix("./").split("/")
    if len(parts) > _MOST_PARTS or not all(map(_is_plain, parts)):
        raise ValueError(f"{path[:100]!r} is not a plain relative path inside the project, such as src/main.py")
    return "/".join(parts)


def _is_plain(name: str) -> bool:
    return bool(_PART.fullmatch(name)) and not _DEVICE.match(name) and len(name.encode()) <= _MOST_BYTES


def check_together(paths: Iterable[str]) -> None:
    """Refuse paths that differ only in case, and a name that is used for both a file and a folder."""
    seen: set[str] = set()
    for path in paths:
        if path.casefold() in seen:
            raise ValueError(f"{path} is listed twice, or is the name of one of the project's documents")
        seen.add(path.casefold())
    for path in seen:
        if clash := next((str(parent) for parent in PurePosixPath(path).parents if str(parent) in seen), None):
            raise ValueError(f"{clash} cannot be both a file and a folder")
