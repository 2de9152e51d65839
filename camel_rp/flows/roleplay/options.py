"""What a user can ask of a role play."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

from typing_extensions import TypedDict

from camel_rp.core.settings.options import Option, StrPath
from camel_rp.flows.options import GuardOptions, ToolOptions, TurnOptions


class _Tools(ToolOptions, total=False):
    """Tools."""

    tool_errors: Annotated[
        float, Option(0, "The share of tool calls that fail as real services do.", "SHARE", ge=0, le=1)
    ]
    tool_timeout: Annotated[float, Option(60, "For one call of a function or a server's tool.", "SECONDS", gt=0)]


class RolePlayOptions(TurnOptions, _Tools, GuardOptions, total=False):
    """Conversation."""

    system: Annotated[StrPath, Option("", "The assistant's whole system prompt: a file, or the text.", "FILE")]
    system_column: Annotated[str, Option("", "The column that has each row's own system prompt.", "NAME")]
    assistant: Annotated[
        str, Option("Expert", "The AI assistant's role, where the task names none.", "ROLE", min_length=1)
    ]
    user: Annotated[str, Option("Client", "The AI user's role, where the task names none.", "ROLE", min_length=1)]
    assistant_function: Annotated[
        Callable[..., Any] | str, Option("", "Your own agent takes the assistant's seat.", "MODULE:FUNCTION")
    ]
    evaluation: Annotated[bool, Option(False, "Every answer stands. The verb evaluate sets it.", flag=None)]
    extend: Annotated[int, Option(0, "Take a run as the tasks, and add up to N turns to each conversation.", ge=0)]
    first_message: Annotated[
        Literal["user", "task"], Option("user", "With task, the task is the user's first message, word for word.")
    ]
    specify: Annotated[bool, Option(True, "Write the AI user's brief first: its case, needs and opening.")]
    plan: Annotated[bool | None, Option(None, "Plan the steps first.", usually="for the embedded model")]
    language: Annotated[str, Option("", "The language of the dialogue.", "NAME")]
    window: Annotated[int | None, Option(None, "Send only the last N turns.", gt=0)]
    take_stock: Annotated[bool, Option(True, "The AI user judges each answer. Off, it is the paper's protocol.")]
    review: Annotated[bool, Option(False, "A model reads each turn for sense, and sends a bad one back.")]
    structured: Annotated[bool, Option(False, "In the paper's protocol, the AI user replies in JSON.")]
    final_answer: Annotated[bool, Option(False, "Gather the answers into one.")]
    critic: Annotated[Literal["model", "human"] | None, Option(None, "Draw each turn several times, and pick one.")]
    candidates: Annotated[int, Option(3, "Draws for the critic.", ge=2, le=20)]
    critic_for: Annotated[Literal["assistant", "user", "both"], Option("assistant", "Whose turns the critic picks.")]
    guards_off: Annotated[Sequence[str], Option((), "Switch a guard off, or all.", "NAME", flag="--no-guard")]


class RolePlayLists(TypedDict, total=False):
    """Your own lists, with one value a line."""

    assistant_roles: Annotated[StrPath | None, Option(None, "For roleplay: the assistant's roles.", "FILE")]
    user_roles: Annotated[StrPath | None, Option(None, "For roleplay: the user's roles.", "FILE")]
    languages: Annotated[StrPath | None, Option(None, "For code: programming languages.", "FILE")]
    domains: Annotated[StrPath | None, Option(None, "For code: fields of work.", "FILE")]
    topics: Annotated[StrPath | None, Option(None, "For qa: topics.", "FILE")]
    personas: Annotated[StrPath | None, Option(None, "For natural: people.", "FILE")]
