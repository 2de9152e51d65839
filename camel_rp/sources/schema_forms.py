"""Bringing a tool's schema, as people publish it, to the one form that every endpoint takes."""

from typing import Any

from camel_rp.core.backend import Json

# As BFCL and other sets write them, after Python, Java and JavaScript.
_SPELLINGS = {
    "object": ("dict", "map", "hashmap", "hashtable"),
    "array": ("list", "tuple", "set", "arraylist", "queue", "stack"),
    "string": ("str", "char"),
    "integer": ("int", "long", "short", "byte", "bigint"),
    "number": ("float", "double"),
    "boolean": ("bool",),
    "null": ("none",),
    "": ("any",),
}
_TYPES = {spelling: name for name, others in _SPELLINGS.items() for spelling in (name, *others)}
_HOLD_A_SCHEMA = ("items", "additionalProperties", "not", "if", "then", "else", "contains")
_HOLD_A_LIST = ("anyOf", "oneOf", "allOf", "prefixItems", "items")
_HOLD_A_TABLE = ("properties", "patternProperties", "$defs", "definitions")
_NOT_AT_THE_TOP = ("anyOf", "oneOf", "allOf", "$ref", "not", "enum")


def plain_schema(schema: Any, changes: set[str]) -> Any:
    """The schema in the form that every endpoint takes. Each kind of change is described in `changes`."""
    if not isinstance(schema, dict):
        return schema
    plain = dict(schema)
    for key, value in schema.items():
        if key in _HOLD_A_TABLE and isinstance(value, dict):
            plain[key] = {name: plain_schema(each, changes) for name, each in value.items()}
        elif key in _HOLD_A_LIST and isinstance(value, list):
            plain[key] = [plain_schema(each, changes) for each in value]
        elif key in _HOLD_A_SCHEMA:
            plain[key] = plain_schema(value, changes)
    _respell_type(plain, changes)
    kinds = _listed(plain.get("type", []))
    if "object" in kinds and "properties" not in plain:
        plain["properties"] = {}
        plain.setdefault("additionalProperties", True)
        changes.add("an object gained empty properties")
    if "array" in kinds and "items" not in plain:
        plain["items"] = {}
        changes.add("an array gained items of any type")
    return _with_null(plain, changes) if plain.get("nullable") is True else plain


def without_choice_at_the_top(schema: Json, changes: set[str]) -> tuple[Json, Json | None]:
    """One object with the properties of every branch, and the schema as it was if calls must still be held to that."""
    if schema.keys().isdisjoint(_NOT_AT_THE_TOP):
        return {"type": "object", "properties": {}} | schema if {"type", "properties"} - schema.keys() else schema, None
    changes.add("a choice of shapes at the top became one object, and calls are still checked against it")
    properties, required = _gathered(schema, schema, ())
    rest = {key: value for key, value in schema.items() if key not in _NOT_AT_THE_TOP}
    return rest | {"type": "object", "properties": properties, "required": required}, schema


def _respell_type(schema: Json, changes: set[str]) -> None:
    written = _listed(schema.get("type", []))
    kinds = [_TYPES.get(kind.lower(), kind) if isinstance(kind, str) else kind for kind in written]
    if kinds == written and "" not in kinds:
        return
    changes.add("types such as dict and float got JSON Schema's names")
    if "" in kinds:
        del schema["type"]
    else:
        schema["type"] = kinds[0] if len(kinds) == 1 else list(dict.fromkeys(kinds))


def _with_null(schema: Json, changes: set[str]) -> Json:
    changes.add("nullable became the type null")
    del schema["nullable"]
    if not schema.keys().isdisjoint(("$ref", "allOf", "anyOf", "oneOf")):
        return {"anyOf": [schema, {"type": "null"}]}
    for key, nothing in (("type", "null"), ("enum", None)):
        if key in schema and nothing not in _listed(schema[key]):
            schema[key] = [*_listed(schema[key]), nothing]
    return schema


def _gathered(schema: Any, root: Json, followed: tuple[str, ...]) -> tuple[Json, list[str]]:
    """The properties of a schema and of its branches, and those that are required whichever branch holds."""
    if not isinstance(schema, dict):
        return {}, []
    parts = [_gathered(each, root, followed) for each in schema.get("allOf", ())]
    if (reference := schema.get("$ref")) and reference not in followed:
        table, _, name = reference.removeprefix("#/").partition("/")
        parts.append(_gathered(root.get(table, {}).get(name), root, (*followed, reference)))
    required = [*schema.get("required", ()), *(name for _, names in parts for name in names)]
    for branches in filter(None, map(schema.get, ("anyOf", "oneOf"))):
        choices = [_gathered(each, root, followed) for each in branches]
        required += [name for name in choices[0][1] if all(name in names for _, names in choices)]
        parts += choices
    shapes: dict[str, list[Any]] = {}
    for properties in (schema.get("properties", {}), *(properties for properties, _ in parts)):
        for name, shape in properties.items():
            if shape not in shapes.setdefault(name, []):
                shapes[name].append(shape)
    merged = {name: found[0] if len(found) == 1 else {"anyOf": found} for name, found in shapes.items()}
    return merged, list(dict.fromkeys(required))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
