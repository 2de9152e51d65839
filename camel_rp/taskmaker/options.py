"""What a user can ask of the task maker."""

from typing import Annotated, Any

from typing_extensions import TypedDict

from camel_rp.core.settings.options import Option, StrPath
from camel_rp.flows.options import ToolOptions
from camel_rp.flows.registry import DEFAULT, ListOptions
from camel_rp.jobs.options import BatchOptions, DocumentOptions, ServerOptions

MOST_PER_PAIR = 200


def _stripped(text: Any) -> Any:
    return text.strip() if isinstance(text, str) else text


class ListerOptions(TypedDict, total=False):
    """Tasks."""

    language: Annotated[str, Option("", "The human language of the tasks.", "NAME")]


class TaskOptions(ListerOptions, total=False):
    """Tasks."""

    flow: Annotated[str, Option(DEFAULT, "The flow that the tasks are for.", "NAME", first=True)]
    topic: Annotated[
        str | None,
        Option(
            None,
            "What the tasks are about. The model writes the lists that you omit.",
            "TEXT",
            first=True,
            parse=_stripped,
            min_length=1,
            max_length=2000,
        ),
    ]
    count: Annotated[
        int | None,
        Option(None, "How many tasks.", usually="the grid, or 100 if it has over 1,000", first=True, gt=0, le=200_000),
    ]
    per_pair: Annotated[
        int | None, Option(None, "Tasks for each cell of the grid.", usually="10", gt=0, le=MOST_PER_PAIR)
    ]
    unanswerable: Annotated[
        float, Option(0, "With --documents: the share of tasks that they do not answer.", "SHARE", ge=0, le=1)
    ]
    like: Annotated[StrPath, Option("", "Write tasks like the conversations of this run.", "RUN")]
    failed: Annotated[bool, Option(False, "With --like: like those that failed a check, and aimed at why.")]
    system: Annotated[StrPath, Option("", "The system prompt of your assistant: a file, or the text.", "FILE")]
    pressure: Annotated[
        float, Option(0, "With --system: the share of tasks that push against one of its rules.", "SHARE", ge=0, le=1)
    ]


class TaskFlags(TaskOptions, DocumentOptions, ToolOptions, ServerOptions, ListOptions, BatchOptions, total=False):
    """Those of the verb."""
