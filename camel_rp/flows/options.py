"""The options that several flows share."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from typing_extensions import TypedDict

from camel_rp.core.settings.options import Option


class NoOptions(TypedDict, total=False):
    pass


class TurnOptions(TypedDict, total=False):
    """Conversation."""

    max_turns: Annotated[int, Option(20, "A turn is a message and its answer.", first=True, gt=0)]
    human: Annotated[Sequence[str], Option((), "Take a seat yourself, such as user.", "SEAT")]


class GuardOptions(TypedDict, total=False):
    """Conversation."""

    guards: Annotated[
        Sequence[Callable[..., Any] | str],
        Option((), "Add a guard of your own, or a built-in one by name.", "MODULE:FUNCTION", flag="--guard"),
    ]


class ToolOptions(TypedDict, total=False):
    """Tools."""

    tools: Annotated[
        Sequence[Any],
        Option((), "A JSON file of schemas, or MODULE:FUNCTION. Repeat it for several.", "FILE", commas=False),
    ]
