"""The rubric `needs`: the judge says of each need of a task whether it was met, and the score follows the share."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, create_model

from camel_rp.checks.judge import BadTurn, Finding
from camel_rp.core.marks import NeedVerdict
from camel_rp.core.records import Record
from camel_rp.sources.taskfile.checklists import needs_in

_MET = {"yes": True, "no": False, "not_raised": None}


def _spelt(met: Any) -> Any:
    """A verdict in its standard spelling. An endpoint without schemas may give `true` or "Not raised"."""
    return ("yes" if met else "no") if isinstance(met, bool) else str(met).strip().lower().replace(" ", "_")


class Verdict(BaseModel):
    reason: str
    met: Annotated[Literal["yes", "no", "not_raised"], BeforeValidator(_spelt)]


def needs_of(record: Record, column: str) -> list[str]:
    """The needs in the task's column, or else those of the brief. With neither, the task is the one need."""
    return needs_in(record, column) or record.needs or [record.task]


@cache
def reply_for(count: int) -> type[BaseModel]:
    """A field for each need, so that none can be skipped or take another's verdict."""
    fields: dict[str, Any] = {f"need_{number}": (Verdict, ...) for number in range(1, count + 1)}
    return create_model("Checklist", **fields, first_bad_turn=(BadTurn, None))


def finding_of(needs: Sequence[str], reply: BaseModel) -> Finding:
    *given, turn = dict(reply).values()
    verdicts = [NeedVerdict(need, _MET[each.met], each.reason) for need, each in zip(needs, given, strict=True)]
    unmet = [each for each in verdicts if each.met is False]
    counted = sum(each.met is not None for each in verdicts)
    summary = f"{counted - len(unmet)} of {counted} needs met." if counted else "The user brought up no need."
    return Finding(
        reason=" ".join([summary, *(each.reason for each in unmet)]),
        score=round(10 - 9 * len(unmet) / (counted or 1), 2),
        first_bad_turn=turn if unmet else None,
        needs=verdicts,
    )
