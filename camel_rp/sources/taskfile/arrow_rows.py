"""Parquet files and Hub datasets."""

from typing import Any, BinaryIO

from camel_rp.core.errors import UsageError
from camel_rp.sources.taskfile.origin import Origin, RawRows, describe


def parquet_rows(stream: BinaryIO, origin: Origin) -> RawRows:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        batches = file.iter_batches(batch_size=1024, use_threads=False)
        yield from enumerate((row for batch in batches for row in batch.to_pylist()), 1)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        problem = f"cannot be read as Parquet ({describe(error)}). Write or download it again."
        raise origin.fault(problem) from None


def hub_rows(address: str, origin: Origin) -> RawRows:
    """`address` is NAME[:CONFIG[:SPLIT]]."""
    name, _, rest = address.partition(":")
    config, _, split = rest.partition(":")
    if not name:
        raise origin.fault("name a dataset, as in hf:OWNER/NAME or hf:OWNER/NAME:CONFIG:SPLIT.")
    import datasets

    try:
        splits = datasets.load_dataset(name, config or None, streaming=True)
        chosen = _choose_split(splits, split, f"hf:{name}:{config}", origin)
        yield from enumerate(chosen.decode(False) if chosen.features else chosen, 1)
    except UsageError:
        raise
    except Exception as error:  # `datasets` passes on whatever the network and each format raise.
        remedy = "Check the name (hf:NAME:CONFIG:SPLIT) and the network; a private dataset needs HF_TOKEN."
        raise origin.fault(f"cannot be loaded ({describe(error)}). {remedy}") from None


def _choose_split(splits: Any, named: str, address: str, origin: Origin) -> Any:
    names = list(map(str, splits))
    split = named or (names[0] if len(names) == 1 else "train")
    if split not in names:
        raise origin.fault(f"there is no split {split!r}, only {names}. Name one, as in {address}:SPLIT.")
    return splits[split]
