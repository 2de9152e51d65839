"""What a user can ask of a group chat. A team is written in a config file or in Python, so none is a flag."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union

from camel_rp.core.settings.options import Option
from camel_rp.flows.options import TurnOptions

if TYPE_CHECKING:
    from camel_rp.core.agent import Agent
    from camel_rp.core.stop import Condition


class GroupOptions(TurnOptions, total=False):
    """Teams."""

    pick: Annotated[
        Literal["round_robin", "selector", "handoff"] | Callable[..., Any],
        Option("round_robin", "Who speaks next.", flag=None),
    ]
    stop: Annotated[
        Union["Condition", Callable[..., Any], Mapping[str, Any], None], Option(None, "When the chat ends.", flag=None)
    ]
    context: Annotated[
        Mapping[str, Any], Option({}, "Context variables. A task's column of that name outranks one.", flag=None)
    ]
    repeat_speaker: Annotated[bool, Option(False, "The selector may pick the last speaker again.", flag=None)]


class TeamOptions(GroupOptions, total=False):
    """Teams."""

    agents: Annotated[Sequence["Agent"], Option((), "The members of the team.", flag=None)]
