"""Moving a finished export into place. It overwrites only the files of an earlier export."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import TypeAdapter, ValidationError

from camel_rp.core.errors import UsageError

MANIFEST = ".camel-rp-export"
"""For each export in a folder, the name and checksum of the files that it wrote."""

_Written = set[tuple[str, str]]
_MANIFEST = TypeAdapter(dict[str, list[tuple[str, str]]])
_OTHER_FILES = (".json", ".parquet", ".csv", ".tsv", ".txt", ".gz", ".zip")


def is_jsonl(out: Path) -> bool:
    return out.suffix.lower() == ".jsonl" and not out.is_dir()


class Destination:
    def __init__(self, out: Path) -> None:
        self.file = out.name if is_jsonl(out) else ""
        """Empty if the export is a folder."""
        self.folder = out.parent if self.file else out
        means_a_file = out.exists() or out.suffix.lower() in _OTHER_FILES or out == Path("-")
        if not self.file and not out.is_dir() and means_a_file:
            raise UsageError(f"Cannot export to {out}. Give --out a folder, or a file that ends in .jsonl.")
        try:
            self._manifest = _MANIFEST.validate_json((self.folder / MANIFEST).read_bytes())
        except (FileNotFoundError, ValidationError):
            self._manifest = {}

    @contextmanager
    def workspace(self) -> Iterator[Path]:
        """A temporary folder on the same disk, from which a move is a rename."""
        target = self.folder.resolve()
        nearest = next(folder for folder in (target, *target.parents) if folder.exists())
        with TemporaryDirectory(prefix=".camel-rp-partial-", dir=nearest) as folder:
            yield Path(folder)

    def is_foreign(self, name: str) -> bool:
        """Whether a file is there that no export wrote, or that has been changed since."""
        path = self.folder / name
        if path.is_symlink() or not path.is_file():
            return path.is_symlink() or path.exists()
        entry = name, checksum(path)
        return not any(entry in written for written in self._manifest.values())

    def install(self, staged: Path, checksums: dict[str, str]) -> None:
        names, written = list(checksums), set(checksums.items())
        for name in names:
            if self.is_foreign(name):
                raise UsageError(
                    f"{self.folder / name} was not written by an export, or has been changed since."
                    " Move it away, or choose another --out."
                )
        if self.folder.exists():
            self._replace(staged, names, written)
        else:
            (staged / MANIFEST).write_bytes(_MANIFEST.dump_json({self.file: sorted(written)}))
            self.folder.resolve().parent.mkdir(parents=True, exist_ok=True)
            staged.rename(self.folder.resolve())

    def _replace(self, staged: Path, names: list[str], written: _Written) -> None:
        former = set(self._manifest.get(self.file, []))
        shared = {name for export, files in self._manifest.items() if export != self.file for name, _ in files}
        for name in names:
            (self.folder / name).parent.mkdir(exist_ok=True)
        # List old and new files until the last rename, so that an interrupted export can be run again.
        self._note(staged, former | written)
        for name in names:
            (staged / name).replace(self.folder / name)
        for name in {name for name, _ in former} - {*names, *shared}:
            if self._holds(name) and not self.is_foreign(name):
                (self.folder / name).unlink(missing_ok=True)
        self._note(staged, written)

    def _holds(self, name: str) -> bool:
        # A manifest may have come with someone else's folder.
        return (self.folder / name).resolve().is_relative_to(self.folder.resolve())

    def _note(self, staged: Path, written: _Written) -> None:
        self._manifest[self.file] = sorted(written)
        (staged / MANIFEST).write_bytes(_MANIFEST.dump_json(self._manifest))
        (staged / MANIFEST).replace(self.folder / MANIFEST)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
