"""Rows as typed Arrow tables, and as Parquet shards."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq
from datasets import Features, List, Value

from camel_rp.core.backend import Json

# The Hub's viewer refuses large row groups.
_GROUP_BYTES = 4 << 20
_GROUPS_PER_SHARD = 64


def features_of(row: Json) -> Features:
    return Features({name: _feature(value) for name, value in row.items()})


def tables(rows: Iterable[bytes], features: Features) -> Iterator[pa.Table]:
    schema = features.arrow_schema
    group, size = [], 0
    for row in rows:
        group.append(orjson.loads(row))
        size += len(row)
        if size >= _GROUP_BYTES:
            yield pa.Table.from_pylist(group, schema)
            group, size = [], 0
    if group:
        yield pa.Table.from_pylist(group, schema)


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


def _feature(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _feature(inner) for name, inner in value.items()}
    if isinstance(value, list):
        # Only Alpaca's history, a list of pairs, can be empty in every row.
        return List(_feature(value[0] if value else [""]))
    return Value("int64" if isinstance(value, int) else "string")
