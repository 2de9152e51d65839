"""The files of an export, written into a staging folder."""

from pathlib import Path

import orjson

from camel_rp.core.backend import Json
from camel_rp.core.requests import digest
from camel_rp.export.destination import Destination, checksum
from camel_rp.export.formats import LLAMA_FACTORY
from camel_rp.export.options import ExportOptions
from camel_rp.export.row_buffer import RowBuffer
from camel_rp.export.selection import Selection
from camel_rp.store.transcripts import json_line

_BUFFER_BYTES = 1 << 18
_CARD = "README.md"
DATASET_INFO = "dataset_info.json"


class Staging:
    def __init__(self, folder: Path, destination: Destination, options: ExportOptions) -> None:
        folder.mkdir()
        self.folder = folder
        self.names: list[str] = []
        """In the order in which to install them: data before the files that refer to it."""
        self.unregistered: Json = {}
        """Entries for a `dataset_info.json` that is not ours to change."""
        self.has_plain_config = False
        self._checksums: dict[str, str] = {}
        self._destination = destination
        self._options = options

    def write(self, buffer: RowBuffer, rows: dict[str, int], selection: Selection) -> None:
        files = {split: self._write_split(buffer, split) for split in rows}
        self.names += [name for names in files.values() for name in names]
        if entry := LLAMA_FACTORY.get(self._options["format"]):
            if self._maps_tools(buffer):
                entry = entry | {"columns": entry["columns"] | {"tools": "tools"}}
            self._register({Path(name).stem: {"file_name": name, **entry} for name in self.names})
        if not self._destination.file:
            self._add_card(buffer, rows, selection, files)

    def _add_card(
        self, buffer: RowBuffer, rows: dict[str, int], selection: Selection, files: dict[str, list[str]]
    ) -> None:
        from camel_rp.export.card import Config, card
        from camel_rp.export.tables import features_of, plain_features, write_shards

        features = features_of(buffer.fullest)
        configs = [Config("default", files, features)]
        if self._options["format"] == "hf" and (plain := plain_features(features)):
            copies = {split: write_shards(self.folder / "plain", split, buffer.rows(split), plain) for split in rows}
            self.names += [name for names in copies.values() for name in names]
            # An old `datasets` cannot read a card that names the JSON type. A new one finds it in the Parquet files.
            configs = [Config("default", files, None), Config("plain", copies, plain)]
            self.has_plain_config = True
        fingerprint = digest(list(self.checksums().values()))
        self._add(_CARD, card(self._options, selection, rows, configs, fingerprint).encode())

    def checksums(self) -> dict[str, str]:
        """The checksums of the files so far, in their order."""
        self._checksums |= {name: checksum(self.folder / name) for name in self.names if name not in self._checksums}
        return self._checksums

    def _write_split(self, buffer: RowBuffer, split: str) -> list[str]:
        if self._options["format"] == "hf":
            from camel_rp.export.tables import features_of, write_shards

            return write_shards(self.folder / "data", split, buffer.rows(split), features_of(buffer.fullest))
        name, rows = self._jsonl_name(split), buffer.rows(split)
        if self._maps_tools(buffer):
            rows = (json_line(orjson.dumps({"tools": ""} | orjson.loads(row))) for row in rows)
        with (self.folder / name).open("wb", _BUFFER_BYTES) as file:
            file.writelines(rows)
        return [name]

    def _maps_tools(self, buffer: RowBuffer) -> bool:
        """Whether `dataset_info.json` names a `tools` column. LLaMA-Factory then wants one in every row."""
        return self._options["format"] == "sharegpt" and "tools" in buffer.fullest

    def _jsonl_name(self, split: str) -> str:
        if not (file := self._destination.file):
            return f"{split}.jsonl"
        return file if split == "train" else f"{Path(file).stem}_{split}.jsonl"

    def _register(self, entries: Json) -> None:
        if self._destination.is_foreign(DATASET_INFO):
            self.unregistered = entries
            return
        present = self._destination.folder / DATASET_INFO
        if self._destination.file and present.exists():
            entries = orjson.loads(present.read_bytes()) | entries
        self._add(DATASET_INFO, orjson.dumps(entries, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))

    def _add(self, name: str, content: bytes) -> None:
        (self.folder / name).write_bytes(content)
        self.names.append(name)
