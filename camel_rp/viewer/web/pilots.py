"""Two runs side by side, task by task."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.requests import digest
from camel_rp.evaluation.contrast import Contrast
from camel_rp.evaluation.pairing import Change
from camel_rp.store import browse, pages
from camel_rp.store.reader import RunReader
from camel_rp.viewer.web.overview import overview
from camel_rp.viewer.web.verdicts import outcome

Pair = tuple[list[int], list[int]]
"""The `seq` of a task's conversations in each run."""


def names_of(a: Path, b: Path) -> list[str]:
    """As much of the end of each path as tells the two apart."""
    first, second = a.resolve().parts, b.resolve().parts
    size = next((n for n in range(1, len(first) + 1) if first[-n:] != second[-n:]), 1)
    return [str(Path(*parts[-size:])) for parts in (first, second)]


def both(a: RunReader, b: RunReader) -> Json:
    contrast = Contrast.of(a, b)
    sides = zip((a, b), names_of(a.folder, b.folder), (contrast.a, contrast.b), strict=True)
    differences = contrast.settings | {f"{name}.txt": texts for name, texts in contrast.prompts.items()}
    paired = contrast.paired
    return {
        "conclusions": list(contrast.conclusions()),
        "verdict": a.meta(contrast.verdict_name),
        "pilots": [overview(run, name) | {"outcome": outcome(run, result)} for run, name, result in sides],
        "better": [_changes(paired.better_in_a), _changes(paired.better_in_b)] if paired else None,
        "differences": [{"name": name, "values": values} for name, values in differences.items()],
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


def _changes(changes: Sequence[Change]) -> list[Json]:
    return [asdict(each) | {"id": digest(each.task)} for each in changes]
