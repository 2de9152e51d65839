"""Overlap between conversations and a benchmark, by runs of words."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from camel_rp.checks.check import rejection
from camel_rp.checks.plain import plain
from camel_rp.checks.words import ngrams, real_words, runs_of_words, words
from camel_rp.core.errors import UsageError
from camel_rp.core.journal import Step
from camel_rp.core.marks import CONTAMINATED, Mark
from camel_rp.core.records import Record
from camel_rp.sources.taskfile import read_rows
from camel_rp.sources.taskfile.values import parsed
from camel_rp.text.strings import storable

_FEWEST_WORDS = 6
"""A shorter text, such as "none of the above", turns up by chance. It counts only as a whole request."""
_FEWEST_IN_A_REQUEST = 3

Run = tuple[str, ...]


class Benchmark:
    """Every text in a file's rows. One that is shorter than the n-gram has to appear whole."""

    def __init__(self, source: str, size: int, encoding: str, say: Callable[[str], None]) -> None:
        self.name = storable(source if source.startswith("hf:") else Path(source).name)
        self._size, self._fewest = size, min(size, _FEWEST_WORDS)
        self._long: dict[int, int] = {}
        self._short: defaultdict[Run, dict[Run, int]] = defaultdict(dict)
        """By their first words."""
        self._requests: dict[Run, int] = {}
        self._content = sha256()
        skipped = sum(not self._learn(number, row) for number, row in read_rows(source, encoding=encoding, say=say))
        fewest, remedy = min(size, _FEWEST_IN_A_REQUEST), "Lower --ngram to match shorter texts."
        if not (self._long or self._short or self._requests):
            raise UsageError(f"{source} has no text of {fewest} words or more to look for. {remedy}")
        if skipped:
            say(f"{skipped:,} of the rows of {source} have under {fewest} words and are not checked. {remedy}")

    @property
    def fingerprint(self) -> str:
        """A hash of its content, since many benchmarks are called test.jsonl."""
        return self._content.hexdigest()

    def overlap(self, said: Run, *, is_request: bool) -> str:
        """Which of these words stand in the benchmark, and where. Empty if none do."""
        for run, row in self._matches(said, is_request=is_request):
            return f'It shares "{" ".join(run)}" with row {row} of {self.name}.'
        return ""

    def _matches(self, said: Run, *, is_request: bool) -> Iterator[tuple[Run, int]]:
        if is_request and said in self._requests:
            yield said, self._requests[said]
        if self._long:
            yield from (
                (run, self._long[hash(run)]) for run in runs_of_words(said, self._size) if hash(run) in self._long
            )
        for start, opening in enumerate(ngrams(said, self._fewest) if self._short else ()):
            if known := self._short.get(opening):
                runs = (said[start : start + size] for size in set(map(len, known)))
                yield from ((run, known[run]) for run in runs if run in known)

    def _learn(self, number: int, row: Any) -> bool:
        """Index a row's texts. Returns whether any is long enough to look for."""
        is_usable = False
        for said in map(_words, _texts(row)):
            self._content.update(" ".join([*said, "\n"]).encode())
            length = real_words(said)
            if length >= self._size:
                for run in runs_of_words(said, self._size):
                    self._long.setdefault(hash(run), number)
            elif length >= self._fewest:
                self._short[said[: self._fewest]].setdefault(said, number)
            elif length >= _FEWEST_IN_A_REQUEST:
                self._requests.setdefault(said, number)
            else:
                continue
            is_usable = True
        return is_usable


def contamination(benchmarks: Sequence[Benchmark], record: Record, steps: Iterable[Step]) -> Mark | None:
    requests = [record.task, record.specified_task, *plain(record).instructions[:1]]
    for text in filter(None, dict.fromkeys([*requests, *_exportable(record, steps)])):
        said = _words(text)
        for benchmark in benchmarks:
            if overlap := benchmark.overlap(said, is_request=text in requests):
                return rejection(CONTAMINATED, overlap)
    return None


def _exportable(record: Record, steps: Iterable[Step]) -> Iterator[str]:
    """Beside the task, every text that an export may put into a training row, under any of its options."""
    yield from (plain(record).text, record.final_answer)
    yield from (passage["text"] for passage in record.sources)
    yield from _texts([record.system_prompts, record.tools])
    for message in record.messages:
        # Parsed first, since JSON may write a line break or a letter as an escape.
        yield from _texts([parsed(call["arguments"]) for call in message.calls])
        if message.role == "tool":
            yield from _texts(parsed(message.content))
    speakers = {message.speaker for message in record.messages}
    for step in steps:
        # With its reasoning, and with the drafts that a preference pair shows as rejected.
        if step.reply and step.agent in speakers and not step.superseded:
            is_a_message = step.role and step.reply.text == step.text
            yield from (step.reply.reasoning, "" if is_a_message else step.reply.text)


def _words(text: str) -> Run:
    return tuple(words(text))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)
