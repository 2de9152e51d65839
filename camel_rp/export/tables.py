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
from camel_rp.core.errors import UsageError
from camel_rp.export.chat import REASONING_FIELDS

# The Hub's viewer refuses large row groups.
_GROUP_BYTES = 2 << 20
_GROUPS_PER_SHARD = 128
_ROWS_AT_ONCE = 32  # More would live long enough to cause full garbage collections, which are slow.
# A struct would give every call the arguments of all the others, as nulls.
_FREE_MESSAGES = List(AnyJson())
_FURTHER_KEYS = {"tool_calls", "function", "name", "weight", *REASONING_FIELDS}
# Only the verdict on a need can be None.
_DTYPES = {str: "string", int: "int64", float: "float64", bool: "bool", type(None): "bool"}
_TEXT = Value("string")
_PLAIN_MESSAGES = List(
    dict.fromkeys(("role", "content", "name", "tool_call_id", *REASONING_FIELDS), _TEXT)
    | {"tool_calls": List({"id": _TEXT, "type": _TEXT, "function": {"name": _TEXT, "arguments": _TEXT}})}
)


def features_of(row: Json) -> Features:
    return Features({name: _feature(value) for name, value in row.items()})


def plain_features(features: Features) -> Features | None:
    """The features for `datasets` before 4.7, which has no JSON type. None if they need no change."""
    plain = Features({name: _PLAIN_MESSAGES if each == _FREE_MESSAGES else each for name, each in features.items()})
    return None if plain == features else plain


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
    """Returns their paths, from the folder's name on."""
    folder.mkdir(exist_ok=True)
    groups = tables(rows, features)
    shards: list[Path] = []
    for first in groups:
        shards.append(folder / f"{split}-{len(shards):05}")
        with (
            shards[-1].open("wb") as file,
            pq.ParquetWriter(file, first.schema, write_page_index=True) as out,
        ):
            for group in chain([first], islice(groups, _GROUPS_PER_SHARD - 1)):
                out.write_table(group)
    named = [shard.rename(f"{shard}-of-{len(shards):05}.parquet") for shard in shards]
    return [f"{folder.name}/{shard.name}" for shard in named]


def _table(lines: list[bytes], features: Features) -> pa.Table:
    schema = stored = features.arrow_schema
    free = [name for name, feature in features.items() if feature == _FREE_MESSAGES]
    plain = [name for name, feature in features.items() if feature == _PLAIN_MESSAGES]
    for name in free:
        stored = stored.set(stored.get_field_index(name), pa.field(name, pa.list_(pa.string())))
    row_type, batches = pa.struct(stored), []
    for start in range(0, len(lines), _ROWS_AT_ONCE):
        rows = list(map(orjson.loads, lines[start : start + _ROWS_AT_ONCE]))
        for name, row in product(free, rows):
            if name in row:
                row[name] = [orjson.dumps(message).decode() for message in row[name]]
        for name, row in product(plain, rows):
            for call in (call for message in row[name] for call in message.get("tool_calls", ())):
                call["function"]["arguments"] = orjson.dumps(call["function"]["arguments"]).decode()
        try:
            batches.append(pa.RecordBatch.from_struct_array(pa.array(rows, row_type)))
        except (pa.ArrowException, OverflowError) as error:
            raise UsageError(f"A column holds values of several types: {error}. Have --map keep to one.") from None
    return pa.Table.from_batches(batches).cast(schema)


def _feature(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _feature(inner) for name, inner in value.items()}
    if isinstance(value, list):
        if any(
            isinstance(item, dict) and (item.keys() & _FURTHER_KEYS or ("role" in item and len(item) > 2))
            for item in value
        ):
            return _FREE_MESSAGES
        # Only Alpaca's history, a list of pairs, can be empty in every row.
        return List(_feature(value[0] if value else [""]))
    return Value(_DTYPES[type(value)])
