"""A user's own code, named as `module:name` in a flag or a config file. A stored run never names any."""

import os
import sys
import sysconfig
import traceback
from importlib import import_module
from pathlib import Path
from typing import Any

from camel_rp.core.errors import UsageError
from camel_rp.core.settings.options import as_list

LONGEST_ERROR = 2000
_LIBRARIES = (
    f"{Path(__file__).parents[1]}{os.sep}",
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    "<frozen",
)


def import_code(reference: str) -> Any:
    """Import `module:name`, looking in the current folder too."""
    module, _, name = reference.rpartition(":")
    if not (module and name):
        raise UsageError(f"Name code as module:function, not {reference!r}.")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        # Not `pkgutil.resolve_name`, which refuses a file such as my-tools.py.
        return getattr(import_module(module.removesuffix(".py")), name)
    except Exception as error:
        raise UsageError(
            f"Cannot load {reference}: {type(error).__name__}: {error}. The module must be installed or in this folder."
        ) from None


def functions(given: Any) -> list[Any]:
    """An option's functions, of which any may be given by name."""
    return [import_code(item) if isinstance(item, str) else item for item in as_list(given)]


def code_name(code: Any) -> str:
    """A function's bare name. Its module is left out, since that differs between a script and an import."""
    return str(getattr(code, "__name__", type(code).__name__))


def described(failure: BaseException) -> str:
    """An exception in words, with the innermost line of the user's code. No folder is named: a run may be shared."""
    own = [frame for frame in traceback.extract_tb(failure.__traceback__) if not frame.filename.startswith(_LIBRARIES)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(failure).__name__}: {failure}"[:LONGEST_ERROR] + place
