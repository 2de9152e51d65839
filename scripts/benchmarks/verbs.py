"""CPU time and peak memory of every verb that needs no model, beside an earlier version and beside a floor.

It prints a Markdown table, and exits with 1 if import, curate or export misses a target at the large size.
"""

import argparse
import shlex
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from bench import HERE, Cost, checked_out, measure

_LEAST_SPEED_UP, _MOST_GROWTH, _LEAST_RECALL = 2, 12, 0.95
OURS, OLDER, FLOOR = "ours", "older", "floor"


class Data(NamedTuple):
    kind: str
    script: str


IMPORTED = IMPORTED_LATIN, IMPORTED_CHINESE = Data("imported", "Latin"), Data("imported", "Chinese")
PLAYED = PLAYED_LATIN, PLAYED_CHINESE = Data("role play", "Latin"), Data("role play", "Chinese")
EVERY, ONE_OF_EACH = IMPORTED + PLAYED, (IMPORTED_CHINESE, PLAYED_LATIN)


@dataclass(frozen=True)
class Verb:
    name: str
    call: str
    """The words after `camel-rp`, or Python that begins with `rp.`."""
    small: Sequence[Data]
    large: Sequence[Data]
    has_targets: bool = False
    lines: int | None = None
    """How many conversations its floor reads, if not all."""
    is_in_older: bool = True

    def command(self, python: Sequence[object], **paths: Path) -> list[object]:
        if self.call.startswith("rp."):
            quoted = {name: repr(str(path)) for name, path in paths.items()}
            return [*python, "-c", f"import camel_rp as rp; {self.call.format(**quoted)}"]
        return [*python, "-m", "camel_rp", *(word.format(**paths) for word in shlex.split(self.call))]


VERBS = (
    Verb("import", "import {file} --out {out}", IMPORTED, IMPORTED, has_targets=True),
    Verb("import, Python", "rp.import_run({file}, out={out})", [IMPORTED_LATIN], [IMPORTED_LATIN], has_targets=True),
    Verb("curate", "curate {copy}", EVERY, EVERY, has_targets=True),
    Verb("curate, Python", "rp.Run({copy}).curate()", [PLAYED_LATIN], [PLAYED_LATIN], has_targets=True),
    Verb("curate --best", "curate {copy} --best 10000", [], ONE_OF_EACH, is_in_older=False),
    Verb("export", "export {run} --out {out}.jsonl", EVERY, EVERY, has_targets=True),
    Verb("export hf", "export {run} --out {out}", ONE_OF_EACH, [IMPORTED_CHINESE], has_targets=True),
    Verb("export hf, Python", "rp.Run({run}).export({out})", [PLAYED_LATIN], [PLAYED_LATIN], has_targets=True),
    Verb("status", "status {run}", ONE_OF_EACH, ONE_OF_EACH, lines=0),
    Verb("status, Python", "rp.Run({run}).status()", [PLAYED_LATIN], [PLAYED_LATIN], lines=0),
    Verb("show", "show {run}", ONE_OF_EACH, ONE_OF_EACH),
    Verb("compare", "compare {run} {run}", ONE_OF_EACH, [IMPORTED_CHINESE]),
    Verb("compare, Python", "rp.compare({run}, {run})", [PLAYED_LATIN], []),
    Verb("view --html", "view {run} --html {out}.html", ONE_OF_EACH, ONE_OF_EACH, lines=200),
)


