"""Paths as people write them."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """No shell expands the `~` of a config file or a Python string, and a folder of that name is risky to delete."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path.expanduser raises for a name that is no user's.
