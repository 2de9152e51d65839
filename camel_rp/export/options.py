"""What a user can ask of an export."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal

from typing_extensions import TypedDict

from camel_rp.core.settings.options import Option, StrPath


def _test_size(given: Any) -> Any:
    try:
        if 0 <= float(given) < 1 or (float(given) > 0 and float(given).is_integer()):
            return given
    except (TypeError, ValueError):
        pass
    raise ValueError("give a share of the tasks, such as 0.1, or a whole number of tasks")


def _license(given: Any) -> Any:
    if not (isinstance(given, str) and re.fullmatch(r"[A-Za-z0-9.+-]*", given)):
        raise ValueError("give a licence's identifier, such as mit or cc-by-4.0")
    return given


class RowOptions(TypedDict, total=False):
    """Rows."""

    format: Annotated[
        Literal["hf", "messages", "openai", "sharegpt", "alpaca", "preference", "kto", "prompts", "camel"],
        Option("hf", "The shape of a row.", usually="hf for a folder, messages for a .jsonl file", first=True),
    ]
    per_turn: Annotated[bool, Option(False, "Write a row for each turn, as prompt and completion.")]
    keep_markers: Annotated[bool, Option(False, "Keep Instruction:, Solution: and the other markers.")]
    keep_reasoning: Annotated[bool, Option(False, "Keep the assistant's reasoning.")]
    context: Annotated[bool, Option(True, "Keep the passages where the assistant saw them.")]
    include_stopped: Annotated[bool, Option(False, "Add the good turns of conversations that were stopped.")]
    include_forks: Annotated[bool, Option(False, "Add the forks that replay made.")]
    best_of_samples: Annotated[bool, Option(False, "Take only the best conversation of each task.")]
    speaker: Annotated[str, Option("", "In a team, the agent whose words are the assistant's.", "NAME")]
    system: Annotated[
        StrPath | None, Option(None, "The system prompt: a file, or the text.", "FILE", usually="the speaker's own")
    ]
    system_column: Annotated[str, Option("", "The column that has each row's system prompt.", "NAME")]
    prompts: Annotated[StrPath | None, Option(None, "A folder with system.txt, the system prompt's template.", "DIR")]
    redact: Annotated[bool | None, Option(None, "Replace e-mail and IP addresses, long numbers and keys. Not names.")]
    map: Annotated[
        Callable[..., Any] | str | None,
        Option(None, "Your function, which changes or drops each row.", "MODULE:FUNCTION"),
    ]
    test_size: Annotated[float, Option(0, "Hold out this share (0.1) or number (50) of the tasks.", parse=_test_size)]
    seed: Annotated[int, Option(0, "Decides which tasks are held out.", usually="0", ge=0, lt=2**63)]


class ExportOptions(RowOptions, total=False):
    """Publishing."""

    license: Annotated[str, Option("", "The licence for the card, such as cc-by-4.0.", "ID", parse=_license)]
    push: Annotated[str, Option("", "Upload data and card to this Hugging Face dataset.", "REPO")]
    public: Annotated[bool, Option(False, "Upload to a public dataset.", usually="private")]
