"""What a user can ask of a job, besides the options of its flow."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from typing_extensions import TypedDict

from camel_rp.checks.options import CheckOptions
from camel_rp.core.settings.options import BatchedOptions, ModelOptions, Option, StrPath
from camel_rp.flows.registry import FlowOptions

_PER_MODEL = "a minute, for each model."
_SPAN = r"(\d{1,9}(?:\.\d+)?)(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)"
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


class _Files(TypedDict, total=False):
    """Files."""

    config: Annotated[StrPath | None, Option(None, "Sets any flag, and settings per role.", "FILE.toml")]
    prompts: Annotated[StrPath | None, Option(None, "A folder of prompts that replace the shipped ones.", "DIR")]
    cache: Annotated[StrPath | None, Option(None, "Reuse replies from earlier runs that asked the same.", "DIR")]


class _Spending(TypedDict, total=False):
    """Money and limits."""

    budget: Annotated[
        float | None, Option(None, "A hard cap on the total cost, over restarts.", "USD", first=True, ge=0)
    ]
    rpm: Annotated[float | None, Option(None, f"Requests {_PER_MODEL}", usually="find the limit", gt=0)]
    tpm: Annotated[float | None, Option(None, f"Tokens {_PER_MODEL}", usually="find the limit", gt=0)]
    patience: Annotated[float, Option(60, "Pause after this long without a success.", "SECONDS", gt=0)]


class CallOptions(ModelOptions, _Spending, _Files, total=False):
    """Models."""

    roles: Annotated[Mapping[str, Mapping[str, Any]], Option({}, "Settings of the model for each role.", flag=None)]


class _Seats(TypedDict, total=False):
    """Models."""

    assistant_model: Annotated[str, Option("", "The AI assistant's model.", "NAME")]
    user_model: Annotated[str, Option("", "The AI user's model.", "NAME")]


class _Concurrency(TypedDict, total=False):
    """Money and limits."""

    concurrency: Annotated[int | None, Option(None, "The most calls at once.", usually="32", gt=0, le=100_000)]


def _seconds(duration: Any) -> float | None:
    if duration is None:
        return None
    text = str(duration).lower().replace(" ", "")
    if not re.fullmatch(f"(?:{_SPAN})+", text := text + "s" * text[-1:].isdigit()):
        raise ValueError("give a duration such as 90s, 30m, 2h or 1d")
    return sum(float(number) * _UNITS[unit[0]] for number, unit in re.findall(_SPAN, text))


class _Rounds(TypedDict, total=False):
    """Batch API."""

    batch_wait: Annotated[
        float | str | None,
        Option(None, "Cancel a batch after this long, such as 2h, and ask the rest live.", "DURATION", parse=_seconds),
    ]
    wait: Annotated[bool, Option(True, "Wait for batches. Without it: send, collect what is ready, and exit with 3.")]


class BatchOptions(CallOptions, _Concurrency, BatchedOptions, _Rounds, total=False):
    """Files."""

    encoding: Annotated[str, Option("utf-8", "Of the task file, lists or benchmark.", "NAME")]


def _address(ray: Any) -> Any:
    return "local" * ray if isinstance(ray, bool) else ray


class RayOptions(TypedDict, total=False):
    """Ray."""

    ray: Annotated[
        str | bool, Option("", "Run on a Ray cluster, or start a local one.", "[ADDRESS]", bare="local", parse=_address)
    ]
    workers: Annotated[int, Option(0, "Ray workers.", usually="one for each CPU", ge=0, le=10_000)]


class TaskFileOptions(TypedDict, total=False):
    """Tasks."""

    limit: Annotated[int | None, Option(None, "Only the first N tasks.", first=True, gt=0)]
    samples: Annotated[int, Option(1, "Conversations for each task.", gt=0)]
    retry: Annotated[
        Sequence[str], Option((), "Reopen conversations that ended so, from the step that failed.", "REASON")
    ]
    columns: Annotated[
        Mapping[str, str], Option({}, "Map a column, as in task=question.", "OURS=THEIRS", flag="--column")
    ]


class DocumentOptions(TypedDict, total=False):
    """Documents and memory."""

    documents: Annotated[
        Sequence[StrPath],
        Option((), "A file or a folder of documents to work from. Repeat it for several.", "PATH", commas=False),
    ]


class _Retrieval(DocumentOptions, total=False):
    """Documents and memory."""

    passages: Annotated[int, Option(4, "How many the assistant is shown for each turn.", gt=0, le=100)]
    embedding_model: Annotated[str, Option("", "Search by this model's embeddings too.", "NAME")]


class _Series(TypedDict, total=False):
    """Documents and memory."""

    remember: Annotated[str, Option("", "Rows that share this column's value remember the earlier ones.", "COLUMN")]


class GroundingOptions(_Retrieval, _Series, total=False):
    """What the agents can look up."""


class ServerOptions(TypedDict, total=False):
    """Tools."""

    mcp: Annotated[
        Sequence[str], Option((), "Offer an MCP server's tools. Repeat it for several.", "COMMAND_OR_URL", commas=False)
    ]
    mcp_key_env: Annotated[Sequence[str], Option((), "The variable with the token for each --mcp URL.", "NAME")]


class _Target(TypedDict, total=False):
    """A target."""

    target: Annotated[int | None, Option(None, "Go on until N conversations have passed every check.", gt=0)]
    attempts: Annotated[int | None, Option(None, "For each task.", usually="3 with --target, or else 1", gt=0, le=1000)]


class CheckingOptions(_Target, CheckOptions, total=False):
    """Of `generate`, besides its job."""


class Settings(TaskFileOptions, BatchOptions, _Seats, GroundingOptions, ServerOptions, RayOptions, total=False):
    """All that a job keeps."""


class RunOptions(CallOptions, _Seats, _Retrieval, ServerOptions, FlowOptions, total=False):
    """Of one conversation."""


class GenerateOptions(Settings, FlowOptions, CheckingOptions, total=False):
    """Of a run over many tasks."""
