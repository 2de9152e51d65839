"""The files that `--documents` names."""

import os
from collections.abc import Callable, Iterator, Sequence
from hashlib import file_digest
from itertools import count
from pathlib import Path
from typing import NamedTuple

from camel_rp.core.errors import UsageError
from camel_rp.sources.documents.formats import KINDS, READERS, TABLES, most_bytes
from camel_rp.sources.files import expanded
from camel_rp.text.strings import storable

_NAMED = 5
_JUNK = (".", "~$", "__MACOSX")
_MARK_OF_A_RUN = "run.sqlite"


class File(NamedTuple):
    name: str
    """From the folder that was given, so that it says nothing of this machine."""
    path: Path
    checksum: str
    """Of its content, and of how that is read."""


def list_files(paths: Sequence[str], encoding: str, say: Callable[[str], None]) -> list[File]:
    files: dict[str, File] = {}
    passed_over: list[str] = []
    seen: set[str] = set()
    for root in map(expanded, paths):
        if not root.exists():
            raise UsageError(f"There is no {root}. Give --documents a file or a folder.")
        for path in _walk(root, say) if root.is_dir() else [root]:
            name = path.name if path == root else path.relative_to(root.parent if len(paths) > 1 else root).as_posix()
            name, suffix = storable(name), path.suffix.lower()
            if suffix not in READERS and not (suffix in TABLES and path == root):
                passed_over.append(name)
            elif (real := os.path.realpath(path)) not in seen:
                seen.add(real)
                name = next(free for n in count(1) if (free := name + f" ({n})" * (n > 1)) not in files)
                files[name] = File(name, path, _checksum(path) + suffix + encoding * (suffix in TABLES))
    if not files:
        others = f" It has only other kinds, such as {passed_over[0]}." if passed_over else ""
        raise UsageError(f"{', '.join(paths)} has no document.{others} Give {KINDS}.")
    if passed_over:
        say(f"Skipped {some_of(passed_over)}: documents are {KINDS}.")
    return list(files.values())


def some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + f" and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)


def _walk(root: Path, say: Callable[[str], None]) -> Iterator[Path]:
    """A folder's files, without hidden ones and run folders, which would change the documents as a run goes."""
    for folder, folders, names in os.walk(
        root, onerror=lambda error: say(f"Skipped {error.filename}: {error.strerror}.")
    ):
        if _MARK_OF_A_RUN in names:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith(_JUNK))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith(_JUNK))


def _checksum(path: Path) -> str:
    """Empty if it cannot be read, which is reported when the passages are made."""
    try:
        if not path.is_file() or path.stat().st_size > most_bytes(path):
            return ""
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()[:32]
    except OSError:
        return ""
