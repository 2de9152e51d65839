"""Checking what a user gave against the options' declarations."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Annotated, Any, ForwardRef, TypeVar, Union, cast, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, create_model

from camel_rp.core.errors import UsageError
from camel_rp.core.settings.options import Declared, as_list, declared

Checked = TypeVar("Checked")

_CONFIG = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
_CONTAINERS = (Sequence, Union)
_MOST_COMPLAINTS = 5


def checked(kind: type[Checked], values: Mapping[str, Any], prefix: str = "") -> Checked:
    """The values, validated and with defaults filled in. `kind` is a class of options or a pydantic model."""
    model = kind if issubclass(kind, BaseModel) else model_of(cast(type, kind))
    try:
        result = model(**values)
    except ValidationError as error:
        raise bad_setting(model, error, prefix) from None
    return cast(Checked, result if model is kind else dict(result))


@cache
def model_of(kind: type) -> type[BaseModel]:
    fields: dict[str, Any] = {name: (_checking(each), each.option.default) for name, each in declared(kind).items()}
    return create_model(kind.__name__, __config__=_CONFIG, **fields)


def _checking(declaration: Declared) -> Any:
    hint, option = declaration.hint, declaration.option
    if any(isinstance(part, str | ForwardRef) for part in get_args(hint) if get_origin(hint) in _CONTAINERS):
        return Any  # A forward reference cannot be resolved here, so the code that uses the option checks it.
    parse = option.parse
    if get_origin(hint) is Sequence:
        hint, parse = tuple[get_args(hint)[0], ...], parse or partial(as_list, commas=option.commas)  # type: ignore[misc]
    return Annotated[(hint, Field(**option.limits), *([BeforeValidator(parse)] if parse else []))]


def bad_setting(kind: type[BaseModel], error: ValidationError, prefix: str = "") -> UsageError:
    """Reports a fault without the value, which may be a key in the wrong place."""
    fault = error.errors()[0]
    # Pydantic adds the name of each type that it tried in a union to the path. Drop those.
    path = [part for part in fault["loc"] if isinstance(part, str) and "[" not in part and part not in ("str", "bool")]
    name = prefix + ".".join(path)
    if fault["type"] == "extra_forbidden":
        return UsageError(f"There is no setting {name} here. Choose from: {', '.join(kind.model_fields)}.")
    if name.endswith("price"):
        return UsageError(f"Give {name} as IN,OUT in US dollars per million tokens, such as 0.15,0.60.")
    problem = fault["msg"].removeprefix("Value error, ")
    return UsageError(f"Bad {name or 'settings'}: {problem[0].lower()}{problem[1:]}.")


def complaints(error: ValidationError) -> str:
    found = error.errors()[:_MOST_COMPLAINTS]
    return "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}".removeprefix(": ") for e in found)
