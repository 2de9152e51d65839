"""How a run stands, read from its running totals alone."""

from dataclasses import asdict

from camel_rp.core.backend import Json
from camel_rp.store import browse
from camel_rp.store.reader import RunReader
from camel_rp.text.strings import storable
from camel_rp.viewer.web.graph import graph

_MOST_COLUMNS = 12


def overview(reader: RunReader, name: str = "") -> Json:
    """Each bar of a chart has the filter that lists what it counts."""
    setup, totals = reader.setup(), reader.totals()
    scores = {int(score): count for score, count in totals.of("score").items()}
    return {
        "name": storable(name or reader.folder.resolve().name),
        "folder": storable(str(reader.folder.resolve())),
        "flow": setup.flow,
        "models": list(totals.of("prompt_tokens")),
        "begun": browse.count(reader),
        "steps": totals["run", "steps"],
        "status": asdict(reader.status()),
        "charts": {
            "stops": [_bar(reason, count, stop=reason) for reason, count in totals.of("stop_reason").items()],
            "lengths": _lengths({int(turns): count for turns, count in totals.of("turns").items()}),
            "repairs": [_bar(guard, count, guard=guard) for guard, count in totals.of("repairs").items()],
            "scores": [_bar(str(score), scores.get(score, 0), score=score) for score in _span(scores)],
        },
        "graph": graph(setup, totals.routes(), totals.of("calls")),
    }


def _bar(label: str, count: int, **filters: str | int) -> Json:
    return {"label": label, "count": count, "filter": filters}


def _span(counts: dict[int, int]) -> range:
    return range(min(counts), max(counts) + 1) if counts else range(0)


def _lengths(counts: dict[int, int]) -> list[Json]:
    span = _span(counts)
    width = max(1, -(-len(span) // _MOST_COLUMNS))
    bars = []
    for low in span[::width]:
        high = low + width - 1
        count = sum(counts.get(turns, 0) for turns in range(low, high + 1))
        bars.append(_bar(f"{low}–{high}" if width > 1 else str(low), count, min_turns=low, max_turns=high))
    return bars
