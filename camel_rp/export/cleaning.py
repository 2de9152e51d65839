"""The last changes to a row: the user's function, and then the search for personal data."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import orjson

from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.records import Record
from camel_rp.export.options import ExportOptions
from camel_rp.export.stand_ins import StandIns
from camel_rp.flows.own_code import code_name, functions

DROPPED = "map"
"""Why a conversation is left out of which the function dropped every row."""


class Cleaning:
    def __init__(self, options: ExportOptions) -> None:
        self._options = options
        self._function = functions([options["map"]])[0] if options["map"] else None
        self._types: dict[str, Any] = {}
        self.replaced = Counter[str]()
        """Values, by their kind."""

    def rows(self, rows: Iterable[Json], record: Record, *, is_imported: bool) -> list[Json]:
        """The rows of one conversation, after `--map` and `--redact`."""
        kept = [each for row in rows if (each := self._mapped(row, record)) is not None]
        is_guarded = self._options["redact"] is None and self._options["public"] and is_imported
        if not (self._options["redact"] or is_guarded):
            return kept
        stand_ins, ours = StandIns(record.id), (record.id, record.parent)
        theirs = [{name: cell for name, cell in row.items() if cell not in ours} for row in kept]
        stand_ins.find_in(theirs)
        if is_guarded and stand_ins.kinds:
            raise UsageError(
                f"Conversation {record.id} was imported, and seems to hold personal data"
                f" ({', '.join(dict.fromkeys(stand_ins.kinds.values()))}). Nothing was uploaded."
                " Add --redact to replace such data, or --no-redact to publish it as it is."
            )
        self.replaced.update(stand_ins.kinds.values())
        return list(stand_ins.put_into(kept))

    def _mapped(self, row: Json, record: Record) -> Json | None:
        if not self._function:
            return row
        where = f"--map {code_name(self._function)}, on conversation {record.id},"
        try:
            # A copy, since the rows of a conversation share their messages.
            mapped = orjson.loads(orjson.dumps(self._function(orjson.loads(orjson.dumps(row)))))
        except Exception as error:
            raise UsageError(f"{where} failed: {type(error).__name__}: {error}. Nothing was written.") from None
        if mapped is None:
            return None
        if not (mapped and isinstance(mapped, dict)):
            raise UsageError(f"{where} returned no row. Return a dict with the row's columns, or None to drop it.")
        if self._options["format"] != "hf":
            return mapped
        # Parquet would round a float to the integer of the first row, and drop the keys that the first row lacks.
        filled = {name: cell for name, cell in mapped.items() if cell is not None}
        for name, cell in filled.items():
            if self._types.setdefault(name, _type_of(cell)) != _type_of(cell):
                raise UsageError(f"{where} gave {name!r} another type or other keys than before. Keep to one.")
        return filled


def _type_of(cell: Any) -> Any:
    return {name: _type_of(inner) for name, inner in cell.items()} if isinstance(cell, dict) else type(cell)
