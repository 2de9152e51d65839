"""An evaluation's report, and the conversations behind each of its lines."""

from collections import defaultdict
from collections.abc import Mapping

from camel_rp.core.backend import Json
from camel_rp.core.requests import digest
from camel_rp.evaluation import wording
from camel_rp.evaluation.figures import Cause, Evaluation, moves_reached
from camel_rp.evaluation.outcomes import outcomes
from camel_rp.store import browse
from camel_rp.store.reader import RunReader

_FAILED = "failed"


class Query(browse.Query):
    line: str | None = None
    """Of the report."""


def report(found: Evaluation) -> Json:
    def causes(kind: str, by_name: Mapping[str, Cause], names: Mapping[str, str]) -> list[Json]:
        return [_bar(kind, name, each.count) | {"label": names.get(name, name)} for name, each in by_name.items()]

    return {
        "figures": wording.column(found),
        "failures": _bar(_FAILED, "", found.measured - found.passed) | {"label": "failed"},
        "failed_by": causes(_FAILED, found.failed_by, {}),
        "apart": causes("apart", found.apart, wording.WHOSE),
        "moves": [
            _bar("move", move, rate.measured - rate.passed) | {"of": rate.measured}
            for move, rate in found.by_move.items()
        ],
        "needs": [_bar("need", each.need, each.failed) | {"of": each.judged} for each in found.failed_needs],
    }


def lines(run: RunReader) -> dict[str, list[str]]:
    """The ids of the conversations that each line counts."""
    found = defaultdict[str, list[str]](list)
    for outcome, record in outcomes(run):
        if outcome.passed is None:
            counted_in = [("apart", outcome.cause)]
        else:
            counted_in = [("need", need) for need, met, _ in record.need_verdicts if met is False]
        if outcome.passed is False:
            counted_in += [(_FAILED, ""), (_FAILED, outcome.cause), *(("move", m) for m in moves_reached(record))]
        for kind, name in counted_in:
            found[digest(kind, name)].append(outcome.id)
    return dict(found)


def resolved(run: RunReader, query: Query) -> Query:
    """With the conversations of its line, which the store cannot tell."""
    return query.model_copy(update={"among": lines(run).get(query.line, [])}) if query.line else query


def _bar(kind: str, name: str, count: int) -> Json:
    return {"label": name, "count": count, "filter": {"line": digest(kind, name)}}
