"""Reading tasks from the files, streams and datasets that people have."""

from camel_rp.sources.taskfile.opening import Source
from camel_rp.sources.taskfile.reader import read_rows, read_tasks

__all__ = ["Source", "read_rows", "read_tasks"]
