"""Agents, and the settings of the models that serve them."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

from camel_rp.core.errors import UsageError
from camel_rp.core.settings.options import RoleOptions, StrPath, as_list
from camel_rp.core.settings.validation import model_of
from camel_rp.core.tool_use.functions import Context, Tool, tool_of, transfer_to
from camel_rp.core.tool_use.schemas import SchemaTool

LOCAL_PREFIX = "local:"


class Model(model_of(RoleOptions)):  # type: ignore[misc]
    """Which model answers, where, and how it samples. A field left unset is not sent."""

    if TYPE_CHECKING:  # The fields are `RoleOptions`, as they are once checked.
        model: str
        base_url: tuple[str, ...]
        max_tokens: int | None
        extra_body: dict[str, Any]
        price: tuple[float, ...] | None

    # Set by `RoleModels`, never by the user.
    role: str = ""
    has_own_address: bool = False
    """It is not at the general address, so the general key is not for it."""
    price_is_borrowed: bool = False
    """Its price was given for another model at this address, and holds only if none is listed for this one."""

    @property
    def reply_cap(self) -> int | None:
        body = self.extra_body
        in_body = body.get("max_completion_tokens") or body.get("max_tokens") or body.get("max_output_tokens")
        return self.max_tokens or (in_body if isinstance(in_body, int) else None)

    @property
    def effort(self) -> tuple[str, ...]:
        """The reasoning effort as part of a hash. It is empty if unset, so that stored hashes still match."""
        return (self.reasoning_effort,) if self.reasoning_effort else ()

    @property
    def is_local(self) -> bool:
        return self.model.startswith(LOCAL_PREFIX)


@dataclass(frozen=True)
class Agent:
    """A speaker. It has no memory and no client: the chat holds those."""

    name: str
    instructions: str | Callable[[Context], str] = ""
    """Its system prompt, or a function that writes it from the context variables."""
    _: KW_ONLY
    description: str = ""
    """What a selector, or an agent that can hand over to it, is told about it."""
    model: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    tools: Sequence[Callable[..., Any] | SchemaTool] = ()
    handoffs: Sequence["str | Agent"] = ()
    max_tool_rounds: int = 10
    tool_timeout: float = 60
    documents: StrPath | Sequence[StrPath] = ()
    """Files or folders. Before it speaks, it is shown their best passages."""
    guards: Sequence[Callable[..., Any] | str] = ()
    """Functions, or the names of built-in guards. A turn that one rejects is asked for again."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise UsageError("An agent needs a name.")
        if isinstance(self.handoffs, str) or callable(self.tools):
            raise UsageError(f"Give the tools and handoffs of {self.name} as lists.")
        if not all(isinstance(guard, str) or callable(guard) for guard in as_list(self.guards)):
            raise UsageError(f"Give the guards of {self.name} as functions or names.")
        if not (isinstance(self.instructions, str) or callable(self.instructions)):
            raise UsageError(f"Give the instructions of {self.name} as text, or as a function of the context.")
        if not all(isinstance(taker, str | Agent) for taker in self.handoffs):
            raise UsageError(f"Give the handoffs of {self.name} as names or agents.")
        if self.documents and not all(isinstance(path, str | PathLike) for path in as_list(self.documents)):
            raise UsageError(f"Give the documents of {self.name} as a path, or a list of paths.")
        for name in ("temperature", "max_tokens", "max_tool_rounds", "tool_timeout"):
            value = getattr(self, name)
            if value is None and name in Model.model_fields:
                continue
            if not isinstance(value, int | float) or not (value >= 0 if name == "temperature" else value > 0):
                raise UsageError(f"The {name} of {self.name} must be a positive number, not {value!r}.")

    @property
    def document_paths(self) -> tuple[str, ...]:
        return tuple(map(fspath, as_list(self.documents or (), commas=False)))

    @cached_property
    def takers(self) -> dict[str, str]:
        """The names that it can hand over to, each with its description where that is known."""
        return dict((to, "") if isinstance(to, str) else (to.name, to.description) for to in self.handoffs)

    @cached_property
    def toolbox(self) -> dict[str, Tool | SchemaTool]:
        tools = [tool if isinstance(tool, SchemaTool) else tool_of(tool) for tool in self.tools]
        tools += map(transfer_to, self.takers)
        if len(toolbox := {tool.name: tool for tool in tools}) < len(tools):
            raise UsageError(f"Two tools or handoffs of {self.name} have one name. Rename one of them.")
        return toolbox

    def tool_schemas(self, describe_transfer: Callable[[str, str], str]) -> list[dict[str, Any]]:
        descriptions = [""] * len(self.tools) + [describe_transfer(*taker) for taker in self.takers.items()]
        return [tool.schema(about) for tool, about in zip(self.toolbox.values(), descriptions, strict=True)]
