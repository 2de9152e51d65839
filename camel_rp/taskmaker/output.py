"""The task file: written whole or not at all, and over nothing but its own earlier version."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import file_digest, sha256
from os import fsync
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson

from camel_rp.core.errors import UsageError
from camel_rp.store.transcripts import json_line

_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv")
_CHECKSUMS = "written.sha256"
_FORMULA_STARTS = ("=", "+", "-", "@")

Rows = Sequence[dict[str, Any]]


class Output:
    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in _SUFFIXES:
            raise UsageError(f"Cannot write tasks to {path}. Give --out a name that ends in {', '.join(_SUFFIXES)}.")
        self.path = path
        self.run_folder = path.with_name(f"{path.name}.run")
        self._checksums = self.run_folder / _CHECKSUMS
        with self._explained():
            self._refuse_foreign_file()

    def write(self, rows: Rows) -> None:
        content = _encoded(rows, self.path.suffix.lower())
        with self._explained(), TemporaryDirectory(prefix=".partial-", dir=self.run_folder) as folder:
            self._refuse_foreign_file()
            # Noted first, so that the file counts as ours whenever the command is killed.
            with self._checksums.open("a") as checksums:
                checksums.write(f"{sha256(content).hexdigest()}\n")
            partial = Path(folder, "tasks")
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                fsync(file.fileno())
            partial.replace(self.path)

    def _refuse_foreign_file(self) -> None:
        if self.path.is_symlink() or (self.path.exists() and not self._is_ours()):
            raise UsageError(
                f"{self.path} was not written by camel-rp tasks, or has been changed since."
                " Move it away, or choose another --out."
            )

    def _is_ours(self) -> bool:
        if not (self.path.is_file() and self._checksums.is_file()):
            return False
        with self.path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest().encode() in self._checksums.read_bytes()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UsageError(f"Cannot write {self.path}: {error.strerror}. Mend that, and run this again.") from None


def _encoded(rows: Rows, suffix: str) -> bytes:
    if suffix == ".jsonl":
        return b"".join(json_line(orjson.dumps(row)) for row in rows)
    if suffix == ".json":
        return orjson.dumps(rows, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    text = io.StringIO()
    table = csv.writer(text, "excel-tab" if suffix == ".tsv" else "excel")
    table.writerow(rows[0])
    table.writerows(map(_cell, row.values()) for row in rows)
    return text.getvalue().encode()


def _cell(value: Any) -> str:
    text = value if isinstance(value, str) else orjson.dumps(value).decode()
    # After a space a spreadsheet sees text, not a formula, and the reader of task files strips it.
    return f" {text}" if text.startswith(_FORMULA_STARTS) else text
