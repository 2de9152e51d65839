"""Paths as people write them, the files that come with the package, and small text files."""

import io
import os
import re
from pathlib import Path

from camel_rp.core.errors import UsageError


def expanded(path: str | os.PathLike[str]) -> Path:
    """Expand `~`, which no shell does for a config file or Python. A folder named `~` would be risky to delete."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path.expanduser raises for a name that is no user's.


_PACKAGE = Path(__file__).resolve().parent.parent


def shipped(folder: str) -> Path:
    """A wheel holds `prompts/` and `tasks/` inside the package; a checkout has them beside it."""
    packaged = _PACKAGE / "_shipped" / folder
    return packaged if packaged.is_dir() else _PACKAGE.parent / folder


def own_or_shipped(path: Path) -> Path:
    """`tasks/NAME` finds a shipped file from any folder."""
    is_shipped = not path.exists() and path.parent == Path("tasks") and (shipped("tasks") / path.name).is_file()
    return shipped("tasks") / path.name if is_shipped else path


_MOST_BYTES = 1_000_000
_SENTENCE = re.compile(r"\s|[.!?。！？]\Z")
_PATH = re.compile(r".{0,250}\.(?i:txt|md|text|rst)|\S*[/\\]\S*(?: \S+)?|\S+ \S*[/\\]\S*|\.+")


def names_a_file(given: str | os.PathLike[str]) -> bool:
    """Whether a value that may be a file or text is a file. Only a sentence is text, so a mistyped path fails."""
    is_text = isinstance(given, str) and _SENTENCE.search(given.strip()) and not _PATH.fullmatch(given.strip())
    return not is_text or os.path.isfile(expanded(given))  # noqa: PTH113 - Path.is_file raises for a long name.


def read_text(path: Path, what: str, most_bytes: int = _MOST_BYTES, *, newline: str | None = None) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
        if len(data) > most_bytes:
            raise UsageError(f"{path} is over the limit of {most_bytes:,} bytes for a {what}. Shorten it.")
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline=newline).read()
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UsageError(f"Cannot read the {what} {path}: {error.strerror}. Check its path.") from None
