"""A typed Python function, as a tool that a model can call."""

import inspect
import re
import unicodedata
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from hashlib import sha256
from typing import Annotated, Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from camel_rp.core.errors import UsageError
from camel_rp.core.settings.validation import complaints

_LEGAL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
TRANSFER = "transfer_to_"


class Context(dict[str, Any]):
    """A conversation's variables. A tool gets them through a parameter of this type, which the model never sees."""


@dataclass(frozen=True)
class Handoff:
    """A tool returns this to pass the conversation on."""

    to: str
    result: str = ""
    """What the calling agent is told."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    function: Callable[..., Any]
    arguments: type[BaseModel]
    context_names: tuple[str, ...]
    parameters: dict[str, Any]

    @classmethod
    def of(cls, function: Callable[..., Any], name: str = "") -> "Tool":
        from docstring_parser import parse as parse_docstring

        inner = function.func if isinstance(function, partial) else function
        name = name or legal_name(getattr(inner, "__name__", type(inner).__name__))
        docstring = parse_docstring(inspect.getdoc(inner) or "")
        try:
            arguments, context_names = _signature(
                function, inner, {p.arg_name: p.description for p in docstring.params}
            )
            parameters = arguments.model_json_schema(schema_generator=_Untitled)
        except Exception as error:
            cause = str(error).partition("\n")[0].partition(". ")[0]
            raise UsageError(
                f"{name} cannot be a tool: {cause}. A tool is a function whose named parameters have JSON types."
            ) from None
        parameters.pop("title", None)
        return cls(name, (docstring.description or "").strip(), function, arguments, context_names, parameters)

    def schema(self, description: str = "") -> dict[str, Any]:
        function = {"name": self.name, "description": description or self.description, "parameters": self.parameters}
        return {"type": "function", "function": function}

    def objection(self, arguments: str) -> str:
        """What is wrong with the arguments. Empty if they fit."""
        try:
            self.bind(arguments, Context())
        except ValidationError as error:
            return complaints(error)
        return ""

    def bind(self, arguments: str, context: Context) -> dict[str, Any]:
        """The keyword arguments for a call. Raises pydantic's `ValidationError` if they do not fit."""
        checked = self.arguments.model_validate_json(arguments.strip() or "{}")
        given = {str(field.alias): getattr(checked, key) for key, field in self.arguments.model_fields.items()}
        return given | dict.fromkeys(self.context_names, context)


def tool_of(function: Callable[..., Any]) -> Tool:
    """The function as a tool. Cached, since flows make their agents anew for each conversation."""
    return _remembered(function) if isinstance(function, Hashable) else Tool.of(function)


_remembered = lru_cache(1024)(Tool.of)


@cache
def transfer_to(agent: str) -> Tool:
    def transfer() -> Handoff:
        return Handoff(agent)

    return Tool.of(transfer, legal_name(TRANSFER + agent.replace(" ", "_")))


def published_name(name: str) -> str:
    """A legal name for a tool from a file or a server, whose names are often paths such as `orders.cancel`."""
    return legal_name(name.replace(".", "_").replace("/", "_"))


def legal_name(name: str) -> str:
    """Endpoints take only short ASCII names. A hash keeps apart those that had to change."""
    if _LEGAL_NAME.fullmatch(name):
        return name
    plain = re.sub(r"[^A-Za-z0-9_-]+", "", unicodedata.normalize("NFKD", name)).rstrip("_")
    return f"{plain[:56] or 'tool'}_{sha256(name.encode(errors='replace')).hexdigest()[:6]}"


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _signature(
    function: Callable[..., Any], inner: Any, described: dict[str, str | None]
) -> tuple[type[BaseModel], tuple[str, ...]]:
    hints = get_type_hints(inner if inspect.isroutine(inner) else type(inner).__call__, include_extras=True)
    fixed = function.keywords if isinstance(function, partial) else {}
    fields: dict[str, Any] = {}
    context_names = []
    for index, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        hint = hints.get(name, Any)
        if parameter.kind is parameter.POSITIONAL_ONLY:
            raise TypeError(f"its parameter {name} is positional-only")
        if hint in (Context, Context | None):
            context_names.append(name)
        elif name not in fixed and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            # Under an alias, since pydantic reserves names such as `schema` and `_id`.
            field = Field(alias=name, description=described[name]) if described.get(name) else Field(alias=name)
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[f"argument_{index}"] = (Annotated[hint, field], default)
    config = ConfigDict(extra="forbid" if fields else "ignore")
    return create_model("Arguments", __config__=config, **fields), tuple(context_names)
