"""A conversation's files on disk. They are made from its transcript, and never overwrite a person's edit."""

from collections.abc import Sequence
from pathlib import Path

from camel_rp.core.errors import Paused
from camel_rp.core.records import Message
from camel_rp.flows.company.markdown import versions
from camel_rp.tools.execution import on_disk


def write_workspace(folder: Path, messages: Sequence[Message]) -> None:
    for path, contents in versions(messages).items():
        try:
            if _is_outdated(folder, path, contents):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                partial = folder / ".partial~"
                partial.unlink(missing_ok=True)
                partial.write_bytes(on_disk(contents[-1]))
                partial.replace(folder / path)
        except (NotADirectoryError, IsADirectoryError, FileExistsError):
            raise ValueError(f"Cannot write {path}: a name cannot be both a file and a folder") from None
        except OSError as error:
            raise Paused(f"Cannot write to {folder}: {error.strerror}. If the disk is full, free some space.") from None


def _is_outdated(folder: Path, path: str, contents: list[str]) -> bool:
    if _has_link(folder, path):
        return False
    if not (folder / path).is_file():
        return True
    saved, known = read_file(folder, path), [as_read(content) for content in contents]
    return saved != known[-1] and saved in known


def _has_link(folder: Path, path: str) -> bool:
    """A run may come from someone else, and a link in it may lead anywhere."""
    return any((folder / part).is_symlink() for part in (Path(path), *Path(path).parents))


def read_file(folder: Path, path: str) -> str | None:
    """The file as a person has saved it. None if it is gone, is a link, or is not UTF-8."""
    try:
        return None if _has_link(folder, path) else as_read((folder / path).read_text(encoding="utf-8"))
    except (OSError, UnicodeDecodeError):
        return None


def as_read(content: str) -> str:
    """The content without the changes that editors make by themselves, so that those count as no edit."""
    return content.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").rstrip("\n")
