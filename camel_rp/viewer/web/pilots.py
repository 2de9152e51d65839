"""Two runs side by side, task by task."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.requests import digest
from camel_rp.store import browse, pages
from camel_rp.store.reader import RunReader
from camel_rp.viewer.web.overview import overview
from camel_rp.viewer.web.verdicts import outcome

_NOT_SETTINGS = ("conversations_curated", "folder")

Pair = tuple[list[int], list[int]]
"""The `seq` of a task's conversations in each run."""


def both(a: RunReader, b: RunReader) -> Json:
    first, second = _settings(a), _settings(b)
    return {
        "pilots": [overview(run) | {"outcome": outcome(run)} for run in (a, b)],
        "differences": [
            {"name": name, "values": [first.get(name), second.get(name)]}
            for name in first | second
            if first.get(name) != second.get(name)
        ],
    }


def tasks(a: RunReader, b: RunReader, query: browse.Query) -> Json:
    """A page of tasks. One is listed if a conversation of either run matches."""
    pairs = _pairs(a, b)
    in_a, in_b = (set(browse.matching(run, query)) for run in (a, b))
    listed = [(name, not (in_a.isdisjoint(of_a) and in_b.isdisjoint(of_b))) for name, (of_a, of_b) in pairs.items()]
    names, paging = pages.cut(listed, query)
    return paging | {"rows": [_row(name, (a, b), pairs[name]) for name in names]}


def task(a: RunReader, b: RunReader, name: str) -> Json:
    if not (pair := _pairs(a, b).get(name)):
        raise UsageError(f"Neither run has a task {name!r}.")
    return _row(name, (a, b), pair)


def _pairs(a: RunReader, b: RunReader) -> dict[str, Pair]:
    pairs = defaultdict[str, Pair](lambda: ([], []))
    for side, run in enumerate((a, b)):
        for seq, text in browse.task_texts(run):
            pairs[digest(text)][side].append(seq)
    return dict(pairs)


def _row(name: str, runs: Sequence[RunReader], pair: Pair) -> Json:
    sides = [[browse.summary(run, seq) for seq in found] for run, found in zip(runs, pair, strict=True)]
    return {"id": name, "task": (sides[0] or sides[1])[0]["task"], "sides": sides}


def _settings(run: RunReader) -> dict[str, Any]:
    setup, checks = run.setup(), run.meta("curation") or {}
    return {
        "flow": setup.flow,
        **setup.options,
        **{f"{role}.{name}": value for role, model in setup.models.items() for name, value in model.items()},
        **{f"checks.{name}": value for name, value in checks.items() if name not in _NOT_SETTINGS},
        **{f"{name}.txt": text for name, text in setup.prompts.items()},
    }
