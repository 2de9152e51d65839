"""Overlap between conversations and a benchmark, by runs of words."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from camel_rp.checks.check import Check, rejection
from camel_rp.checks.plain import plain
from camel_rp.checks.similar import ngrams, words
from camel_rp.core.errors import UsageError
from camel_rp.core.marks import Mark
from camel_rp.core.records import Record
from camel_rp.core.text import storable
from camel_rp.sources.taskfile import read_rows

_FEWEST_WORDS = 6
"""A shorter text, such as "none of the above", turns up by chance."""


def contamination(sources: Iterable[str], size: int, encoding: str, say: Callable[[str], None]) -> Check:
    benchmarks = [_Benchmark(source, size, encoding, say) for source in sources]

    async def check(record: Record) -> Mark | None:
        texts = map(words, [record.task, record.specified_task, plain(record).text, record.final_answer])
        overlaps = (benchmark.overlap(said) for said in texts for benchmark in benchmarks)
        return rejection("contaminated", next(filter(None, overlaps), ""))

    return check


def benchmark_name(source: str) -> str:
    return storable(source if source.startswith("hf:") else Path(source).name)


class _Benchmark:
    """Every text in a file's rows. One that is shorter than the n-gram has to appear whole."""

    def __init__(self, source: str, size: int, encoding: str, say: Callable[[str], None]) -> None:
        self._name, self._size, self._fewest = benchmark_name(source), size, min(size, _FEWEST_WORDS)
        self._long: dict[int, int] = {}
        self._short: defaultdict[tuple[str, ...], dict[tuple[str, ...], int]] = defaultdict(dict)
        """By their first words."""
        skipped = sum(not self._learn(number, row) for number, row in read_rows(source, encoding=encoding, say=say))
        remedy = "Lower --ngram to match shorter texts."
        if not (self._long or self._short):
            raise UsageError(f"{source} has no text of {self._fewest} words or more to look for. {remedy}")
        if skipped:
            say(f"{skipped:,} of the rows of {source} have under {self._fewest} words and are not checked. {remedy}")

    def overlap(self, said: list[str]) -> str:
        """Which of these words stand in the benchmark, and where. Empty if none do."""
        for run, row in self._matches(said):
            return f'It shares "{" ".join(run)}" with row {row} of {self._name}.'
        return ""

    def _matches(self, said: list[str]) -> Iterator[tuple[tuple[str, ...], int]]:
        if self._long:
            yield from ((run, self._long[hash(run)]) for run in ngrams(said, self._size) if hash(run) in self._long)
        if self._short:
            for start, opening in enumerate(ngrams(said, self._fewest)):
                if texts := self._short.get(opening):
                    runs = (tuple(said[start : start + size]) for size in range(self._fewest, self._size))
                    yield from ((run, texts[run]) for run in runs if run in texts)

    def _learn(self, number: int, row: Any) -> bool:
        usable = [text for text in map(words, _texts(row)) if len(text) >= self._fewest]
        for text in usable:
            if len(text) < self._size:
                self._short[tuple(text[: self._fewest])].setdefault(tuple(text), number)
            for run in ngrams(text, self._size):
                self._long.setdefault(hash(run), number)
        return bool(usable)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)
