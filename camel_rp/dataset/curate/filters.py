"""The filters that cost nothing. Each is made from the options, and returns its objection to a conversation."""

from collections.abc import Callable

from camel_rp.batch.similar import NearDuplicates, words
from camel_rp.core.requests import digest
from camel_rp.dataset.curate.contamination import Benchmark
from camel_rp.dataset.curate.options import CurateOptions
from camel_rp.dataset.curate.sample import Sample
from camel_rp.store.marks import Mark

Filter = Callable[[Sample], str]


def _stop_reason(options: CurateOptions) -> Filter:
    def objection(sample: Sample) -> str:
        reason = sample.record.stop_reason
        is_chosen = reason in options.stop_reasons if options.stop_reasons else sample.record.completed
        is_wanted = reason != "error" if options.include_stopped else is_chosen
        return "" if is_wanted else f"It ended in {reason}."

    return objection


def _tests(options: CurateOptions) -> Filter:
    def objection(sample: Sample) -> str:
        verdict = sample.record.tests or "not_run"
        is_wanted = not options.tests or verdict in options.tests
        return "" if is_wanted else f"Its tests {verdict.replace('not_run', 'were not run')}."

    return objection


def _turns(options: CurateOptions) -> Filter:
    return lambda sample: _outside(sample.record.turns, "turn(s)", options.min_turns, options.max_turns)


def _length(options: CurateOptions) -> Filter:
    return lambda sample: _outside(sample.characters, "characters", options.min_chars, options.max_chars)


def _outside(count: int, unit: str, fewest: int, most: int | None) -> str:
    if count < fewest:
        return f"It has {count:,} {unit}, fewer than {fewest:,}."
    return f"It has {count:,} {unit}, more than {most:,}." if most and count > most else ""


def _contaminated(options: CurateOptions) -> Filter:
    benchmarks = [Benchmark(source, options.ngram, options.encoding) for source in options.decontaminate]

    def objection(sample: Sample) -> str:
        record = sample.record
        texts = [record.task, record.specified_task, sample.text, record.final_answer] if benchmarks else []
        return next(filter(None, (each.overlap(said) for said in map(words, texts) for each in benchmarks)), "")

    return objection


def _duplicate(options: CurateOptions) -> Filter:
    first: dict[str, str] = {}

    def objection(sample: Sample) -> str:
        if options.keep_duplicates or sample.record.parent:
            return ""
        original = first.setdefault(digest(sample.texts), sample.record.id)
        return "" if original == sample.record.id else f"It says the same as {original}."

    return objection


def _near_duplicate(options: CurateOptions) -> Filter:
    seen = NearDuplicates[str](options.similarity)

    def objection(sample: Sample) -> str:
        if options.keep_duplicates or sample.record.parent or options.similarity == 1:
            return ""
        original = seen.add(sample.record.id, sample.text)
        return f"It says nearly the same as {original}." if original else ""

    return objection


# By the name of their mark. Copies come last, so that no conversation is dropped for one that is itself left out.
_FILTERS: dict[str, Callable[[CurateOptions], Filter]] = {
    "stop_reason": _stop_reason,
    "tests": _tests,
    "turns": _turns,
    "length": _length,
    "contaminated": _contaminated,
    "duplicate": _duplicate,
    "near_duplicate": _near_duplicate,
}
_REMEMBERING = ("duplicate", "near_duplicate")


class Filters:
    def __init__(self, options: CurateOptions) -> None:
        self._filters = {name: make(options) for name, make in _FILTERS.items()}

    def marks(self, sample: Sample, kept_by_hand: bool | None) -> list[Mark]:
        """The mark of the first filter that objects, if one does."""
        for name, objection in self._filters.items():
            if kept_by_hand is False and name in _REMEMBERING:
                continue
            if reason := objection(sample):
                return [Mark(name, True, None, reason)]
        return []
