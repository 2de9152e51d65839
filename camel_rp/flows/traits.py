"""The plain data by which a flow describes itself to the estimate, the task maker and the export."""

from dataclasses import dataclass
from typing import Literal

SYSTEM_TOKENS = 300
"""A usual system prompt, for estimates."""


@dataclass(frozen=True)
class Load:
    """What one conversation asks of one model."""

    calls: float
    prompt_tokens: float
    completion_tokens: float
    cached_tokens: float = 0


@dataclass(frozen=True)
class Axis:
    """One list of a grid, such as the assistant's roles."""

    name: str
    """Of its option, its list in `tasks/` and its prompt in `prompts/tasks/`."""
    column: str
    shipped: bool = True
    """Whether `tasks/` has a list for it."""
    length: int = 20
    """Of the list, if the model writes it. 0 if the shipped one serves every subject."""
    nested: bool = False
    """Each value of the first axis has a list of its own."""
    has_names: bool = True
    """Its values are a few words each, and not sentences."""
    prompt: str = ""
    """Asks for the list, where `prompts/tasks/` has no file for it."""


@dataclass(frozen=True)
class Grid:
    """`camel-rp tasks` has a model write tasks for each cell of one or two axes."""

    axes: tuple[Axis, ...]
    task_column: str = ""
    """A column that gets the task too."""
    prompt: str = ""
    """Asks for a cell's tasks, where `prompts/tasks/` has no file of the flow's name."""


@dataclass(frozen=True)
class ExportStyle:
    sides: Literal["pair", "team", "either"] = "either"
    """A row of a team is one speaker's view of the rest. With `either`, it is so only under `--speaker`."""
    tells_task: bool = True
    """Whether the system message has the task and the user's role."""
    briefing: str = ""
    """One more line for the system message: a template that can use `columns`."""
