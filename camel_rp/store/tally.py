"""What a run has kept and what that cost, from its marks and journals as they are now."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from camel_rp.core.errors import UsageError
from camel_rp.store import browse
from camel_rp.store.marks import NOT_BEST, STALE, SURPLUS, TALLY, UNCHECKED
from camel_rp.store.reader import RunReader
from camel_rp.store.schema import DATABASE, SIDE_RUNS
from camel_rp.store.totals import Counts, Tally, Totals

_PASSED, _NO_VERDICT = {SURPLUS.name, NOT_BEST.name}, {UNCHECKED.name, STALE.name}


def read_tally(run: RunReader) -> Tally:
    """It reads a row for each conversation."""
    against = defaultdict[int, set[str]](set)
    with run.snapshot():
        for seq, name in browse.rejections(run):
            against[seq].add(name)
        ended, totals, noted = browse.count_ended(run), run.totals(), run.meta(TALLY)
    rejected, failed, unchecked, has_best = Counter[str](), 0, 0, False
    for names in against.values():
        has_best |= NOT_BEST.name in names
        if faults := names - _PASSED - _NO_VERDICT:
            rejected.update(faults)
            failed += 1
        elif names & _NO_VERDICT:
            unchecked += 1
    # Whoever has picked the best is past the target.
    target = noted["tally"]["target"] if noted and not has_best else None
    counts = Counts(ended - len(against), len(against) - failed - unchecked, failed, unchecked)
    return Tally.of(target, counts, rejected, totals, judges_of(run.folder))


def judges_of(folder: Path, but: Iterable[Path] = ()) -> list[Totals]:
    """The totals of every judge that the run has had. A comparison is no part of what its conversations cost."""
    found = []
    for side_run in set((folder / SIDE_RUNS).glob("judge-*")).difference(but):
        with suppress(UsageError):  # It may be just beginning.
            found += [reader.totals() for reader in begun([side_run])]
    return found


def begun(folders: Iterable[Path]) -> Iterator[RunReader]:
    for folder in folders:
        # A run that was killed as it began leaves an empty database.
        with suppress(FileNotFoundError, NotADirectoryError):
            if (folder / DATABASE).stat().st_size:
                with RunReader(folder) as reader:
                    yield reader