class Workbench:
    """Conversations of one kind, script and number, with a run of them for each version."""

    def __init__(self, folder: Path, data: Data, size: int, pythons: dict[str, list[object]]) -> None:
        self._folder, self._data, self._size, self._pythons = folder, data, size, pythons
        self._file = folder / "rows.jsonl"
        self.misses: list[str] = []
        made = self._file if data in IMPORTED else folder / OURS
        measure([sys.executable, HERE / "verbs_data.py", made, data.script, size])
        if data in PLAYED and OLDER in pythons:
            with closing(sqlite3.connect(shutil.copytree(made, folder / OLDER) / "run.sqlite")) as db:
                db.execute("PRAGMA user_version = 1")  # It uses nothing of a later format.

    def costs(self, verb: Verb) -> dict[str, Cost]:
        found = {version: self._cost(verb, version) for version in self._pythons if version == OURS or verb.is_in_older}
        source = self._file if "{file}" in verb.call else self._folder / OURS / "conversations.jsonl"
        lines = self._size if verb.lines is None else verb.lines
        found[FLOOR] = measure([sys.executable, HERE / "verbs_floor.py", source, self._folder / FLOOR, lines])
        return found

    def _cost(self, verb: Verb, version: str) -> Cost:
        python, run = self._pythons[version], self._folder / version
        if "{file}" not in verb.call and not run.exists():
            measure(VERBS[0].command(python, file=self._file, out=run))
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            out, copy = Path(scratch, "out"), Path(scratch, "copy")
            if "{copy}" in verb.call:
                shutil.copytree(run, copy)
            cost = measure(verb.command(python, file=self._file, run=run, copy=copy, out=out))
            if verb.name == "curate" and version == OURS:
                self._check_copies(copy)
            if "{file}" in verb.call and not run.exists():
                out.rename(run)
        return cost

    def _check_copies(self, run: Path) -> None:
        with closing(sqlite3.connect(run / "run.sqlite")) as db:
            dropped = [seq % 10 == 0 for [seq] in db.execute("SELECT DISTINCT conversation FROM marks WHERE rejects")]
        found, wrongly, planted = dropped.count(True), dropped.count(False), self._size // 10
        finding = (
            f"curate, {', '.join(self._data)}: {found:,} of {planted:,} near-copies dropped, and {wrongly:,} others."
        )
        print(finding, file=sys.stderr)
        if found < _LEAST_RECALL * planted or wrongly:
            self.misses.append(finding)


@dataclass
class Row:
    """A verb on one kind of data. Its costs are by version."""

    verb: Verb
    data: Data
    small: dict[str, Cost] | None = None
    tenth: dict[str, Cost] | None = None
    large: dict[str, Cost] | None = None

    def cells(self) -> list[str]:
        cells = [self.verb.name, ", ".join(self.data), *_times(self.small), *_times(self.large)]
        memory = " / ".join(f"{self.large[each].peak_mb:.0f}" for each in (OURS, OLDER) if each in (self.large or ()))
        return [*cells, f"{self.growth:.1f}" if self.growth else "", memory]

    @property
    def growth(self) -> float | None:
        return self.large[OURS].cpu_seconds / self.tenth[OURS].cpu_seconds if self.large and self.tenth else None

    def misses(self) -> Iterator[str]:
        if not (self.verb.has_targets and self.large):
            return
        where, ours, older = f"{self.verb.name}, {', '.join(self.data)}:", self.large[OURS], self.large.get(OLDER)
        if older and older.cpu_seconds < _LEAST_SPEED_UP * ours.cpu_seconds:
            yield f"{where} less than {_LEAST_SPEED_UP} times as fast."
        if older and round(ours.peak_mb) > round(older.peak_mb):
            yield f"{where} more memory."
        if self.growth > _MOST_GROWTH:
            yield f"{where} over {_MOST_GROWTH} times as long for 10 times the size."


def _times(costs: dict[str, Cost] | None) -> list[str]:
    if not costs:
        return ["", "", ""]
    ours = costs[OURS].cpu_seconds
    speed_up = f"{costs[OLDER].cpu_seconds / ours:.2f}" if OLDER in costs else ""
    return [f"{ours:.2f}", speed_up, f"{ours / costs[FLOOR].cpu_seconds:.1f}"]


