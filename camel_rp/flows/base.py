"""What the runner needs to know about a flow."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ModelWrapValidatorHandler, ValidationError, model_validator

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.casting import Casting
from camel_rp.core.chat import Chat
from camel_rp.core.errors import UsageError
from camel_rp.core.records import Message, Task
from camel_rp.core.verdict import Verdict

FlowFunction = Callable[[Chat, Task], Awaitable[str | None]]
DEFAULT_SEAT = Agent("default")
"""Stands for the agents of a flow that does not say who they are."""


class Flow(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True)

    prompt_folders: ClassVar[tuple[str, ...]] = ()
    """Under `prompts/`. A later folder outranks an earlier one, and the last names the flow."""
    columns: ClassVar[dict[str, str]] = {}
    """The columns that its prompts use, with the value for a row that has none."""
    variables: ClassVar[frozenset[str]] = frozenset()
    """What it gives every prompt, besides the task, the roles and the columns."""

    has_workspace: ClassVar[bool] = False
    """Whether its conversations write files."""
    has_chosen_folder: ClassVar[bool] = True
    """Whether the user names its run folder, and so could name another."""

    @model_validator(mode="wrap")
    @classmethod
    def _explain_faults(cls, values: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return validate(values)
        except ValidationError as error:
            raise bad_setting(cls, error) from None

    @property
    def name(self) -> str:
        return self.prompt_folders[-1]

    async def __call__(self, chat: Chat, task: Task) -> str:
        """Act the task out, and return the stop reason."""
        raise NotImplementedError

    def cast(self) -> list[Agent]:
        """The agents that will call a model."""
        return [DEFAULT_SEAT]

    def seats(self) -> list[str]:
        """The names that settings can be given for."""
        return [agent.name for agent in self.cast()]

    def failure_reasons(self) -> list[str]:
        """The stop reasons of conversations that a failed step has ended."""
        return ["context_limit", "empty_reply", "truncated", "refusal", "invalid_output", "tool_limit", "error"]

    def file_writers(self) -> frozenset[str]:
        """The agents whose replies are whole files."""
        return frozenset()

    def column_defaults(self) -> Json:
        return self.columns

    def suited_to(self, casting: Casting) -> Self:
        """With the defaults filled in that depend on the models."""
        return self

    def completed(self, task: Task) -> Task:
        """With the roles filled in that the row lacks."""
        return task

    def as_said(self, text: str, role: str) -> Verdict:
        """A person's edit, as it enters the transcript."""
        return Verdict(text)

    def describe(self) -> Json:
        """The settings that shape its conversations. A run folder keeps them, and refuses others."""
        return self.model_dump(mode="json", fallback=code_name)

    def record_fields(self, chat: Chat) -> Json:
        """What a record says about the conversation besides its messages."""
        return {}

    def write_workspace(self, folder: Path, messages: Sequence[Message]) -> None:
        """Make whichever of a conversation's files are missing."""


class OwnFlow(Flow):
    """A user's own async function of a chat and a task."""

    function: FlowFunction

    @property
    def name(self) -> str:
        return code_name(self.function)

    async def __call__(self, chat: Chat, task: Task) -> str:
        return str(await self.function(chat, task) or "task_done")

    def seats(self) -> list[str]:
        return []

    def describe(self) -> Json:
        return {}


def code_name(code: Any) -> str:
    """Without its module, which is `__main__` in a script and something else when it is imported."""
    return str(getattr(code, "__name__", type(code).__name__))


def as_list(value: Any) -> list[Any]:
    """A setting that takes several values also takes one, or names with commas between them."""
    if isinstance(value, str):
        return [name.strip() for name in value.split(",")]
    return list(value) if isinstance(value, list | tuple | set) else [value]


def bad_setting(kind: type[BaseModel], error: ValidationError, prefix: str = "") -> UsageError:
    """Reports a fault without the value, which may be a key in the wrong place."""
    fault = error.errors()[0]
    name = prefix + ".".join(part for part in fault["loc"] if isinstance(part, str))
    if fault["type"] == "extra_forbidden":
        return UsageError(f"There is no setting {name} here. Choose from: {', '.join(kind.model_fields)}.")
    if name.endswith("price"):
        return UsageError(f"Give {name} as IN,OUT in US dollars per million tokens, such as 0.15,0.60.")
    problem = fault["msg"].removeprefix("Value error, ")
    return UsageError(f"Bad {name or 'settings'}: {problem[0].lower()}{problem[1:]}.")
