"""A flow, and all that the rest of the program may know about one."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar, Self

from pydantic_core import to_jsonable_python

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.chat import Chat
from camel_rp.core.errors import UsageError
from camel_rp.core.records import Message, Task
from camel_rp.core.replies.reading import Reading
from camel_rp.core.settings.options import declared
from camel_rp.core.settings.role_models import RoleModels
from camel_rp.core.settings.validation import checked
from camel_rp.flows.options import NoOptions
from camel_rp.flows.own_code import code_name
from camel_rp.flows.traits import SYSTEM_TOKENS, ExportStyle, Grid, Load

_FAILURES = (
    "context_limit",
    "empty_reply",
    "truncated",
    "refusal",
    "invalid_output",
    "tool_limit",
    "bad_call",
    "error",
)
DEFAULT_SEAT = Agent("default")
"""Stands for the agents of a flow that does not say who they are."""


class Flow:
    option_type: ClassVar[type] = NoOptions
    defaults: ClassVar[Mapping[str, Any]] = {}
    """This flow's defaults, where they differ from the declared ones."""
    parsers: ClassVar[Mapping[str, Callable[[Any], Any]]] = {}
    """For options that hold code. Each loads what is named, and raises `ValueError` for what cannot be used."""
    given_anew: ClassVar[tuple[str, ...]] = ()
    """Options that a fork never takes from a run folder, which may be someone else's."""
    is_own_code: ClassVar[bool] = False
    """Whether it cannot be made again from a run folder."""

    prompt_folders: ClassVar[tuple[str, ...]] = ()
    """Under `prompts/`. A later folder outranks an earlier one, and the last names the flow."""
    columns: Mapping[str, Any] = MappingProxyType({})
    """The columns that its prompts use, with the value for a row that has none."""
    variables: ClassVar[frozenset[str]] = frozenset()
    """What it gives every prompt, besides the task, the roles and the columns."""
    grid: ClassVar[Grid | None] = None
    export_style: ClassVar[ExportStyle] = ExportStyle()
    takes_runs: ClassVar[bool] = False
    """Whether its tasks are the conversations of another run."""
    has_workspace: ClassVar[bool] = False
    """Whether its conversations write files."""

    def __init__(self, **given: Any) -> None:
        self.given = given
        self.notices: set[str] = set()
        """Messages to show the user once the tasks have been read."""
        values = {**self.defaults, **given}
        for name in self.parsers.keys() & values.keys():
            try:
                values[name] = self.parsers[name](values[name])
            except ValueError as error:
                raise UsageError(f"Bad {name}: {error}.") from None
        self.options: Any = checked(self.option_type, values)

    def __init_subclass__(cls) -> None:
        """Make each option an attribute. That is public: the docs use `rp.Company().stages`."""
        for name in declared(cls.option_type):
            if not hasattr(cls, name):
                setattr(cls, name, property(partial(_option, name)))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.given.items())})"

    def changed(self, **options: Any) -> Self:
        return type(self)(**self.given | options) if options else self

    @property
    def name(self) -> str:
        return self.prompt_folders[-1] if self.prompt_folders else type(self).__name__

    async def __call__(self, chat: Chat, task: Task) -> str:
        """Act the task out, and return the stop reason."""
        raise NotImplementedError

    # For the runner.

    def callers(self) -> list[Agent]:
        """The agents that will call a model."""
        return [DEFAULT_SEAT]

    def seats(self) -> list[str]:
        """The names that settings can be given for."""
        return [agent.name for agent in self.callers()]

    def readers(self) -> Collection[str] | None:
        """Who is shown the run's documents and its memory. None for every agent but the `user`."""
        return None

    def failure_reasons(self) -> list[str]:
        """The stop reasons of conversations that a failed step has ended."""
        return list(dict.fromkeys([*_FAILURES, *map(code_name, self.options.get("guards", ()))]))

    def guards_of_every_turn(self) -> Sequence[Any]:
        """The guards that `chat.turn` applies to every agent, besides the agent's own."""
        return ()

    def file_writers(self) -> frozenset[str]:
        """The agents whose replies are whole files."""
        return frozenset()

    def needed_columns(self) -> set[str]:
        """Variables that its agents' instructions quote, and that only a column of the tasks could fill."""
        return set()

    def suited_to(self, role_models: RoleModels) -> "Flow":
        """This flow, with the defaults that depend on the models filled in."""
        return self

    def accept(self, task: Task) -> Task:
        """The task with its defaults filled in. Raises `UsageError`, before any call, if it cannot be acted out."""
        return task

    def as_said(self, text: str, role: str) -> Reading:
        """A person's edit, as it enters the transcript."""
        return Reading(text)

    def describe(self) -> Json:
        """The options that shape its conversations. A run folder keeps them, and refuses others."""
        described: Json = to_jsonable_python(self.options, fallback=code_name)
        return described

    def described_defaults(self) -> Json:
        """The defaults of the described options that are plain numbers or text."""
        defaults = {name: each.option.default for name, each in declared(self.option_type).items()}
        defaults |= self.defaults
        return {name: defaults[name] for name in self.describe() if isinstance(defaults.get(name), int | float | str)}

    def upgraded(self, stored: Json) -> Json | None:
        """A stored run's options in today's terms, if an older release's dialogue made it. Otherwise None."""
        return None

    def record_fields(self, chat: Chat) -> Json:
        """What a record says about the conversation besides its messages."""
        return {}

    def write_workspace(self, folder: Path, messages: Sequence[Message]) -> None:
        """Make whichever of a conversation's files are missing."""

    @staticmethod
    def revisions_in(messages: Sequence[Message]) -> dict[Message, list[Message]]:
        """Each piece of work that was later changed, with the talk that stands between it and its last version."""
        return {}

    # For estimates.

    @property
    def most_turns(self) -> int:
        return int(self.options.get("max_turns", 20))

    @property
    def assumption(self) -> str:
        return f"all conversations running to {self.most_turns} turns"

    def loads(self, reply_tokens: Mapping[str, int]) -> dict[str, Load]:
        """The calls and tokens of one conversation by role, under `assumption` and with replies of these lengths."""
        calls = self.most_turns / len(reply_tokens)
        prompt = SYSTEM_TOKENS + (self.most_turns - 1) / 2 * max(reply_tokens.values())
        return {name: Load(calls, calls * prompt, calls * tokens) for name, tokens in reply_tokens.items()}


def _option(name: str, flow: Flow) -> Any:
    return flow.options[name]
