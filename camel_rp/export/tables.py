"""Rows as typed Arrow tables, and as Parquet shards."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, product
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq
from datasets import Features, List, Value
from datasets import Json as AnyJson

from camel_rp.core.backend import Json

# The Hub's viewer refuses large row groups.
_GROUP_BYTES = 2 << 20
_GROUPS_PER_SHARD = 128
_ROWS_AT_ONCE = 32  # More would outlive the garbage collector's young generations, and cost it dearly.
# A struct would give every call the arguments of all the others, as nulls.
_FREE_MESSAGES = List(AnyJson())


def features_of(row: Json) -> Features:
    return Features({name: _feature(value) for name, value in row.items()})


def tables(rows: Iterable[bytes], features: Features) -> Iterator[pa.Table]:
    """`rows` are lines of JSON."""
    group, size = [], 0
    for row in rows:
        group.append(row)
        size += len(row)
        if size >= _GROUP_BYTES:
            yield _table(group, features)
            group, size = [], 0
    if group:
        yield _table(group, features)


def write_shards(folder: Path, split: str, rows: Iterable[bytes], features: Features) -> list[str]:
    """Returns their paths within the folder."""
    (folder / "data").mkdir(exist_ok=True)
    groups = tables(rows, features)
    shards: list[Path] = []
    for first in groups:
        shards.append(folder / "data" / f"{split}-{len(shards):05}")
        with (
            shards[-1].open("wb") as file,
            pq.ParquetWriter(file, first.schema, write_page_index=True) as out,
        ):
            for group in chain([first], islice(groups, _GROUPS_PER_SHARD - 1)):
                out.write_table(group)
    named = [shard.rename(f"{shard}-of-{len(shards):05}.parquet") for shard in shards]
    return [f"data/{shard.name}" for shard in named]


def _table(lines: list[bytes], features: Features) -> pa.Table:
    schema = stored = features.arrow_schema
    free = [name for name, feature in features.items() if feature == _FREE_MESSAGES]
    for name in free:
        stored = stored.set(stored.get_field_index(name), pa.field(name, pa.list_(pa.string())))
    row_type, batches = pa.struct(stored), []
    for start in range(0, len(lines), _ROWS_AT_ONCE):
        rows = list(map(orjson.loads, lines[start : start + _ROWS_AT_ONCE]))
        for name, row in product(free, rows):
            if name in row:
                row[name] = [orjson.dumps(message).decode() for message in row[name]]
        batches.append(pa.RecordBatch.from_struct_array(pa.array(rows, row_type)))
    return pa.Table.from_batches(batches).cast(schema)


def _feature(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _feature(inner) for name, inner in value.items()}
    if isinstance(value, list):
        if any(isinstance(item, dict) and item.keys() & {"tool_calls", "function", "name"} for item in value):
            return _FREE_MESSAGES
        # Only Alpaca's history, a list of pairs, can be empty in every row.
        return List(_feature(value[0] if value else [""]))
    return Value("int64" if isinstance(value, int) else "string")
