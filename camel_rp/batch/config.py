"""`--config FILE.toml`: the same options as the flags, which outrank it."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from camel_rp.core.errors import UsageError
from camel_rp.core.paths import expanded
from camel_rp.flows.text_files import read_text

_TABLES = ("roles", "columns", "extra_body", "stop", "context")
_REPEATABLE_FLAGS = {"guard": "guards", "no_guard": "guards_off", "column": "columns"}


def with_config(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are set, over those of the file that `config` names."""
    given = {name: value for name, value in options.items() if value is not None}
    if "config" not in given:
        return given
    path = expanded(given.pop("config"))
    stored = _read(path)
    for name in ("out", "flow"):
        if not isinstance(stored.get(name, ""), str):
            raise UsageError(f'{path} must give {name} as text, such as {name} = "name".')
    for name, value in stored.items():
        if isinstance(value, dict) and name not in _TABLES:
            raise UsageError(f"{path} has a table [{name}]. A role's settings go under [roles.{name}].")
    if "json" not in options:
        stored.pop("json", None)  # Only `run` prints a record, and one file may serve every verb.
    if isinstance(roles := stored.get("roles"), dict):
        stored["roles"] = {name: _renamed(role) if isinstance(role, dict) else role for name, role in roles.items()}
    return stored | given


def _read(path: Path) -> dict[str, Any]:
    try:
        return _renamed(tomllib.loads(read_text(path, "config file")))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f'{path} is not valid TOML: {error}. Lines look like: model = "name"') from None
    except RecursionError:
        raise UsageError(f"{path} is nested too deeply. Flatten it.") from None


def _renamed(table: Mapping[str, Any]) -> dict[str, Any]:
    """A key may be spelt like its flag: `max-turns`, `no-specify`."""
    options = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name in _REPEATABLE_FLAGS:
            name = _REPEATABLE_FLAGS[name]
            value = _as_pairs(value) if name == "columns" else value
        elif name.startswith("no_") and isinstance(value, bool):
            name, value = name.removeprefix("no_"), not value
        options[name] = value
    return options


def _as_pairs(value: Any) -> Any:
    """Columns may be a table, or be written as for the flag: `"task=question"`."""
    pairs = value if isinstance(value, list) else [value]
    if all(isinstance(pair, str) and "=" in pair for pair in pairs):
        return dict(pair.split("=", 1) for pair in pairs)
    return value
