"""Reading tasks from the files, streams and datasets that people have."""

from camel_rp.batch.taskfile.reader import read_rows, read_tasks
from camel_rp.batch.taskfile.sources import Source

__all__ = ["Source", "read_rows", "read_tasks"]
