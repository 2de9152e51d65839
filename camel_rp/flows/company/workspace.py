"""A conversation's files on disk. They are made from its transcript, and never overwrite a person's edit."""

from collections.abc import Sequence
from pathlib import Path

from camel_rp.core.errors import Paused
from camel_rp.core.records import Message
from camel_rp.flows.company.markdown import versions


def write_workspace(folder: Path, messages: Sequence[Message]) -> None:
    try:
        for path, contents in versions(messages).items():
            file = folder / path
            if not file.resolve().is_relative_to(folder.resolve()):
                continue  # Someone has put a link there.
            known = [on_disk(content) for content in contents]
            present = file.read_bytes() if file.exists() else None
            if present != known[-1] and (present is None or present in known):
                file.parent.mkdir(parents=True, exist_ok=True)
                partial = folder / ".partial~"
                partial.write_bytes(known[-1])
                partial.replace(file)
    except (NotADirectoryError, IsADirectoryError, FileExistsError) as error:
        raise ValueError(f"{error.filename} cannot be both a file and a folder") from None
    except OSError as error:
        raise Paused(f"Cannot write to {folder}: {error.strerror}. If the disk is full, free some space.") from None


def read_file(file: Path) -> str | None:
    """As a person has saved it. None if it is gone, or is not UTF-8."""
    try:
        return file.read_text(encoding="utf-8-sig").rstrip("\n")
    except (OSError, UnicodeDecodeError):
        return None


def on_disk(content: str) -> bytes:
    return f"{content}\n".encode() if content else b""