def misses_of_best(rows: Sequence[Row]) -> Iterator[str]:
    costs = {(row.verb.name, row.data): row.large[OURS] for row in rows if row.large}
    for data in EVERY:
        best, plain = costs.get(("curate --best", data)), costs.get(("curate", data))
        if best and plain and (best.cpu_seconds > 2 * plain.cpu_seconds or best.peak_mb >= 1000):
            yield f"curate --best, {', '.join(data)}: over twice as long as a plain curate, or 1 GB."


def parsed_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("verbs", nargs="*", metavar="VERB", help="only those whose name begins so, such as curate")
    add("--small", type=int, default=1_000, help="conversations; 0 leaves this size out")
    add("--large", type=int, default=100_000, help="conversations; 0 leaves this size out")
    add("--kind", choices=("imported", "role play"), help="only this one")
    add("--script", choices=("Latin", "Chinese"), help="only this one")
    add("--all", action="store_true", help="every verb on every kind and script, at both sizes")
    add("--beside", metavar="COMMIT", default="88839ae", help="the earlier version")
    add("--jobs", type=int, default=2, help="commands at once")
    return parser.parse_args()


def planned(options: argparse.Namespace) -> dict[tuple[str, Data], list[Row]]:
    """The rows to fill in, by size and data. The longest work comes first."""
    plan: dict[tuple[str, Data], list[Row]] = {
        (size, data): [] for size in ("large", "tenth", "small") for data in (*ONE_OF_EACH, *EVERY)
    }
    for verb in (verb for verb in VERBS if verb.name.startswith(tuple(options.verbs) or "")):
        for data in IMPORTED if "{file}" in verb.call else EVERY:
            if options.kind in (None, data.kind) and options.script in (None, data.script):
                row, is_large = Row(verb, data), options.large and (options.all or data in verb.large)
                is_small = options.small and (options.all or data in verb.small)
                for size, is_run in (
                    ("large", is_large),
                    ("tenth", is_large and verb.has_targets),
                    ("small", is_small),
                ):
                    plan[size, data] += [row] if is_run else []
    return {key: rows for key, rows in plan.items() if rows}


def main() -> None:
    options = parsed_options()
    if not (plan := planned(options)):
        sys.exit(f"That leaves nothing to time. The verbs are: {'; '.join(verb.name for verb in VERBS)}.")
    sizes = {"small": options.small, "tenth": max(options.large // 10, 1), "large": options.large}

    def fill_in(size: str, data: Data) -> list[str]:
        pythons = {OURS: [sys.executable]} | ({} if size == "tenth" else {OLDER: older})
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            workbench = Workbench(Path(folder), data, sizes[size], pythons)
            for row in plan[size, data]:
                setattr(row, size, workbench.costs(row.verb))
                print(f"Timed {row.verb.name} on {sizes[size]:,}, {', '.join(data)}", file=sys.stderr)
        return workbench.misses

    with tempfile.TemporaryDirectory(prefix="camel-rp-bench-") as scratch, ThreadPoolExecutor(options.jobs) as pool:
        older = checked_out(options.beside, Path(scratch))
        misses = [miss for found in pool.map(fill_in, *zip(*plan, strict=True)) for miss in found]

    rows = {(VERBS.index(row.verb), EVERY.index(row.data)): row for rows in plan.values() for row in rows}
    ordered = [rows[place] for place in sorted(rows)]
    columns = [name for size in (options.small, options.large) for name in (f"CPU s, {size:,}", "Speed-up", "Floors")]
    head = ["Verb", "Conversations", *columns, "Growth", f"MB, now / {options.beside}"]
    body = [row.cells() for row in ordered]
    is_filled = [any(column) for column in zip(*body, strict=True)]
    for cells in (head, ["---"] * len(head), *body):
        print(f"| {' | '.join(compress(cells, is_filled))} |")
    if misses := [*misses, *(miss for row in ordered for miss in row.misses()), *misses_of_best(ordered)]:
        sys.exit("\n".join(["Missed:", *misses]))


if __name__ == "__main__":
    main()
