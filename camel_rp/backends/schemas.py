"""The schema of a reply, in the forms that providers can hold a model to."""

from functools import lru_cache
from typing import Any

from camel_rp.backends.wire import as_object, decode
from camel_rp.core.backend import Json

_BOUNDS = frozenset(
    {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "pattern"}
    | {"format", "minItems", "maxItems", "uniqueItems", "discriminator"}
)


@lru_cache(256)
def strict(schema: bytes) -> Json:
    """Strict mode wants every property required, and no others allowed."""
    return as_object(_strict(decode(schema), keeps_bounds=True))


def without_bounds(schema: Json) -> Json:
    """The schema without its bounds, for servers that refuse them. The reply is still checked against them."""
    return as_object(_strict(schema, keeps_bounds=False))


def _strict(schema: Any, *, keeps_bounds: bool) -> Any:
    if isinstance(schema, list):
        return [_strict(item, keeps_bounds=keeps_bounds) for item in schema]
    if not isinstance(schema, dict):
        return schema
    form = {name: value for name, value in schema.items() if name != "default"}
    if not keeps_bounds:
        form = {"anyOf" if name == "oneOf" else name: value for name, value in form.items() if name not in _BOUNDS}
    for name in form.keys() & {"items", "prefixItems", "anyOf", "oneOf", "allOf"}:
        form[name] = _strict(form[name], keeps_bounds=keeps_bounds)
    for name in form.keys() & {"properties", "$defs"}:
        form[name] = {field: _strict(value, keeps_bounds=keeps_bounds) for field, value in form[name].items()}
    if "properties" in form:
        form |= {"required": list(form["properties"]), "additionalProperties": False}
    return form
