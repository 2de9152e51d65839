"""Runs the probe that the argument names, with JSON in and out.

The probes run under every version, so they use only `import camel_rp as rp` and `python -m camel_rp`.
"""

import dataclasses
import json
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path

import camel_rp as rp


def plain(value):
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return str(value) if isinstance(value, Path) else dict(value)


with redirect_stdout(sys.stderr):
    result = import_module(sys.argv[1]).main(json.load(sys.stdin))
json.dump({"package": Path(rp.__file__).parent, "result": result}, sys.stdout, default=plain)
