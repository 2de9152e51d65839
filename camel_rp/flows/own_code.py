"""A user's own code, named as `module:name` in a flag or a config file. A stored run never names any."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from camel_rp.core.errors import UsageError
from camel_rp.core.settings.options import as_list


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
    """Without its module, which is `__main__` in a script and something else when it is imported."""
    return str(getattr(code, "__name__", type(code).__name__))
